"""Follows one hunk through the user's edits, and notices when an undo or a redo takes it out or puts it back."""

from collections.abc import Sequence
from dataclasses import dataclass

from pacenote.workspace.changes import Change


@dataclass
class HunkPlace:
    """It is stored with its chat, so a field here is part of a stored format."""

    old: list[str]
    new: list[str]
    start: int
    stop: int
    above: list[str]  # the line next to it, if there is one
    below: list[str]
    is_applied: bool = False

    @classmethod
    def of(cls, change: Change, lines: list[str]) -> "HunkPlace":
        place = cls(change.old, change.new, change.top, change.rows.stop, [], [])
        place.note_neighbours(lines)
        return place

    @property
    def text(self) -> list[str]:
        return self.new if self.is_applied else self.old

    def is_intact(self, lines: list[str]) -> bool:
        """Whether its lines are unedited. Where it has none, that goes by its neighbours."""
        if self.text:
            return lines[self.start : self.stop] == self.text
        return self.start == self.stop and self._stands_at(self.start, [], lines)

    def follow(self, changes: Sequence[Change], lines: list[str]) -> None:
        """`lines` is the text after the changes. It is read only if one of them came near."""
        growths = []
        for change in changes:
            if change.top <= self.stop + 1 and change.rows.stop >= self.start - 1:
                growths.append(change.added_rows)
            rows = change.carry(range(self.start, self.stop))
            self.start, self.stop = rows.start, rows.stop
        if growths:
            self._look_again(lines, sum(growths))

    def note_neighbours(self, lines: list[str]) -> None:
        self.above, self.below = lines[max(self.start - 1, 0) : self.start], lines[self.stop : self.stop + 1]

    def _look_again(self, lines: list[str], growth: int) -> None:
        other = self.old if self.is_applied else self.new
        same_at, other_at = self._find(self.text, lines), self._find(other, lines)
        # Among lines that repeat, such as blank ones, both can fit. The size of the change then tells.
        if other_at is not None and (same_at is None or growth == len(other) - len(self.text)):
            self.is_applied, same_at = not self.is_applied, other_at
        if same_at is not None:
            self.start, self.stop = same_at, same_at + len(self.text)
            self.note_neighbours(lines)

    def _find(self, text: list[str], lines: list[str]) -> int | None:
        """Tries both ends, since a change among like lines may be reported a little above or below its place."""
        if text and lines[self.start : self.stop] == text:
            return self.start
        return next((top for top in (self.start, self.stop - len(text)) if self._stands_at(top, text, lines)), None)

    def _stands_at(self, top: int, text: list[str], lines: list[str]) -> bool:
        first, wanted = top - len(self.above), [*self.above, *text, *self.below]
        return first >= 0 and lines[first : first + len(wanted)] == wanted
