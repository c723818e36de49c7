"""The user's recent edits in all files, gathered from keystrokes into whole changes."""

import math
import time
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cached_property

from pacenote.completion.next_edit.examples import AROUND, Example, Lines, examples_of
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document

REMEMBERED = 400  # bursts; the older ones only show where a change has been made
PASTES, DISMISSALS = 5, 50
FADING = 0.85  # what is left of a doubt after each burst
MOST_ROWS, MOST_CHARACTERS = 8, 1200  # a larger burst is new code or a paste, and no pattern
Spot = tuple[str, object, str]  # a proposal's file, key and surrounding text


def key_of(document: Document) -> str:
    """What a file is known by, whether or not it is open."""
    return str(document.path) if document.is_a_file else document.uri


@dataclass(frozen=True, eq=False)
class Burst:
    """All the edits made to some lines before the user went on to others."""

    number: int  # it keeps this as it grows
    file: str
    change: Change  # empty if it was too large
    above: Lines = ()  # nearest first
    below: Lines = ()

    @cached_property
    def examples(self) -> list[Example]:
        change = Change.between(0, self.change.old, self.change.new)
        above = (*self.change.old[: change.top][::-1], *self.above)[:AROUND]
        below = (*self.change.old[change.rows.stop :], *self.below)[:AROUND]
        return examples_of(tuple(change.old), tuple(change.new), above, below)


@dataclass(frozen=True)
class Made:
    """A burst, and what has become of it."""

    burst: Burst
    rows: range  # where it is now
    follows: int | None = None  # if it was our proposal, the number of the burst that led to it
    is_dismissed: bool = False


@dataclass(frozen=True)
class Past:
    """The history at one moment, which a thread may read."""

    made: tuple[Made, ...]  # oldest first
    pastes: tuple[tuple[str, range], ...] = ()  # files and rows
    dismissed: frozenset[object] = field(default_factory=frozenset)  # the keys of proposals
    passed_by: tuple[Spot, ...] = ()  # the places of those that were shown while the user went on to other edits
    doubt: float = 0  # about how many of those were recent


class EditHistory:
    def __init__(self) -> None:
        self._made: deque[Made] = deque(maxlen=REMEMBERED)
        self._pastes: deque[tuple[str, range]] = deque(maxlen=PASTES)
        self._dismissed: deque[object] = deque(maxlen=DISMISSALS)
        self._passed_by: deque[tuple[Spot, int]] = deque(maxlen=DISMISSALS)  # with the latest burst's number then
        self._is_open = False  # the last burst takes in further edits to its lines
        self.latest = 0  # the last burst's number
        self.changed_at = -math.inf
        self.revision = 0  # rises with every change

    @property
    def past(self) -> Past:
        spots = tuple(spot for spot, _ in self._passed_by)
        doubt = sum(FADING ** (self.latest - number) for _, number in self._passed_by)
        return Past(tuple(self._made), tuple(self._pastes), frozenset(self._dismissed), spots, doubt)

    def note(self, file: str, lines: list[str], change: Change) -> None:
        """Records a change. `lines` are the file's after it."""
        last, self.revision = self._made[-1] if self._is_open else None, self.revision + 1
        self.changed_at = time.monotonic()
        self._follow(file, change)
        if last and last.burst.file == file and _touches(change, last.burst.change):
            self._made.pop()
            change = _joined(last.burst.change, change, lines)
        else:
            last, self.latest = None, self.latest + 1
        rows = range(change.top, change.top + len(change.new))
        texts = [*change.old[:MOST_ROWS], *change.new[:MOST_ROWS]]
        self._is_open = False
        if max(len(change.old), len(change.new)) > MOST_ROWS or sum(map(len, texts)) > MOST_CHARACTERS:
            self._made.append(Made(Burst(self.latest, file, Change(0, [], [])), rows))
        elif undone := self._undone_by(file, change):
            self._made.remove(undone)
        elif change.old != change.new:
            above, below = lines[max(rows.start - AROUND, 0) : rows.start][::-1], lines[rows.stop : rows.stop + AROUND]
            burst = Burst(self.latest, file, change, tuple(above), tuple(below))
            self._made.append(replace(last, burst=burst, rows=rows) if last else Made(burst, rows))
            self._is_open = True

    def took(self, origin: int | None, rows: range, file: str) -> None:
        """The edits just made in those rows were our proposal. That keeps the change that led to it in play."""
        for at in range(-1, -min(len(self._made), MOST_ROWS) - 1, -1):
            made = self._made[at]
            if made.burst.file != file or made.rows.start > rows.stop or made.rows.stop < rows.start:
                break
            if made.burst.number != origin:
                self._made[at] = replace(made, follows=origin)

    def pass_by(self, spot: Spot) -> None:
        self._passed_by.append((spot, self.latest))

    def ends_at(self, file: str, row: int) -> bool:
        return bool(self._made) and self._made[-1].burst.file == file and row in self._made[-1].rows

    def dismiss(self, key: object = None) -> None:
        """Nothing that has been done so far leads to a proposal again, and `key` needs more evidence from now on."""
        self._made = deque((replace(made, is_dismissed=True) for made in self._made), REMEMBERED)
        self._dismissed += [key] if key else []
        self.revision += 1

    def _follow(self, file: str, change: Change) -> None:
        for at, made in enumerate(list(self._made)):
            if made.burst.file == file and (change.added_rows or len(change.old) > 1):
                self._made[at] = Made(made.burst, change.carry(made.rows), made.follows, made.is_dismissed)
        self._pastes = deque(((own, change.carry(rows) if own == file else rows) for own, rows in self._pastes), PASTES)
        if len(change.old) <= 1 and sum(bool(line.strip()) for line in change.new[:MOST_ROWS]) > 2:
            self._pastes.append((file, range(change.top, change.top + len(change.new))))

    def _undone_by(self, file: str, change: Change) -> Made | None:
        inverse = file, Change(change.top, change.new, change.old)
        return next((made for made in reversed(self._made) if (made.burst.file, made.burst.change) == inverse), None)


def _touches(change: Change, earlier: Change) -> bool:
    """Lines added right beside it count too: that is a press of Enter."""
    top, bottom = earlier.top, earlier.top + len(earlier.new)
    return change.top < bottom and change.top + len(change.old) > top if change.old else top <= change.top <= bottom


def _joined(first: Change, second: Change, lines: list[str]) -> Change:
    top = min(first.top, second.top)
    bottom = max(first.top + len(first.new), second.top + len(second.old)) + second.added_rows
    between = [*lines[top : second.top], *second.old, *lines[second.top + len(second.new) : bottom]]
    old = [*between[: first.top - top], *first.old, *between[first.top - top + len(first.new) :]]
    return Change(top, old, lines[top:bottom])
