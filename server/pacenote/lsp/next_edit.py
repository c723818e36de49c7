"""Handles next edit, in our own messages and in Copilot's."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from pacenote.completion.next_edit.edit import Edit, applied
from pacenote.completion.next_edit.history import EditHistory, key_of
from pacenote.lsp.client import ClientState
from pacenote.lsp.items import Target
from pacenote.lsp.loader import BackendLoader
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.completion.next_edit.proposal import Proposal
    from pacenote.completion.request import Request


@dataclass
class NextEditHandlers:
    workspace: Workspace
    client: ClientState
    backend: BackendLoader
    history: EditHistory  # from the very first edit, before the backend has loaded

    async def suggest(self, params: dict[str, Any]) -> dict[str, Any]:
        proposal, target = await self._proposal(params, other_files=self.client.edits_other_files)
        if not (proposal and target):
            return {"edits": []}
        place = self._place(proposal)
        reply = {"edits": place["edits"], "preview": place["preview"]}
        if proposal.file.key != key_of(target.document):
            reply["uri"] = place["uri"]
        return reply | ({"keepsCursor": True} if proposal.rule == "import" else {})

    async def suggest_all(self, params: dict[str, Any]) -> dict[str, Any]:
        request, _ = await self._admitted(params)
        predictor = (await self.backend.get()).next_edit
        found = await predictor.all_places(request, other_files=self.client.edits_other_files) if request else []
        return {"places": [self._place(proposal) for proposal in found if self._is_current(proposal)]}

    async def inline_edit(self, params: dict[str, Any]) -> dict[str, Any]:
        """Its clients draw one edit, in the document that they asked about."""
        proposal, target = await self._proposal(params, other_files=False)
        if not (proposal and target) or params["textDocument"].get("version") not in (None, target.version):
            return {"edits": []}
        lines, edits = proposal.file.lines, proposal.edits
        start, end = edits[0].start, edits[-1].end
        text = applied(edits, lines[start.row : end.row + 1], start.row)
        text = text[start.column : len(text) - len(lines[end.row][end.column :])]
        document = {"uri": target.document.uri, "version": target.version}
        return {"edits": [{"text": text, "range": target.span(start, end), "textDocument": document}]}

    def dismiss(self, params: dict[str, Any]) -> None:
        if backend := self.backend.loaded:
            backend.next_edit.dismiss()
        else:
            self.history.dismiss()

    def lines_changed(self, document: Document, change: Change) -> None:
        self.history.note(key_of(document), document.lines, change)
        if backend := self.backend.loaded:
            backend.next_edit.interrupt()
            backend.next_edit.offers.changed(document)

    async def _admitted(self, params: dict[str, Any]) -> "tuple[Request | None, Target | None]":
        target, session = Target.of(self.workspace, params), (await self.backend.get()).session
        return session.admit(target.document, target.point) if target and target.is_current else None, target

    async def _proposal(self, params: dict[str, Any], *, other_files: bool) -> "tuple[Proposal | None, Target | None]":
        request, target = await self._admitted(params)
        if not (request and target):
            return None, None
        proposal = await (await self.backend.get()).next_edit.propose(request, target.point, other_files=other_files)
        return proposal if proposal and target.is_current and self._is_current(proposal) else None, target

    def _is_current(self, proposal: "Proposal") -> bool:
        document = self._document_of(proposal)
        return document is None or document.lines == proposal.file.lines

    def _document_of(self, proposal: "Proposal") -> Document | None:
        return next((each for each in self.workspace.documents.values() if key_of(each) == proposal.file.key), None)

    def _place(self, proposal: "Proposal") -> dict[str, Any]:
        """`before` lets a client check that a file which it has only now opened is as we read it."""
        document, lines, change = self._document_of(proposal), proposal.file.lines, proposal.change

        def position(point: Point) -> types.Position:
            return types.Position(point.row, self.client.dialect.units(lines[point.row][: point.column]))

        def text_edit(edit: Edit) -> types.TextEdit:
            return types.TextEdit(types.Range(position(edit.start), position(edit.end)), edit.text)

        written, deleted = (" ".join(" ".join(side).split()) for side in (change.new, change.old))
        return {
            "uri": document.uri if document else Path(proposal.file.key).as_uri(),
            "edits": list(map(text_edit, proposal.edits)),
            "before": lines[proposal.row : proposal.edits[-1].end.row + 1],
            "preview": written or f"delete {deleted}",
        }
