"""A notebook's cost, counted in walks through its cells. `test_server.py` has what its cells put in a prompt."""

from lsprotocol import converters, types

from pacenote.completion.next_edit.history import EditHistory
from pacenote.lsp.client import ClientState
from pacenote.lsp.documents import DocumentHandlers
from pacenote.lsp.loader import BackendLoader
from pacenote.status import StatusBoard
from pacenote.workspace.workspace import Workspace


async def test_its_cells_are_walked_as_often_however_many_there_are(project, model, monkeypatch):
    workspace, client, structure, walks = Workspace(), ClientState(), converters.get_converter().structure, []
    loader = BackendLoader(workspace, client, EditHistory(), StatusBoard(lambda _: None, print), print)
    documents, backend = DocumentHandlers(workspace, client, loader), await loader.get()
    lines_around = workspace.lines_around
    monkeypatch.setattr(workspace, "lines_around", lambda cell: walks.append(cell) or lines_around(cell))

    def walks_for(count):
        walks.clear()
        notebook = {"uri": (project / "n.ipynb").as_uri(), "version": 1}
        cells = [{"uri": f"cell:/n#{n}", "languageId": "python", "version": 1, "text": "x = 1"} for n in range(count)]
        listed = [{"kind": 2, "document": cell["uri"]} for cell in cells]
        opened = notebook | {"notebookType": "jupyter-notebook", "cells": listed}
        params = {"notebookDocument": opened, "cellTextDocuments": cells}
        documents.did_open_notebook(structure(params, types.DidOpenNotebookDocumentParams))
        replaced = {"array": {"start": 0, "deleteCount": count, "cells": listed}, "didOpen": cells}
        edits = [{"document": cell, "changes": [{"text": "y = 2"}]} for cell in cells]
        params = {"notebookDocument": notebook, "change": {"cells": {"structure": replaced, "textContent": edits}}}
        documents.did_change_notebook(structure(params, types.DidChangeNotebookDocumentParams))
        assert [cell.text for cell in workspace.documents.values()] == ["y = 2"] * count
        params = {"notebookDocument": notebook, "cellTextDocuments": cells}
        documents.did_close_notebook(structure(params, types.DidCloseNotebookDocumentParams))
        return len(walks)

    try:
        assert walks_for(50) == walks_for(2)
    finally:
        await backend.close()
