"""A document's recent edits, gathered from keystrokes into whole changes."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from pacenote.completion.next_edit.examples import Example, examples_of
from pacenote.workspace.changes import Change

REMEMBERED, COMPARED, RECENT = 300, 20, 3  # bursts; the older ones only show where a change has been made
PASTES = 5
MOST_ROWS, MOST_CHARACTERS = 8, 1200  # a larger burst is new code or a paste, and no pattern


@dataclass(frozen=True)
class Repeat:
    """A change that was made more than once."""

    examples: list[Example]
    rows: frozenset[int]  # where they are now
    pastes: list[range]  # the rows of what else was pasted lately


@dataclass(eq=False)
class Burst:
    """All the edits made to some lines before the user went on to others."""

    change: Change
    above: str
    below: str
    rows: range = range(0)  # where it is now

    @cached_property
    def examples(self) -> list[Example]:
        change = Change.between(self.change.top, self.change.old, self.change.new)
        head = change.top - self.change.top
        lines = [self.above, *self.change.new, self.below]
        return examples_of(change.old, change.new, lines[head], lines[head + len(change.new) + 1])


class EditHistory:
    def __init__(self) -> None:
        self._bursts: deque[Burst] = deque(maxlen=REMEMBERED)
        self._pastes: deque[range] = deque(maxlen=PASTES)  # their rows now
        self._is_open = False  # the last burst takes in further edits to its lines

    def note(self, lines: list[str], change: Change) -> None:
        """Records a change. `lines` are the document's after it."""
        self._follow(change)
        if self._is_open and _touches(change, self._bursts[-1].change):
            change = _joined(self._bursts.pop().change, change, lines)
        texts = [*change.old[:MOST_ROWS], *change.new[:MOST_ROWS]]
        if max(len(change.old), len(change.new)) > MOST_ROWS or sum(map(len, texts)) > MOST_CHARACTERS:
            self._bursts.append(Burst(Change(0, [], []), "", ""))
            self._is_open = False
        elif (undone := self._undone_by(change)) or change.old == change.new:
            if undone:
                self._bursts.remove(undone)
            self._is_open = False
        else:
            top, bottom = change.top, change.top + len(change.new)
            above, below = lines[top - 1] if top else "", "".join(lines[bottom : bottom + 1])
            self._bursts.append(Burst(change, above, below, range(top, bottom)))
            self._is_open = True

    def repeats(self) -> list[Repeat]:
        """Each change that was made again lately. None, unless the very last burst was a repeat."""
        alike: dict[object, list[Example]] = {}
        for burst in list(self._bursts)[-COMPARED:]:
            for example in burst.examples:
                alike.setdefault(example.key, []).append(example)
        recent = [
            [example.key for example in burst.examples if len(alike[example.key]) > 1]
            for burst in list(self._bursts)[: -RECENT - 1 : -1]
        ]
        if not (recent and recent[0]):
            return []
        return [self._repeat(alike[key]) for key in dict.fromkeys(key for keys in recent for key in keys)]

    def _repeat(self, examples: list[Example]) -> Repeat:
        spans = [burst.rows for burst in self._bursts if any(each.key == examples[0].key for each in burst.examples)]
        return Repeat(examples, frozenset(chain(*spans)), [paste for paste in self._pastes if paste not in spans])

    def _follow(self, change: Change) -> None:
        for burst in self._bursts:
            burst.rows = change.carry(burst.rows)
        self._pastes = deque(map(change.carry, self._pastes), maxlen=PASTES)
        if len(change.old) <= 1 and sum(bool(line.strip()) for line in change.new[:MOST_ROWS]) > 2:
            self._pastes.append(range(change.top, change.top + len(change.new)))

    def _undone_by(self, change: Change) -> Burst | None:
        inverse = Change(change.top, change.new, change.old)
        return next((burst for burst in reversed(self._bursts) if burst.change == inverse), None)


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
