"""Changes to a text as whole lines, which come out the same however an editor reports them."""

import re
import tempfile
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Self

from pacenote.workspace import git
from pacenote.workspace.git import GitError

DiffSpan = tuple[int, int, int, int]  # the old rows, and the new ones in their place
HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
MOST_PAIRS = 200 * 200  # of lines, for difflib, whose time is cubic where lines repeat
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

    def parts(self) -> list["Change"]:
        """Splits it, from the bottom up: a formatter may report a few small changes as one that spans the file.

        This runs on the event loop as edits arrive, so it never starts git.
        """
        return _changes(self.top, self.old, self.new, _spans_by_patience)[::-1]

    def carry(self, rows: range) -> range:
        """Where those rows are after this change. If it touched them, they take in all that it wrote."""
        if self.top >= rows.stop:
            return rows
        if self.top + len(self.old) <= rows.start:
            return range(rows.start + self.added_rows, rows.stop + self.added_rows)
        return range(min(rows.start, self.top), max(rows.stop + self.added_rows, self.top + len(self.new)))


def changes_between(old: list[str], new: list[str]) -> list[Change]:
    """From the top down, each with its place in `old`. Large texts go to git, so call it in a thread."""
    return _changes(0, old, new, _spans_by_git)


def _changes(
    top: int, old: list[str], new: list[str], if_large: Callable[[list[str], list[str]], list[DiffSpan]]
) -> list[Change]:
    whole = Change.between(top, old, new)
    is_large = len(whole.old) * len(whole.new) > MOST_PAIRS
    spans = (is_large and if_large(whole.old, whole.new)) or _spans_by_difflib(whole.old, whole.new)
    return [
        Change(whole.top + start, whole.old[start:stop], whole.new[first:last]) for start, stop, first, last in spans
    ]


def _spans_by_patience(old: list[str], new: list[str]) -> list[DiffSpan]:
    """Pairs the lines that both sides have equally often, and compares what lies between the pairs."""
    counts, places = Counter(old), defaultdict[str, list[int]](list)
    for place in reversed(range(len(new))):
        places[new[place]].append(place)
    paired = {line for line, count in counts.items() if count == len(places[line])}
    pairs = [(row, places[line].pop()) for row, line in enumerate(old) if line in paired]
    spans, row, place = list[DiffSpan](), 0, 0
    for stop, last in [*_longest_rising(pairs), (len(old), len(new))]:
        if old[row:stop] != new[place:last]:
            shift = place - row
            for part in _changes(row, old[row:stop], new[place:last], lambda a, b: [(0, len(a), 0, len(b))]):
                spans.append((part.top, part.rows.stop, part.top + shift, part.top + shift + len(part.new)))
                shift += part.added_rows
        row, place = stop + 1, last + 1
    return spans


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that can be kept with their second numbers in order."""
    ends: list[tuple[int, int]] = []  # the pair that ends the best run of each length
    previous: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair], ends[length : length + 1] = ends[max(length - 1, 0) : length], [pair]
    run = ends[-1:]
    for pair in run:
        run += previous[pair]
    return run[::-1]


def _spans_by_difflib(old: list[str], new: list[str]) -> list[DiffSpan]:
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > MOST_COMPARED_EXACTLY)
    return [(start, stop, first, last) for kind, start, stop, first, last in matcher.get_opcodes() if kind != "equal"]


def _spans_by_git(old: list[str], new: list[str]) -> list[DiffSpan]:
    """Diffs with git, or returns nothing without it. Lines go as numbers, so no content or setting sways it."""

    def side(line: str, length: str) -> tuple[int, int]:
        start = int(line) - (length != "0")
        return start, start + int(length or 1)

    numbers: dict[str, int] = {}
    with suppress(OSError, GitError), tempfile.TemporaryDirectory(prefix="pacenote-") as scratch:
        for name, lines in (("old", old), ("new", new)):
            Path(scratch, name).write_text("".join(f"{numbers.setdefault(line, len(numbers))}\n" for line in lines))
        diff = git.plain(Path(scratch), "diff", "--no-index", "--unified=0", "old", "new", differing=True).decode()
        return [(*side(*hunk[:2]), *side(*hunk[2:])) for hunk in HUNK.findall(diff)]
    return []


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items the two have in common at the start, and then at the end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)
