"""The last status that an editor hears is the true one."""

import asyncio
from types import SimpleNamespace

from pacenote.lsp.client import ClientState
from pacenote.lsp.controls import ControlHandlers
from pacenote.status import StatusBoard


async def test_a_change_that_overtakes_a_reply_is_sent_again():
    heard = []
    board = StatusBoard(lambda status: heard.append(status.label), print)
    backend = SimpleNamespace(services=SimpleNamespace(status=board))

    async def get():
        return backend

    handlers = ControlHandlers(ClientState(), SimpleNamespace(get=get))
    request = asyncio.create_task(handlers.status({}))
    request.add_done_callback(lambda _: heard.append(request.result()["label"]))  # as pygls replies
    asyncio.get_running_loop().call_soon(board.report_indexing, False)
    await request
    await asyncio.sleep(0)
    assert heard == ["ready", "indexing", "ready"]
