"""The suggestions that the user has turned down. They stay away until the cursor leaves the line."""

import re
from dataclasses import dataclass

from pacenote.completion.cursor import Cursor

FIRST_WRITTEN_LINE = re.compile(r"\s*.*")


@dataclass(frozen=True)
class Dismissals:
    row: tuple[str, int] | None = None  # a document's URI, and a row in it
    lines: tuple[str, ...] = ()  # that row as each suggestion would have left it

    def at(self, cursor: Cursor) -> "Dismissals":
        """Those that still hold once the cursor is there."""
        return self if self.row == (cursor.uri, cursor.row) else Dismissals()

    def adding(self, cursor: Cursor, text: str) -> "Dismissals":
        return Dismissals((cursor.uri, cursor.row), (*self.at(cursor).lines, _line_with(cursor, text)))

    def cover(self, cursor: Cursor, text: str) -> bool:
        """Whether `text` is one of them. Typing on, deleting back, or its growing does not make it a new one."""
        ahead = [line for line in self.at(cursor).lines if len(line) > cursor.column]  # not those typed out after all
        new = _line_with(cursor, text)
        return bool(text) and any(line.startswith(new) or new.startswith(line) for line in ahead)


def _line_with(cursor: Cursor, text: str) -> str:
    line = FIRST_WRITTEN_LINE.match(text)
    assert line
    return cursor.line_before + line[0]
