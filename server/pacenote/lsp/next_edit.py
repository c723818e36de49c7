"""Handles next edit, which finds the next place for a change that the user has made twice."""

import asyncio
from collections import defaultdict
from typing import Any

from lsprotocol import types

from pacenote.completion.next_edit.history import EditHistory
from pacenote.lsp.items import Target
from pacenote.lsp.loader import BackendLoader
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document
from pacenote.workspace.workspace import Workspace


class NextEditHandlers:
    def __init__(self, workspace: Workspace, backend: BackendLoader) -> None:
        self._workspace = workspace
        self._backend = backend
        self._histories: defaultdict[str, EditHistory] = defaultdict(EditHistory)  # by URI, from the very first edit

    async def suggest(self, params: dict[str, Any]) -> dict[str, list[types.TextEdit]]:
        target, session = Target.of(self._workspace, params), (await self._backend.get()).session
        history = target and self._histories.get(target.document.uri)
        repeats = history.repeats() if history else []
        request = session.admit(target.document, target.point) if target and target.is_current and repeats else None
        if not (target and request and request.settings.completion.next_edit and request.settings.completion.automatic):
            return {"edits": []}
        from pacenote.completion.next_edit.search import search  # its imports have come with the session's

        lines = list(target.document.lines)
        edits = await asyncio.to_thread(search, repeats, lines, target.point, request.cursor.language)
        current = edits if target.is_current else []
        return {"edits": [types.TextEdit(target.span(edit.start, edit.end), edit.text) for edit in current]}

    def dismiss(self, params: dict[str, Any]) -> None:
        self._histories.pop(params["textDocument"]["uri"], None)

    def lines_changed(self, document: Document, change: Change) -> None:
        self._histories[document.uri].note(document.lines, change)

    def closed(self, document: Document) -> None:
        self._histories.pop(document.uri, None)
