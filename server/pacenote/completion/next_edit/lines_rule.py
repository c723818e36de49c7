"""Finds the places for whole lines that the user has added, deleted or replaced."""

from collections.abc import Iterator, Sequence

from pacenote.completion.next_edit.duplicates import repeats_an_entry, repeats_lines
from pacenote.completion.next_edit.edit import Edit, edits_of
from pacenote.completion.next_edit.entries import IMPORT
from pacenote.completion.next_edit.evidence import Likeness, Match, size, surroundings
from pacenote.completion.next_edit.examples import (
    Lines,
    Tokens,
    WholeLines,
    common_start,
    is_name,
    names_in,
    stripped,
    tokens_of,
)
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.proposal import quoted
from pacenote.context import lexer
from pacenote.workspace.changes import Change
from pacenote.workspace.document import indentation

COMPARED = 4  # examples


class LinesRule:
    """Lines are replaced where the same ones stand. They are added beside a line like the examples' neighbours."""

    def __init__(self, examples: Sequence[WholeLines]) -> None:
        self._examples, self._example = examples[-COMPARED:], examples[-1]
        self._old, self._new = stripped(self._example.old), stripped(self._example.new)
        self.removed, self.inserted = "\n".join(self._old), "\n".join(self._new)
        # Each neighbour has its distance from the new lines, which is negative above them.
        self._neighbours = {
            (line.strip(), distance): line
            for each in (() if self._old else self._examples)
            for line, distance in (*_nearest(each.above, -1), *_nearest(each.below, 1))
        }
        sides = [["".join(side[:1]) for side in pair] for pair in ((each.above, each.below) for each in examples)]
        above, below = (
            _start(side) if len(examples) > 1 and not self._old else () for side in zip(*sides, strict=True)
        )
        self._goes_below, self._start = bool(above), above or below
        self.twins = [max(self._old, key=len)] if self._old else [line for line, _ in self._neighbours]
        self.needles = ["".join(self._start).strip()] if self._start else []
        self.names = names_in(*self._old) or names_in(*self.needles)

    def __str__(self) -> str:
        if self._old and self._new:
            return f"changed {quoted(self.removed)} to {quoted(self.inserted)}"
        return f"deleted {quoted(self.removed)}" if self._old else f"added {quoted(self.inserted)}"

    def matches(self, file: File, row: int) -> Iterator[Match]:
        lines, text = file.lines, file.lines[row].strip()
        if self._old:
            at = self._old.index(self.twins[0])
            if _stands_at(self._old, lines, row - at) and not self._is_done(lines, row - at):
                yield self._match(file, row - at, self._example.old[at], lines[row], fits=len(self._examples) > 1)
            return
        places = {
            row - distance + (distance > 0): model
            for (line, distance), model in self._neighbours.items()
            if line == text
        }
        fitting = row + self._goes_below if self._is_neighbour(lines[row]) else None
        if fitting is not None:
            places[fitting] = (self._example.above if self._goes_below else self._example.below)[0]
        for top, model in places.items():
            is_there = any(_stands_at(self._new, lines, at) for at in (top, top - len(self._new)))
            if 0 <= top <= len(lines) and not is_there:
                yield self._match(file, top, model, lines[row], fits=top == fitting)

    def makes_a_duplicate(self, file: File, edits: Sequence[Edit]) -> bool:
        first, neighbours = edits[0], {line for line, _ in self._neighbours}
        blocks = (file.blocks if IMPORT.match(self.inserted) else file.blocks_around)(first.start.row)
        if self._old:
            in_rows = ([edit for edit in edits if edit.start.row == row] for row in {each.start.row for each in edits})
            return len(self._old) == len(self._new) and any(repeats_an_entry(own, blocks) for own in in_rows)

        def is_neighbour(line: str) -> bool:
            return self._is_neighbour(line) if self._start else line.strip() in neighbours

        return repeats_lines(
            first.text.split("\n"), first.start.row + first.text.startswith("\n"), blocks, is_neighbour
        )

    def _match(self, file: File, top: int, model: str, line: str, *, fits: bool) -> Match:
        """`line` stands here as `model` did in the example, which gives the indentation."""
        rows = range(top, top + len(self._old))
        own, its = indentation(line), indentation(model)
        new = [each and _shifted(each, its, own) for each in self._example.new]
        text = (self.removed or self.inserted).lstrip()
        likeness = Likeness(
            fits=fits,
            is_twin=bool(self._old),
            left=size(len(self.removed)),
            same_setting=own == its,
            in_comment=lexer.starts_comment(text, file.language),
            is_import=bool(IMPORT.match(text)),
            **surroundings(self._examples, file.lines, rows),  # type: ignore[arg-type]
        )
        return Match(edits_of(Change(top, file.lines[rows.start : rows.stop], new), file.lines), likeness)

    def _is_done(self, lines: list[str], top: int) -> bool:
        """The new lines may hold the old ones."""
        starts = range(top + len(self._old) - len(self._new), top + 1)
        return any(_stands_at(self._new, lines, start) for start in starts)

    def _is_neighbour(self, line: str) -> bool:
        if not self._start or self._start[0] not in line:
            return False
        ends_alike = not self._goes_below or _ending(line) == _ending(self._example.above[0])  # not a statement's start
        return ends_alike and tokens_of(line.lstrip())[: len(self._start)] == self._start


def _stands_at(wanted: Lines, lines: Sequence[str], row: int) -> bool:
    return row >= 0 and stripped(lines[row : row + len(wanted)]) == wanted


def _nearest(side: Lines, direction: int) -> list[tuple[str, int]]:
    """The first line on that side that has a name, with its distance."""
    return [(line, direction * at) for at, line in enumerate(side, 1) if any(map(is_name, tokens_of(line)))][:1]


def _shifted(line: str, old: str, new: str) -> str:
    """Indented as much more or less as `new` is than `old`."""
    if line.startswith(old):
        return new + line.removeprefix(old)
    return new[: max(len(new) - len(old) + len(indentation(line)), 0)] + line.lstrip()


def _start(lines: Sequence[str]) -> Tokens:
    """The tokens that they all start with, if a name is among them."""
    shared = common_start(tokens_of(line.lstrip()) for line in lines)
    return shared if any(map(is_name, shared)) else ()


def _ending(line: str) -> str:
    last = line.rstrip()[-1:]
    return last if last in ":;,{([" else ""
