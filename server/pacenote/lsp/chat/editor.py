"""Lets chat and the agent read, edit and save the editor's buffers."""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pacenote.chat.selection import FileBuffer
from pacenote.errors import ActionError
from pacenote.lsp.client import ClientState
from pacenote.lsp.edits import edit_of, why_harmful
from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document
from pacenote.workspace.files import Files, Problem
from pacenote.workspace.workspace import Workspace

ECHO_SECONDS, ECHO_STEP = 5, 0.01  # for the editor to report the edit that it has just made


@dataclass
class LspEditor:
    server: Server
    workspace: Workspace
    client: ClientState

    @property
    def saves(self) -> Counter[Path]:
        return self.client.saves

    async def unsaved(self, *wanted: Path) -> dict[Path, Document]:
        paths = set(map(path_of, (await self._ask("pacenote/unsaved", {})).uris))
        documents = (each for each in self.workspace.documents.values() if each.is_a_file and each.path in paths)
        return {Path(os.path.realpath(each.path)): each for each in documents if each.path}

    async def diagnostics(self, path: Path) -> list[Problem] | None:
        documents = (each for each in self.workspace.documents.values() if each.is_a_file and each.path)
        uri = next((each.uri for each in documents if Path(os.path.realpath(each.path or "")) == path), None)
        if uri and self.client.gives_diagnostics:
            with suppress(ActionError, AttributeError, TypeError, ValueError):  # the edit stands whatever it replies
                found = (await self._ask("pacenote/diagnostics", {"uri": uri})).items
                return [Problem(int(each.line), str(each.message)) for each in found]
        return None

    async def save(self, documents: list[Document]) -> None:
        await self._ask("pacenote/save", {"uris": [document.uri for document in documents]})
        if any(document in documents for document in (await self.unsaved()).values()):
            raise ActionError("The editor could not save every file, so the command did not run.")

    async def apply(self, document: Document, changes: list[Change]) -> None:
        if reason := why_harmful(document, changes):
            raise ActionError(reason)
        version = document.version
        edit = edit_of(document, changes, versioned=self.client.takes_versioned_edits)
        params = types.ApplyWorkspaceEditParams(edit, "Pacenote")
        if not (await self._ask(types.WORKSPACE_APPLY_EDIT, params)).applied:
            raise ActionError("The text changed in the meantime, or is read-only, so it was left alone.")
        for _ in range(int(ECHO_SECONDS / ECHO_STEP)):
            if document.version != version:
                break
            await asyncio.sleep(ECHO_STEP)

    async def _ask(self, method: str, params: object) -> Any:
        try:
            return await asyncio.shield(self.server.protocol.send_request_async(method, params))
        except JsonRpcException as error:
            raise ActionError(f"The editor refused {method}: {error}") from None


@dataclass
class EditorBuffer:
    """A document in the editor or, while it is not open there, its file on disk."""

    editor: LspEditor
    uri: str
    files: Files
    name: str

    def document(self) -> Document:
        if document := self._open():
            return document
        if self.uri.startswith("file:"):
            return self._on_disk.document()
        raise ActionError("That file has been closed. Open it again first.")

    async def apply(self, document: Document, changes: list[Change]) -> None:
        await (self.editor if document is self._open() else self._on_disk).apply(document, changes)

    def _open(self) -> Document | None:
        """A file goes by its path too, since the chat may come from an editor that spells URIs in another way."""
        documents = self.editor.workspace.documents
        if self.uri in documents or not self.uri.startswith("file:"):
            return documents.get(self.uri)
        path = path_of(self.uri)
        return next((each for each in documents.values() if each.is_a_file and each.path == path), None)

    @cached_property
    def _on_disk(self) -> FileBuffer:
        return FileBuffer(self.files, self.name)
