"""Keeps the workspace's documents and notebooks the same as the editor's, and passes each change on."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsprotocol import types

from pacenote.lsp.client import ClientState
from pacenote.lsp.loader import BackendLoader
from pacenote.lsp.uris import path_of
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document
from pacenote.workspace.workspace import Workspace


@dataclass
class DocumentHandlers:
    workspace: Workspace
    client: ClientState
    backend: BackendLoader
    on_open: Sequence[Callable[[Document], None]] = ()  # these three are called even before the backend has loaded
    on_change: Sequence[Callable[[Document, Change], None]] = ()
    on_close: Sequence[Callable[[Document], None]] = ()

    def did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._open([params.text_document])

    def did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        self._change(params.text_document, params.content_changes)

    def did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._close(params.text_document.uri)

    def did_save(self, params: types.DidSaveTextDocumentParams) -> None:
        if path := path_of(params.text_document.uri):
            self.client.saves[Path(os.path.realpath(path))] += 1
        self._changed_on_disk(params.text_document.uri)

    def did_focus(self, params: dict[str, Any]) -> None:
        """Handles Copilot's message. With no document, the focus is on something else."""
        self.client.focus = (params.get("textDocument") or params).get("uri") or ""
        if (backend := self.backend.loaded) and (document := self.workspace.documents.get(self.client.focus)):
            backend.session.focused(document)

    def did_change_files(self, params: types.DidChangeWatchedFilesParams) -> None:
        for change in params.changes:
            self._changed_on_disk(change.uri)

    def did_open_notebook(self, params: types.DidOpenNotebookDocumentParams) -> None:
        notebook = params.notebook_document
        self.workspace.notebooks[notebook.uri] = [cell.document for cell in notebook.cells]
        self._open(params.cell_text_documents, notebook.uri)

    def did_change_notebook(self, params: types.DidChangeNotebookDocumentParams) -> None:
        notebook, cells = params.notebook_document.uri, params.change.cells
        if cells is None or notebook not in self.workspace.notebooks:
            return
        if structure := cells.structure:
            array = structure.array
            added = [cell.document for cell in array.cells or []]
            self.workspace.notebooks[notebook][array.start : array.start + array.delete_count] = added
            for closed in structure.did_close or []:
                self._close(closed.uri)
            self._open(structure.did_open or [], notebook)
        for content in cells.text_content or []:
            self._change(content.document, content.changes)

    def did_close_notebook(self, params: types.DidCloseNotebookDocumentParams) -> None:
        self.workspace.notebooks.pop(params.notebook_document.uri, None)
        for cell in params.cell_text_documents:
            self._close(cell.uri)

    def _changed_on_disk(self, uri: str) -> None:
        if (backend := self.backend.loaded) and (path := path_of(uri)):
            backend.services.indexer.changed(path)

    def _open(self, items: Sequence[types.TextDocumentItem], notebook: str = "") -> None:
        """The session hears of only one of a notebook's cells: they share a file, and it reads them all each time."""
        opened = {item.uri: self._add(item, notebook) for item in items}
        if (backend := self.backend.loaded) and items:
            document = opened.get(self.client.focus or "") or opened[items[-1].uri]
            backend.session.opened(document, focused=self.client.focus in (None, document.uri))

    def _add(self, item: types.TextDocumentItem, notebook: str) -> Document:
        self._close(item.uri)
        language_id = getattr(item.language_id, "value", item.language_id)
        document = Document(item.uri, path_of(notebook or item.uri), item.text, language_id, self.client.dialect)
        document.version, document.on_change = item.version, self._lines_changed
        self.workspace.documents[item.uri] = document
        for listener in self.on_open:
            listener(document)
        return document

    def _change(
        self, target: types.VersionedTextDocumentIdentifier, changes: Sequence[types.TextDocumentContentChangeEvent]
    ) -> None:
        document = self.workspace.documents.get(target.uri)
        if document is None:
            return
        for change in changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = change.range.start, change.range.end
                document.replace((start.line, start.character), (end.line, end.character), change.text)
            else:
                document.set_text(change.text)
        document.version = target.version
        if backend := self.backend.loaded:
            backend.session.edited(document)

    def _lines_changed(self, document: Document, change: Change) -> None:
        if backend := self.backend.loaded:
            backend.acceptance.changed(document, change)
        for listener in self.on_change:
            listener(document, change)

    def _close(self, uri: str) -> None:
        if document := self.workspace.documents.pop(uri, None):
            for listener in self.on_close:
                listener(document)
            if backend := self.backend.loaded:
                backend.session.closed(document)
