"""A change as the reviewer sees it: each file's lines before and after, and a diff with line numbers."""

from dataclasses import dataclass
from functools import cached_property

from pacenote import inert
from pacenote.pipeline.parts import LONGEST_LINE, Section, section
from pacenote.pipeline.readable import shown
from pacenote.workspace import text
from pacenote.workspace.changes import Change, changes_between

CONTEXT_ROWS = 6
MOST_DELETED_ROWS = 40  # of a file that is gone


@dataclass(frozen=True, eq=False)
class FileDiff:
    name: str
    old_name: str
    before: list[str] | None  # None where there is no such file
    after: list[str] | None

    @property
    def shown_name(self) -> str:
        """On one line, and so the one that the model repeats."""
        return shown(self.name)

    @cached_property
    def changes(self) -> list[Change]:
        return changes_between(self.before or [], self.after or [])

    @cached_property
    def added(self) -> frozenset[int]:
        """Line numbers, from 1."""
        numbers, shift = list[int](), 1
        for change in self.changes:
            numbers += range(change.top + shift, change.top + shift + len(change.new))
            shift += change.added_rows
        return frozenset(numbers)

    @cached_property
    def seen(self) -> list[str]:
        """The new lines, with their secrets masked."""
        return text.masked(self.after) if self.after else []

    @property
    def adds_a_long_line(self) -> bool:
        """One whose end the model does not see."""
        return any(len(line) > LONGEST_LINE for change in self.changes for line in change.new)

    @property
    def heading(self) -> str:
        renamed = f"renamed from {shown(self.old_name)}" if self.old_name != self.name else "changed"
        state = "new" if self.before is None else "deleted" if self.after is None else renamed
        return f"File ({state}): {self.shown_name}"

    def section(self) -> Section:
        lines = self._numbered()
        if self.after is None and len(lines) > MOST_DELETED_ROWS:
            lines[MOST_DELETED_ROWS:] = ["…"]
        return section(self.heading, lines)

    def _numbered(self) -> list[str]:
        old, removed, near, shift = text.masked(self.before) if self.before else [], {}, set[int](), 0
        for change in self.changes:
            top = change.top + shift
            removed[top] = old[change.top : change.rows.stop]
            near.update(
                range(max(top - CONTEXT_ROWS, 0), min(top + len(change.new) + CONTEXT_ROWS, len(self.seen) + 1))
            )
            shift += change.added_rows
        lines, width = list[str](), len(str(len(self.seen)))
        for row in sorted(near):
            lines += ["…"] * (bool(lines) and row - 1 not in near)
            lines += [f"{'':{width}} -{line}" for line in removed.get(row, ())]
            lines += [
                f"{row + 1:{width}} {'+' if row + 1 in self.added else ' '}{line}" for line in self.seen[row : row + 1]
            ]
        return [inert.plain(line) for line in lines]
