"""Shows a review's findings as diagnostics. Each follows its line, and goes once that line is edited."""

import os
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types

from pacenote import inert
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.pipeline.review.diffs import FileDiff
    from pacenote.pipeline.review.reviewer import Review

SOURCE, DISMISS_COMMAND = "Pacenote", "pacenote.dismissFinding"
SEVERITIES = {"critical": types.DiagnosticSeverity.Error, "major": types.DiagnosticSeverity.Warning}
NOT_REVIEWED, MOST_NOT_REVIEWED = "not-reviewed", 20  # a diagnostic's code, and how many files get one


@dataclass(eq=False)
class Mark:
    """A finding, on the row where it now is."""

    row: int
    severity: str
    code: str
    title: str
    explanation: str
    replacement: list[str] | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass
class MarkedFile:
    uri: str
    lines: list[str]  # the text that the rows refer to while the file is closed
    marks: list[Mark]

    def follow(self, change: Change) -> None:
        for part in change.parts():
            self.marks = [mark for mark in self.marks if mark.row not in part.rows]
            for mark in self.marks:
                mark.row += part.added_rows * (mark.row >= part.top)


class FindingDiagnostics:
    def __init__(self, workspace: Workspace, send: Callable[[types.PublishDiagnosticsParams], None]) -> None:
        self._workspace = workspace
        self._send = send
        self._files: dict[Path, MarkedFile] = {}  # by real path
        self._open: dict[Document, MarkedFile] = {}

    def show(self, root: Path, review: "Review") -> None:
        """Replaces that project's earlier findings, allowing for what the user typed while the model read."""
        has_failed = review.is_cut_short and not review.found  # so the earlier findings still stand
        for path, earlier in [each for each in self._files.items() if each[0].is_relative_to(root)]:
            earlier.marks = [mark for mark in earlier.marks if has_failed and mark.code != NOT_REVIEWED]
            if not earlier.marks:
                self._publish(self._files.pop(path))
        self._open = {document: marked for document, marked in self._open.items() if marked.marks}
        for diff, mark in _marks_of(review):
            if diff.after:
                path = root / diff.name
                marked = self._files.setdefault(path, MarkedFile(path.as_uri(), diff.after, []))
                mark.row = min(mark.row, len(diff.after) - 1, len(self._lines_of(marked)) - 1)
                marked.marks.append(mark)
        for document in self._workspace.documents.values():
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

    def dismiss(self, *mark_ids: str) -> None:
        for marked in self._files.values():
            marked.marks = [mark for mark in marked.marks if mark.id not in mark_ids]
            self._publish(marked)

    def actions(self, document: Document, span: types.Range, *, versioned: bool) -> Iterator[types.CodeAction]:
        from pacenote.lsp.edits import edit_of, why_harmful

        marked = self._open.get(document)
        for mark in (mark for mark in (marked.marks if marked else ()) if span.start.line <= mark.row <= span.end.line):
            about, title = (types.CodeActionKind.QuickFix, [_diagnostic(mark, document.lines, document)]), _title(mark)
            changes = [Change(mark.row, [document.lines[mark.row]], mark.replacement or [])]
            if mark.replacement and not why_harmful(document, changes):
                edit = edit_of(document, changes, versioned=versioned)
                yield types.CodeAction(f"Pacenote: Apply the suggestion: {title}", *about, is_preferred=True, edit=edit)
            dismissing = types.Command("Dismiss", DISMISS_COMMAND, arguments=[mark.id])
            yield types.CodeAction(f"Pacenote: Dismiss: {title}", *about, command=dismissing)

    def _attach(self, document: Document) -> MarkedFile | None:
        if not (self._files and document.path and document.is_a_file) or document in self._open:
            return None
        if marked := self._files.get(Path(os.path.realpath(document.path))):
            if marked.uri != document.uri:  # the editor spells it otherwise
                self._publish(MarkedFile(marked.uri, [], []))
            marked.follow(Change(0, marked.lines, document.lines))
            marked.uri, self._open[document] = document.uri, marked
        return marked

    def _document_of(self, marked: MarkedFile) -> Document | None:
        return next((document for document, own in self._open.items() if own is marked), None)

    def _lines_of(self, marked: MarkedFile) -> list[str]:
        return (self._document_of(marked) or marked).lines

    def _publish(self, marked: MarkedFile) -> None:
        diagnostics = [_diagnostic(mark, self._lines_of(marked), self._document_of(marked)) for mark in marked.marks]
        self._send(types.PublishDiagnosticsParams(marked.uri, diagnostics))


def _marks_of(review: "Review") -> Iterator[tuple["FileDiff", Mark]]:
    """Places each finding. One on a removed line goes on the line that now follows it."""
    for kept in review.found.first:
        if kept.diff:
            finding, row = kept.finding, kept.removal.new.start if kept.removal else kept.finding.line - 1
            words = finding.title, finding.explanation
            yield kept.diff, Mark(row, finding.severity, finding.category, *words, kept.replacement)
    for diff in [diff for diff in review.unread if diff.after and diff.hunks][:MOST_NOT_REVIEWED]:
        yield diff, Mark(diff.hunks[0].new.start, "major", NOT_REVIEWED, review.warning, review.reason)


def _title(mark: Mark) -> str:
    return inert.plain(" ".join(mark.title.split()))


def _diagnostic(mark: Mark, lines: list[str], document: Document | None) -> types.Diagnostic:
    line = lines[mark.row]
    columns = len(line) - len(line.lstrip()), len(line)
    ends = (types.Position(mark.row, document.units(Point(mark.row, at)) if document else at) for at in columns)
    severity = SEVERITIES.get(mark.severity, types.DiagnosticSeverity.Information)
    message = f"{_title(mark)}\n{inert.plain(mark.explanation)}".strip()
    return types.Diagnostic(types.Range(*ends), message, severity, mark.code, source=SOURCE)
