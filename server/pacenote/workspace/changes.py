"""An edit as whole lines, which comes out the same however an editor chooses to report it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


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
    def added_rows(self) -> int:
        return len(self.new) - len(self.old)

    def carry(self, rows: range) -> range:
        """Where those rows are after this change. If it touched them, they take in all that it wrote."""
        if self.top >= rows.stop:
            return rows
        if self.top + len(self.old) <= rows.start:
            return range(rows.start + self.added_rows, rows.stop + self.added_rows)
        return range(min(rows.start, self.top), max(rows.stop + self.added_rows, self.top + len(self.new)))


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two have in common at the start, and then at the end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
