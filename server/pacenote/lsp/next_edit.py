"""The next place that wants a change which the user has made twice."""

import asyncio
from typing import Any

from lsprotocol import types

from pacenote.lsp.items import Target
from pacenote.lsp.server import Server


async def next_edit(ls: Server, params: dict[str, Any]) -> dict[str, list[types.TextEdit]]:
    target, session = Target.of(ls, params), (await ls.loaded()).session
    history = target and ls.histories.get(target.document.uri)
    repeats = history.repeats() if history else []
    place = session.admit(target.document, target.point) if target and target.is_current and repeats else None
    if not (target and place and place.settings.completion.next_edit and place.settings.completion.automatic):
        return {"edits": []}
    from pacenote.completion.next_edit.search import search  # its imports have come with the session's

    edits = await asyncio.to_thread(search, repeats, list(target.document.lines), target.point, place.cursor.language)
    current = edits if target.is_current else []
    return {"edits": [types.TextEdit(target.span(edit.start, edit.end), edit.text) for edit in current]}


def dismiss_next_edit(ls: Server, params: dict[str, Any]) -> None:
    ls.histories.pop(params["textDocument"]["uri"], None)
