"""Text and notebook synchronisation."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lsprotocol import types

from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
from pacenote.workspace.document import Document


def did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    _open(ls, [params.text_document])


def did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    _change(ls, params.text_document, params.content_changes)


def did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    _close(ls, params.text_document.uri)


def did_save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    if path := path_of(params.text_document.uri):
        ls.saves[Path(os.path.realpath(path))] += 1
    _changed_on_disk(ls, params.text_document.uri)


def did_focus(ls: Server, params: dict[str, Any]) -> None:
    """Copilot's message. With no document, the focus is on something else."""
    ls.focus = (params.get("textDocument") or params).get("uri") or ""
    if ls.core and (document := ls.files.documents.get(ls.focus)):
        ls.core.session.focused(document)


def did_change_files(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    for change in params.changes:
        _changed_on_disk(ls, change.uri)


def did_open_notebook(ls: Server, params: types.DidOpenNotebookDocumentParams) -> None:
    ls.files.notebooks[params.notebook_document.uri] = [cell.document for cell in params.notebook_document.cells]
    _open(ls, params.cell_text_documents, params.notebook_document.uri)


def did_change_notebook(ls: Server, params: types.DidChangeNotebookDocumentParams) -> None:
    notebook, cells = params.notebook_document.uri, params.change.cells
    if cells is None or notebook not in ls.files.notebooks:
        return
    if structure := cells.structure:
        array = structure.array
        added = [cell.document for cell in array.cells or []]
        ls.files.notebooks[notebook][array.start : array.start + array.delete_count] = added
        for closed in structure.did_close or []:
            _close(ls, closed.uri)
        _open(ls, structure.did_open or [], notebook)
    for content in cells.text_content or []:
        _change(ls, content.document, content.changes)


def did_close_notebook(ls: Server, params: types.DidCloseNotebookDocumentParams) -> None:
    ls.files.notebooks.pop(params.notebook_document.uri, None)
    for cell in params.cell_text_documents:
        _close(ls, cell.uri)


def _changed_on_disk(ls: Server, uri: str) -> None:
    if ls.core and (path := path_of(uri)):
        ls.core.session.services.indexer.changed(path)


def _open(ls: Server, items: Sequence[types.TextDocumentItem], notebook: str = "") -> None:
    """The session hears of only one of a notebook's cells: they share a file, and it reads them all each time."""
    opened = {item.uri: _add(ls, item, notebook) for item in items}
    if ls.core and items:
        document = opened.get(ls.focus or "") or opened[items[-1].uri]
        ls.core.session.opened(document, focused=ls.focus in (None, document.uri))


def _add(ls: Server, item: types.TextDocumentItem, notebook: str) -> Document:
    _close(ls, item.uri)
    language_id = getattr(item.language_id, "value", item.language_id)
    document = Document(item.uri, path_of(notebook or item.uri), item.text, language_id, ls.dialect)
    document.version, document.on_change = item.version, ls.lines_changed
    ls.files.documents[item.uri] = document
    ls.findings.opened(document)
    return document


def _change(
    ls: Server, target: types.VersionedTextDocumentIdentifier, changes: Sequence[types.TextDocumentContentChangeEvent]
) -> None:
    document = ls.files.documents.get(target.uri)
    if document is None:
        return
    for change in changes:
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = change.range.start, change.range.end
            document.replace((start.line, start.character), (end.line, end.character), change.text)
        else:
            document.set_text(change.text)
    document.version = target.version
    if ls.core:
        ls.core.session.edited(document)


def _close(ls: Server, uri: str) -> None:
    document = ls.files.documents.pop(uri, None)
    ls.histories.pop(uri, None)
    if document:
        ls.findings.closed(document)
    if document and ls.core:
        ls.core.session.closed(document)
