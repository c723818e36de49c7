"""Sends `pacenote/lookUp`, with which the client asks its other language servers."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from pygls.exceptions import JsonRpcException

from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of

if TYPE_CHECKING:
    from pacenote.completion.prompt.lookups import Question

MOST_ITEMS = 500


async def look_up(server: Server, question: "Question") -> tuple[list[str], list[Path]]:
    kind, document, *points = question
    if any(point.row >= len(document.lines) for point in points):
        return [], []
    position, name_position = ({"line": point.row, "character": document.units(point)} for point in points)
    params = {"textDocument": {"uri": document.uri}, "kind": kind, "position": position, "namePosition": name_position}
    try:
        reply = await asyncio.shield(server.protocol.send_request_async("pacenote/lookUp", params))
        paths = [path for uri in _strings(reply, "definedIn") if (path := path_of(uri))]
    except (JsonRpcException, ValueError):
        return [], []
    return _strings(reply, "items")[:MOST_ITEMS], paths


def _strings(reply: object, field: str) -> list[str]:
    values = getattr(reply, field, None)
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []
