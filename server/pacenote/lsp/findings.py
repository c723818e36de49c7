"""A review's findings as diagnostics. Each follows its line, and goes once that line is edited."""

import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types

from pacenote import inert
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document, Point

if TYPE_CHECKING:
    from pacenote.lsp.server import Server
    from pacenote.pipeline.review.findings import Kept

SOURCE, DISMISS_COMMAND = "Pacenote", "pacenote.dismissFinding"
SEVERITIES = {"critical": types.DiagnosticSeverity.Error, "major": types.DiagnosticSeverity.Warning}


@dataclass(eq=False)
class Mark:
    row: int
    kept: "Kept"
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass
class Marked:
    """One file."""

    uri: str
    lines: list[str]  # as the rows were last counted in, while it is closed
    marks: list[Mark]

    def follow(self, change: Change) -> None:
        for part in change.parts():
            self.marks = [mark for mark in self.marks if mark.row not in part.rows]
            for mark in self.marks:
                mark.row += part.added_rows * (mark.row >= part.top)


class Findings:
    def __init__(self, ls: "Server") -> None:
        self._ls = ls
        self._files: dict[Path, Marked] = {}  # by real path
        self._open: dict[Document, Marked] = {}

    def show(self, root: Path, findings: list["Kept"]) -> None:
        """In place of that project's earlier ones. The user may have typed on while the model read."""
        for path in [path for path in self._files if path.is_relative_to(root)]:
            (earlier := self._files.pop(path)).marks.clear()
            self._publish(earlier)
        self._open = {document: marked for document, marked in self._open.items() if marked.marks}
        for kept in findings:
            if kept.diff and kept.diff.after:
                path = root / kept.diff.name
                marked = self._files.setdefault(path, Marked(path.as_uri(), kept.diff.after, []))
                marked.marks.append(Mark(kept.finding.line - 1, kept))
        for document in self._ls.files.documents.values():
            self._attach(document)
        for marked in self._files.values():
            self._publish(marked)

    def opened(self, document: Document) -> None:
        if marked := self._attach(document):
            self._publish(marked)

    def closed(self, document: Document) -> None:
        if marked := self._open.pop(document, None):
            marked.lines = document.lines

    def lines_changed(self, document: Document, change: Change) -> None:
        if (marked := self._open.get(document)) and (rows := [mark.row for mark in marked.marks]):
            marked.follow(change)
            if rows != [mark.row for mark in marked.marks]:
                self._publish(marked)

    def dismiss(self, mark_id: str) -> None:
        for marked in self._files.values():
            marked.marks = [mark for mark in marked.marks if mark.id != mark_id]
            self._publish(marked)

    def actions(self, document: Document, span: types.Range) -> Iterator[types.CodeAction]:
        from pacenote.lsp.chat.editor import edit_of, why_harmful

        marked = self._open.get(document)
        for mark in (mark for mark in (marked.marks if marked else ()) if span.start.line <= mark.row <= span.end.line):
            about, title = (types.CodeActionKind.QuickFix, [_diagnostic(mark, document.lines, document)]), _title(mark)
            changes = [Change(mark.row, [document.lines[mark.row]], mark.kept.replacement or [])]
            if mark.kept.replacement and not why_harmful(document, changes):
                edit = edit_of(document, changes)
                yield types.CodeAction(f"Pacenote: Apply the suggestion: {title}", *about, is_preferred=True, edit=edit)
            dismissing = types.Command("Dismiss", DISMISS_COMMAND, arguments=[mark.id])
            yield types.CodeAction(f"Pacenote: Dismiss: {title}", *about, command=dismissing)

    def _attach(self, document: Document) -> Marked | None:
        if not (self._files and document.path and document.is_a_file) or document in self._open:
            return None
        if marked := self._files.get(Path(os.path.realpath(document.path))):
            if marked.uri != document.uri:  # the editor spells it otherwise
                self._publish(Marked(marked.uri, [], []))
            marked.follow(Change(0, marked.lines, document.lines))
            marked.uri, self._open[document] = document.uri, marked
        return marked

    def _publish(self, marked: Marked) -> None:
        document = next((document for document, own in self._open.items() if own is marked), None)
        diagnostics = [
            _diagnostic(mark, document.lines if document else marked.lines, document) for mark in marked.marks
        ]
        self._ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(marked.uri, diagnostics))


def _title(mark: Mark) -> str:
    return inert.plain(" ".join(mark.kept.finding.title.split()))


def _diagnostic(mark: Mark, lines: list[str], document: Document | None) -> types.Diagnostic:
    finding, line = mark.kept.finding, lines[mark.row]
    columns = len(line) - len(line.lstrip()), len(line)
    ends = (types.Position(mark.row, document.units(Point(mark.row, at)) if document else at) for at in columns)
    severity = SEVERITIES.get(finding.severity, types.DiagnosticSeverity.Information)
    message = f"{_title(mark)}\n{inert.plain(finding.explanation)}".strip()
    return types.Diagnostic(types.Range(*ends), message, severity, finding.category, source=SOURCE)
