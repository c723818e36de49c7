"""Reports the status, and handles the explanation, pausing and the choice of model."""

import asyncio
import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams

from pacenote.lsp.client import ClientState
from pacenote.lsp.loader import BackendLoader
from pacenote.lsp.progress import DOWNLOADING, INDEXING, Progress
from pacenote.lsp.server import Server, failing_the_request
from pacenote.status import Status, StatusBoard

LONGEST_SNOOZE_MINUTES = 24 * 60


def status_sent_to(server: Server) -> StatusBoard:
    """A status whose every change reaches the editor. A spell of errors gets one pop-up."""
    is_failing, downloading, indexing = False, Progress(server, DOWNLOADING), Progress(server, INDEXING)

    def changed(status: Status) -> None:
        nonlocal is_failing
        server.protocol.notify("pacenote/status", status.as_json())
        if status.state == "downloading":
            downloading.show(status.message, status.percent)
        else:
            downloading.end()
        if status.indexing:
            indexing.show()
        else:
            indexing.end()
        if status.state == "error" and not is_failing:
            board.notice(status.message)
        if status.state in ("error", "ready", "manual"):
            is_failing = status.state == "error"

    board = StatusBoard(changed, partial(server.tell, level=types.MessageType.Warning))
    return board


@dataclass
class ControlHandlers:
    client: ClientState
    backend: BackendLoader

    async def status(self, params: object) -> dict[str, Any]:
        board = (await self.backend.get()).services.status
        status, task = board.status, asyncio.current_task()
        assert task
        # The reply goes out a moment later. If a change overtakes it, the editor would be left with the older status.
        task.add_done_callback(lambda _: board.announce() if board.status != status else None)
        return status.as_json()

    async def explain(self, params: object) -> dict[str, Any]:
        backend = await self.backend.get()
        explanation, next_edit = backend.session.latest.explanation, backend.next_edit.explanation
        return explanation.as_json() | {"nextEdit": next_edit.as_json(), "text": f"{explanation}\n\n{next_edit}"}

    async def pause(self, params: dict[str, Any]) -> dict[str, Any]:
        minutes, longest = params.get("minutes"), LONGEST_SNOOZE_MINUTES
        if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes <= longest):
            raise JsonRpcInvalidParams(f"A snooze lasts a number of minutes above 0 and up to {longest}.")
        (await self.backend.get()).session.pause(60 * (minutes or math.inf))
        return await self.status(params)

    async def resume(self, params: object) -> dict[str, Any]:
        (await self.backend.get()).session.pause(0)
        return await self.status(params)

    async def models(self, params: object) -> dict[str, Any]:
        def listed() -> list[dict[str, Any]]:
            from pacenote.models.catalogue import catalogue  # with the hub's client, which is slow to import

            return [asdict(entry) for entry in catalogue(settings)]

        services = (await self.backend.get()).services
        document = services.workspace.documents.get(self.client.focus or "")
        with failing_the_request():
            root = services.workspace.root_of(document.path if document else None)
            settings = services.configuration.load(root).settings
        return {"models": await asyncio.to_thread(listed)}

    async def select_model(self, params: dict[str, Any]) -> dict[str, Any]:
        """Overrides the model, as a trusted setting since the user chose it. With no name, removes the override."""
        chosen = {"completion": {"model": params["name"]}} if params.get("name") else {}
        self.backend.override_settings("The model chosen in the editor", chosen, trusted=True)
        return await self.status(params)
