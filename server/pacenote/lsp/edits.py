"""Turns changes of whole lines into the protocol's edits."""

from contextlib import suppress

from lsprotocol import types

from pacenote.workspace import text
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document, Point


def why_harmful(document: Document, changes: list[Change]) -> str:
    """Why saving the changes would damage the file, if it would. Only the bytes on disk show its encoding."""
    with suppress(OSError):
        if document.is_a_file and document.path and document.path.is_file():
            return text.why_harmful(document.path.read_bytes(), document.lines, changes, document.path.name)
    return ""


def edit_of(document: Document, changes: list[Change], *, versioned: bool) -> types.WorkspaceEdit:
    """The editor applies a `versioned` edit only to this version of the document."""
    edits = [_text_edit(document, change) for change in changes]
    if not versioned:
        return types.WorkspaceEdit(changes={document.uri: edits})
    target = types.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
    return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(target, edits)])


def _text_edit(document: Document, change: Change) -> types.TextEdit:
    """A change that reaches the last line, which has no line break, takes in the break above it instead."""
    lines, ending = document.lines, document.line_break
    start, end, new = Point(change.top, 0), Point(change.rows.stop, 0), "".join(line + ending for line in change.new)
    if end.row >= len(lines):
        end, new = Point(len(lines) - 1, len(lines[-1])), new.removesuffix(ending)
        if change.top:
            start, new = Point(change.top - 1, len(lines[change.top - 1])), ending * bool(change.new) + new
    return types.TextEdit(types.Range(*(types.Position(at.row, document.units(at)) for at in (start, end))), new)
