"""Where a hunk is in the text by now, and whether it is applied there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pacenote.workspace.changes import Change


@dataclass(frozen=True)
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
    def of(cls, change: Change, lines: list[str]) -> Self:
        start, stop = change.top, change.rows.stop
        return cls(change.old, change.new, start, stop, lines[max(start - 1, 0) : start], lines[stop : stop + 1])

    @property
    def text(self) -> list[str]:
        return self.new if self.is_applied else self.old

    def is_intact(self, lines: list[str]) -> bool:
        """Whether its lines are unedited. Where it has none, that goes by its neighbours."""
        if self.text:
            return lines[self.start : self.stop] == self.text
        first, last = max(self.start - len(self.above), 0), self.stop + len(self.below)
        return self.start == self.stop and lines[first:last] == self.above + self.below

    def carried(self, changes: Sequence[Change]) -> Self:
        rows = range(self.start, self.stop)
        for change in changes:
            rows = change.carry(rows)
        return replace(self, start=rows.start, stop=rows.stop)


@dataclass(frozen=True)
class PlacedText:
    """A whole text, and where each of a proposal's hunks is in it."""

    lines: list[str]
    places: list[HunkPlace]

    def toggled(self, chosen: Sequence[HunkPlace]) -> Self:
        """Applies each of those hunks, or takes it out if it is applied."""
        lines, places, shift = list(self.lines), [], 0
        for place in self.places:
            start, stop, is_applied = place.start + shift, place.stop + shift, place.is_applied
            if place in chosen:
                lines[start:stop] = text = place.old if is_applied else place.new
                shift, stop, is_applied = shift + start + len(text) - stop, start + len(text), not is_applied
            places.append(replace(place, start=start, stop=stop, is_applied=is_applied))
        return replace(self, lines=lines, places=places)
