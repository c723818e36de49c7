"""A change as the reviewer sees it: each file's lines before and after, and a diff with line numbers."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pacenote import inert
from pacenote.context.languages import identify
from pacenote.context.symbols import Symbol, symbols
from pacenote.pipeline.parts import LONGEST_LINE, Section, section
from pacenote.pipeline.repository import shown
from pacenote.workspace import text
from pacenote.workspace.changes import Change, changes_between
from pacenote.workspace.secrets import CODE, Origin

CONTEXT_ROWS = 6
LONGEST_DEFINITION = 80  # rows; of a longer one, only the first line is added
MOST_DELETED_ROWS = 40  # of a file that is gone


class Hunk(NamedTuple):
    """The rows of one change, on each side."""

    old: range
    new: range


@dataclass(frozen=True, eq=False)
class FileDiff:
    name: str
    old_name: str
    before: list[str] | None  # None where there is no such file
    after: list[str] | None
    is_excluded: Callable[[str], bool] = CODE.is_excluded  # for a file that holds a diff

    @property
    def shown_name(self) -> str:
        """The name as the model sees and repeats it: on one line."""
        return shown(self.name)

    @cached_property
    def changes(self) -> list[Change]:
        return changes_between(self.before or [], self.after or [])

    @cached_property
    def hunks(self) -> list[Hunk]:
        hunks, shift = [], 0
        for change in self.changes:
            hunks.append(Hunk(change.rows, range(change.top + shift, change.top + shift + len(change.new))))
            shift += change.added_rows
        return hunks

    @cached_property
    def added(self) -> frozenset[int]:
        """The numbers of the added lines, from 1."""
        return frozenset(row + 1 for hunk in self.hunks for row in hunk.new)

    def removal_beside(self, row: int) -> Hunk | None:
        """The hunk that removes lines just above or below that row of the new file."""
        touching = (hunk for hunk in self.hunks if hunk.old and row in (hunk.new.start - 1, hunk.new.stop))
        return next(touching, None) if 0 <= row < len(self.seen) else None

    def removal_of(self, old_row: int) -> Hunk | None:
        return next((hunk for hunk in self.hunks if old_row in hunk.old), None)

    def replaced_by(self, row: int) -> str | None:
        """The old line in that row's place, if its hunk has as many lines as before."""
        hunk = next((hunk for hunk in self.hunks if row in hunk.new and len(hunk.old) == len(hunk.new)), None)
        return hunk and self.seen_before[hunk.old[hunk.new.index(row)]]

    @cached_property
    def seen_before(self) -> list[str]:
        return text.masked(self.before or [], Origin(self.old_name, self.is_excluded))

    @cached_property
    def seen(self) -> list[str]:
        """The new lines, with their secrets masked."""
        return text.masked(self.after or [], Origin(self.name, self.is_excluded))

    @property
    def why_not_whole(self) -> str:
        """What of this change the model does not see, or ""."""
        if self.after is None and len(self.before or ()) > MOST_DELETED_ROWS:
            return f"it is deleted, and only its first {MOST_DELETED_ROWS} lines were read"
        is_cut = any(len(line) > LONGEST_LINE for change in self.changes for line in change.new)
        return f"its lines were read only to {LONGEST_LINE:,} characters" * is_cut

    @property
    def heading(self) -> str:
        renamed = f"renamed from {shown(self.old_name)}" if self.old_name != self.name else "changed"
        state = "new" if self.before is None else "deleted" if self.after is None else renamed
        return f"File ({state}): {self.shown_name}"

    @cached_property
    def symbols_before(self) -> list[Symbol]:
        return symbols("\n".join(self.seen_before), identify(self.old_name.rpartition("/")[2]))

    @cached_property
    def shown_rows(self) -> set[int]:
        """Those of the new file: near a change, in the function around it, and the heads of what encloses that."""
        near, found = set[int](), symbols("\n".join(self.seen), identify(self.name.rpartition("/")[2]))
        for _, new in self.hunks:
            near.update(range(max(new.start - CONTEXT_ROWS, 0), min(new.stop + CONTEXT_ROWS, len(self.seen) + 1)))
        edges = sorted(row for _, new in self.hunks for row in (new.start - (not new), new.stop - 1))
        for each in found:
            if bisect_left(edges, each.rows.start) < bisect_left(edges, each.rows.stop):
                is_whole = each.kind != "class" and len(each.rows) <= LONGEST_DEFINITION
                near.update(each.rows if is_whole else each.rows[:1])
        return near

    def section(self, uses: Sequence[str] = ()) -> Section:
        lines = self._numbered()
        if self.after is None and len(lines) > MOST_DELETED_ROWS:
            lines[MOST_DELETED_ROWS:] = ["…"]
        return section(self.heading, [*lines, *uses])

    def _numbered(self) -> list[str]:
        removed, near = {new.start: self.seen_before[old.start : old.stop] for old, new in self.hunks}, self.shown_rows
        lines, width = list[str](), len(str(len(self.seen)))
        for row in sorted(near):
            lines += ["…"] * (bool(lines) and row - 1 not in near)
            lines += [f"{'':{width}} -{line}" for line in removed.get(row, ())]
            sign = "+" if row + 1 in self.added else " "
            lines += [f"{row + 1:{width}} {sign}{line}" for line in self.seen[row : row + 1]]
        return [inert.plain(line) for line in lines]
