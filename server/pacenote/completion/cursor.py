"""A cheap snapshot of the text around the cursor, taken on every keystroke."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from pacenote.context.languages import Language, identify
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace

ROWS_BEFORE, ROWS_AFTER, MOST_CHARACTERS = 200, 100, 16_000
COMPARED = 4000  # characters on each side that must be unchanged for the cursor to be "at the same place"
CLOSERS = ")]}>\"'`;"
AUTO_CLOSED = re.compile(rf"[{re.escape(CLOSERS)}\s]{{0,200}}")


@dataclass(frozen=True)
class Cursor:
    uri: str
    path: Path | None
    root: Path | None
    language: Language
    row: int
    column: int
    before: str
    after: str

    @cached_property
    def name(self) -> str:
        """The file as a model sees it: never with the folders above the project."""
        if self.path is None:
            return "untitled" + "".join(self.language.suffixes.split()[:1])
        inside = self.root and self.path.is_relative_to(self.root)
        return self.path.relative_to(self.root).as_posix() if self.root and inside else self.path.name

    @property
    def line_before(self) -> str:
        return self.before[len(self.before) - self.column :]

    @property
    def line_after(self) -> str:
        return self.after.partition("\n")[0]

    def typed_since(self, earlier: "Cursor") -> str | None:
        """What now stands between that cursor and this one, if what came before it is unchanged."""
        rows = self.row - earlier.row
        if self.uri != earlier.uri or self.language is not earlier.language or not 0 <= rows < ROWS_BEFORE // 2:
            return None
        lines = self.before.rsplit("\n", rows + 1)[-rows - 1 :]
        if len(lines) <= rows or len(lines[0]) < earlier.column:
            return None
        typed = "\n".join(lines)[earlier.column :]
        old, new = earlier.before[-COMPARED:], self.before[: len(self.before) - len(typed)][-COMPARED:]
        return typed if old.endswith(new) or new.endswith(old) else None

    def closers_ahead_of(self, after: str) -> str | None:
        """What the editor has auto-inserted between the cursor and `after`, if that is all that has changed there."""
        wanted = _head(after)
        run = AUTO_CLOSED.match(self.after)
        assert run
        lengths = (n for n in range(run.end() + 1) if self.after.startswith(wanted, n))
        return next((self.after[:n] for n in lengths if _head(self.after[n:]) == wanted), None)

    def is_at(self, other: "Cursor") -> bool:
        """The same place in the same text, however much of it each has kept."""
        return self.typed_since(other) == "" and self.closers_ahead_of(other.after) == ""

    def after_typing(self, text: str, replaces: int = 0) -> Self:
        before = self.before + text
        column = len(before) - before.rfind("\n") - 1
        return replace(self, row=self.row + text.count("\n"), column=column, before=before, after=self.after[replaces:])


def _head(after: str) -> str:
    """The start of the text after a cursor, which stays the same when closers push its last rows out."""
    return "\n".join(after[:COMPARED].split("\n", ROWS_AFTER // 2)[: ROWS_AFTER // 2])


def cursor_at(workspace: Workspace, document: Document, point: Point) -> Cursor:
    """In a notebook, the rows and the text are those of all its cells together."""
    lines, (row, column) = document.lines, point
    line, row = lines[row], row + len(workspace.lines_around(document)[0])
    above, below = workspace.lines_near(document, row, ROWS_BEFORE - 1, ROWS_AFTER - 1)
    return Cursor(
        document.uri,
        document.path,
        workspace.root_of(document.path),
        identify(document.path.name if document.path else "", document.language_id),
        row,
        column,
        "\n".join([*above, line[:column]])[-MOST_CHARACTERS:],
        "\n".join([line[column:], *below])[:MOST_CHARACTERS],
    )
