"""An edit as whole lines, which comes out the same however an editor chooses to report it."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Self

MOST_COMPARED_EXACTLY = 2000  # lines; beyond that, common ones are passed over, to save time


@dataclass(frozen=True)
class Change:
    top: int
    old: list[str]
    new: list[str]

    @classmethod
    def between(cls, top: int, old: list[str], new: list[str]) -> Self:
        head, tail = shared_ends(old, new)
        return cls(top + head, old[head : len(old) - tail], new[head : len(new) - tail])

    @property
    def rows(self) -> range:
        return range(self.top, self.top + len(self.old))

    @property
    def added_rows(self) -> int:
        return len(self.new) - len(self.old)

    def carry(self, rows: range) -> range:
        """Where those rows are after this change. If it touched them, they take in all that it wrote."""
        if self.top >= rows.stop:
            return rows
        if self.top + len(self.old) <= rows.start:
            return range(rows.start + self.added_rows, rows.stop + self.added_rows)
        return range(min(rows.start, self.top), max(rows.stop + self.added_rows, self.top + len(self.new)))


def changes_between(old: list[str], new: list[str]) -> list[Change]:
    """From the top down, each with its place in `old`."""
    whole = Change.between(0, old, new)
    matcher = SequenceMatcher(None, whole.old, whole.new, autojunk=len(whole.new) > MOST_COMPARED_EXACTLY)
    return [
        Change(whole.top + start, whole.old[start:stop], whole.new[first:last])
        for kind, start, stop, first, last in matcher.get_opcodes()
        if kind != "equal"
    ]


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two have in common at the start, and then at the end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
