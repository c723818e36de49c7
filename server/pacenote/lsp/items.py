"""Where a request points in a document, and suggestions for that point as the protocol's items."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from lsprotocol import types

from pacenote.inert import fenced
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.completion.feedback.acceptance import AcceptanceTracker
    from pacenote.completion.result import Completion

ACCEPT_COMMAND = "pacenote.didAccept"
WORD_SO_FAR = re.compile(r"(?<!\w)\w*\Z")
LONGEST_LABEL = 60


@dataclass(frozen=True)
class Target:
    """A point in one version of a document. Check `is_current` after each await, since the user types on."""

    workspace: Workspace
    document: Document
    version: int
    point: Point
    assumed: str = ""  # the rest of the entry that is selected in the completion menu, with which each item starts

    @classmethod
    def at(cls, workspace: Workspace, uri: str, position: types.Position) -> Self | None:
        document = workspace.documents.get(uri)
        if document is None:
            return None
        return cls(workspace, document, document.version, document.point(position.line, position.character))

    @classmethod
    def of(cls, workspace: Workspace, params: dict[str, Any]) -> Self | None:
        at = params["position"]
        return cls.at(workspace, params["textDocument"]["uri"], types.Position(at["line"], at["character"]))

    def with_entry(self, entry: types.SelectedCompletionInfo) -> Self | None:
        """None unless the menu's entry only adds to what is typed: ghost text cannot show any other change."""
        row, column = self.document.point(entry.range.start.line, entry.range.start.character)
        typed = self.document.lines[row][column : self.point.column]
        if row != self.point.row or not entry.text.startswith(typed) or "\n" in entry.text:
            return None
        return replace(self, assumed=entry.text.removeprefix(typed))

    @property
    def is_current(self) -> bool:
        is_open = self.workspace.documents.get(self.document.uri) is self.document
        return is_open and self.document.version == self.version

    def span(self, start: Point, end: Point) -> types.Range:
        return types.Range(*(types.Position(point.row, self.document.units(point)) for point in (start, end)))

    def items(self, completion: "Completion", acceptance: "AcceptanceTracker") -> list[types.InlineCompletionItem]:
        suggestion, (row, column) = completion.suggestion, self.point
        if not (suggestion.text and self.is_current):
            return []
        accept = types.Command("Accept the suggestion", ACCEPT_COMMAND)
        accept.arguments = [acceptance.offered(self.point, completion)]
        replaced = self.span(self.point, Point(row, column + suggestion.replaces))
        return [types.InlineCompletionItem(self.assumed + suggestion.text, range=replaced, command=accept)]


def menu_item(target: Target, item: types.InlineCompletionItem, replaces: int) -> types.CompletionItem:
    """For an editor with no ghost text. It starts with the word being typed, by which editors filter their menus."""
    row, column = target.point
    word = WORD_SO_FAR.search(target.document.lines[row][:column])
    assert word
    text = f"{word[0]}{item.insert_text}"
    summary = " ".join(text.split())
    written = text.replace("\n", target.document.line_break)  # Helix inserts it as it is
    return types.CompletionItem(
        label=summary if len(summary) <= LONGEST_LABEL else summary[: LONGEST_LABEL - 1] + "…",
        kind=types.CompletionItemKind.Text,
        detail="Pacenote",
        documentation=types.MarkupContent(types.MarkupKind.Markdown, fenced(text)),
        preselect=True,
        filter_text=summary,
        insert_text_format=types.InsertTextFormat.PlainText,
        insert_text_mode=types.InsertTextMode.AsIs,
        text_edit=types.TextEdit(target.span(Point(row, word.start()), Point(row, column + replaces)), written),
        command=item.command,
    )
