"""A request's place in a document, and answers to it in the protocol's terms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from lsprotocol import types

from pacenote.lsp.server import Server
from pacenote.workspace.document import Document, Point

if TYPE_CHECKING:
    from pacenote.completion.result import Completion

ACCEPT_COMMAND = "pacenote.didAccept"


@dataclass(frozen=True)
class Target:
    ls: Server
    document: Document
    version: int
    point: Point

    @classmethod
    def at(cls, ls: Server, uri: str, position: types.Position) -> Self | None:
        document = ls.files.documents.get(uri)
        if document is None:
            return None
        return cls(ls, document, document.version, document.point(position.line, position.character))

    @classmethod
    def of(cls, ls: Server, params: dict[str, Any]) -> Self | None:
        position = params["position"]
        return cls.at(ls, params["textDocument"]["uri"], types.Position(position["line"], position["character"]))

    @property
    def is_current(self) -> bool:
        return self.ls.files.documents.get(self.document.uri) is self.document and self.document.version == self.version

    def span(self, start: Point, end: Point) -> types.Range:
        return types.Range(*(types.Position(point.row, self.document.units(point)) for point in (start, end)))

    def items(self, answer: "Completion") -> list[types.InlineCompletionItem]:
        suggestion, (row, column) = answer.suggestion, self.point
        if not (suggestion.text and self.is_current and self.ls.core):
            return []
        accept = types.Command("Accept the suggestion", ACCEPT_COMMAND)
        accept.arguments = [self.ls.core.uptake.offered(self.point, answer)]
        replaced = self.span(self.point, Point(row, column + suggestion.replaces))
        return [types.InlineCompletionItem(suggestion.text, range=replaced, command=accept)]
