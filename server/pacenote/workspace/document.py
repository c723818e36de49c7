"""An open buffer, kept equal to the editor's.

pygls has such a class, but it also breaks lines at form feeds and U+2028, so its edits land on the wrong line.
"""

import math
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pacenote.workspace.changes import Change

Encoding = Literal["utf-8", "utf-16", "utf-32"]
CODECS: dict[Encoding, tuple[str, int]] = {
    "utf-8": ("utf-8", 1),
    "utf-16": ("utf-16-le", 2),
    "utf-32": ("utf-32-le", 4),
}
ANY_BREAK = re.compile(r"(\r\n|\r|\n)")
REMEMBERED_ROWS = 40
LINE_FEED = re.compile(r"(\r?\n)")


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


class Point(NamedTuple):
    """Zero-based; the column counts Python characters."""

    row: int
    column: int


@dataclass(frozen=True)
class Dialect:
    """How an editor counts columns and lines."""

    encoding: Encoding = "utf-32"
    carriage_return_is_text: bool = False  # Neovim keeps a stray CR inside its line

    def units(self, text: str) -> int:
        codec, width = CODECS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // width

    def characters(self, line: str, units: int) -> int:
        """How many of the line's characters fit whole into `units`."""
        count, widest = min(units, len(line)), self.units(chr(sys.maxunicode))
        while not line.isascii() and (excess := self.units(line[:count]) - units) > 0:
            count -= math.ceil(excess / widest)
        return count


class Document:
    def __init__(self, uri: str, path: Path | None, text: str, language_id: str, dialect: Dialect) -> None:
        self.uri = uri
        self.path = path
        self.language_id = language_id
        self.dialect = dialect
        self.version = 0
        self.lines: list[str] = []
        self.on_change: Callable[[Document, Change], None] | None = None
        self.set_text(text)

    @property
    def is_a_file(self) -> bool:
        """Whether it is a file on disk. A notebook's cell and a file's older version also have a path."""
        return self.uri.startswith("file:")

    @property
    def text(self) -> str:
        return "".join(map(str.__add__, self.lines, self._breaks))

    @property
    def line_break(self) -> str:
        return self._breaks[0] or "\n"

    def set_text(self, text: str) -> None:
        classic_mac = text.endswith("\r") and "\n" not in text
        self._break = LINE_FEED if self.dialect.carriage_return_is_text and not classic_mac else ANY_BREAK
        parts = self._break.split(text)
        old, self.lines = self.lines, parts[::2]
        self._breaks: list[str] = [*parts[1::2], ""]
        self.edited_rows: dict[int, float] = {}  # and when, oldest first
        self._announce(0, old, self.lines)

    def point(self, row: int, units: int) -> Point:
        """Converts an editor's position. One past the end of a line or of the text becomes that end."""
        if row >= len(self.lines):
            return Point(len(self.lines) - 1, len(self.lines[-1]))
        return Point(row, self.dialect.characters(self.lines[row], units))

    def units(self, point: Point) -> int:
        return self.dialect.units(self.lines[point.row][: point.column])

    def replace(self, start: tuple[int, int], end: tuple[int, int], text: str) -> Point:
        """Apply an edit given in the editor's positions, and return where the new text ends."""
        (top, left), (bottom, right) = sorted([self._edit_point(*start), self._edit_point(*end)])
        first = top - (top > 0 and self._breaks[top - 1] == "\r")  # that CR may pair with a new LF
        head = "".join(map(self._whole_line, range(first, top))) + self._whole_line(top)[:left] + text
        parts = self._break.split(head + self._whole_line(bottom)[right:])
        lines, breaks = parts[::2], [*parts[1::2], ""]
        if bottom + 1 < len(self.lines):
            del lines[-1], breaks[-1]
        old, self.lines[first : bottom + 1] = self.lines[first : bottom + 1], lines
        self._breaks[first : bottom + 1] = breaks
        written = self._break.split(head)
        self._note_edit(top, bottom, first + len(lines) - 1)
        self._announce(first, old, lines)
        return Point(first + len(written) // 2, len(written[-1]))

    def _announce(self, top: int, old: list[str], new: list[str]) -> None:
        if self.on_change and old != new:
            self.on_change(self, Change.between(top, old, new))

    def _note_edit(self, top: int, old_bottom: int, new_bottom: int) -> None:
        kept = [(row, when) for row, when in self.edited_rows.items() if not top <= row <= old_bottom]
        moved = {row + (new_bottom - old_bottom) * (row > top): when for row, when in kept[2 - REMEMBERED_ROWS :]}
        self.edited_rows = moved | dict.fromkeys((min(top, new_bottom), new_bottom), time.monotonic())

    def _edit_point(self, row: int, units: int) -> Point:
        if self._break is LINE_FEED and row < len(self.lines) and self._breaks[row] == "\r\n":
            return Point(row, self.dialect.characters(self.lines[row] + "\r", units))
        return self.point(row, units)

    def _whole_line(self, row: int) -> str:
        return self.lines[row] + self._breaks[row]
