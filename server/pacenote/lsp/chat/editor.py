"""The editor's buffers, as chat and the agent reach them."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pacenote.errors import ActionError
from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
from pacenote.workspace import text
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document, Point

ECHO_SECONDS, ECHO_STEP = 5, 0.01  # for the editor to report the edit that it has just made


class LspEditor:
    def __init__(self, ls: Server) -> None:
        self.saves = ls.saves
        self._ls = ls

    async def unsaved(self) -> dict[Path, Document]:
        paths = set(map(path_of, (await self._ask("pacenote/unsaved", {})).uris))
        documents = (each for each in self._ls.files.documents.values() if each.is_a_file and each.path in paths)
        return {Path(os.path.realpath(each.path)): each for each in documents if each.path}

    async def save(self, documents: list[Document]) -> None:
        await self._ask("pacenote/save", {"uris": [document.uri for document in documents]})
        if any(document in documents for document in (await self.unsaved()).values()):
            raise ActionError("The editor could not save every file, so the command did not run.")

    async def apply(self, document: Document, changes: list[Change]) -> None:
        if reason := why_harmful(document, changes):
            raise ActionError(reason)
        version = document.version
        params = types.ApplyWorkspaceEditParams(edit_of(document, changes), "Pacenote")
        if not (await self._ask(types.WORKSPACE_APPLY_EDIT, params)).applied:
            raise ActionError("The text changed in the meantime, or is read-only, so it was left alone.")
        for _ in range(int(ECHO_SECONDS / ECHO_STEP)):
            if document.version != version:
                break
            await asyncio.sleep(ECHO_STEP)

    async def _ask(self, method: str, params: object) -> Any:
        try:
            return await asyncio.shield(self._ls.protocol.send_request_async(method, params))
        except JsonRpcException as error:
            raise ActionError(f"The editor refused {method}: {error}") from None


@dataclass(frozen=True)
class OpenBuffer:
    ls: Server
    uri: str

    def document(self) -> Document:
        if self.uri not in self.ls.files.documents:
            raise ActionError("That file has been closed. Open it again first.")
        return self.ls.files.documents[self.uri]

    async def apply(self, document: Document, changes: list[Change]) -> None:
        await LspEditor(self.ls).apply(document, changes)


def why_harmful(document: Document, changes: list[Change]) -> str:
    """The editor saves in the file's own encoding, which it does not name."""
    with suppress(OSError):
        if document.is_a_file and document.path and document.path.is_file():
            return text.why_harmful(document.path.read_bytes(), document.lines, changes, document.path.name)
    return ""


def edit_of(document: Document, changes: list[Change]) -> types.WorkspaceEdit:
    """For this version of it only."""
    target = types.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
    edit = types.TextDocumentEdit(target, [_text_edit(document, change) for change in changes])
    return types.WorkspaceEdit(document_changes=[edit])


def _text_edit(document: Document, change: Change) -> types.TextEdit:
    """The last line has no break of its own, so a change that reaches it takes the one above."""
    lines, ending = document.lines, document.line_break
    start, end, new = Point(change.top, 0), Point(change.rows.stop, 0), "".join(line + ending for line in change.new)
    if end.row >= len(lines):
        end, new = Point(len(lines) - 1, len(lines[-1])), new.removesuffix(ending)
        if change.top:
            start, new = Point(change.top - 1, len(lines[change.top - 1])), ending * bool(change.new) + new
    return types.TextEdit(types.Range(*(types.Position(at.row, document.units(at)) for at in (start, end))), new)
