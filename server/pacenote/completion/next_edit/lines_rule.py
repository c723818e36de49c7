"""Finds the next place for lines that the user has added or deleted twice."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from pacenote.completion.next_edit.blocks import Blocks
from pacenote.completion.next_edit.duplicates import repeats_lines
from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.examples import Tokens, WholeLines, is_name, tokens_of
from pacenote.workspace.document import Point, indentation


class LinesRule:
    """Lines are added below, or else above, a line that starts as their neighbours did."""

    def __init__(self, examples: Sequence[WholeLines], blocks: Blocks) -> None:
        self._blocks = blocks
        self._example = examples[-1]
        self._stripped = [line.strip() for line in self._example.lines]
        above, below = _start([each.above for each in examples]), _start([each.below for each in examples])
        self._goes_below, self._neighbour = bool(above), above or below

    def edits_at(self, lines: Sequence[str], row: int) -> Iterator[list[Edit]]:
        count = len(self._stripped)
        if not self._example.is_added:
            if self._stripped[0] in lines[row] and self._stands_at(lines, row) and row + count < len(lines):
                yield [Edit(Point(row, 0), Point(row + count, 0), "")]
        elif self._is_neighbour(lines[row]) and not self._stands_at(
            lines, row + 1 if self._goes_below else row - count
        ):
            added = self._indented_for(lines[row])
            start, end = Point(row, 0), Point(row, len(lines[row]))
            yield [Edit(end, end, f"\n{added}") if self._goes_below else Edit(start, start, f"{added}\n")]

    def makes_a_duplicate(self, edits: Sequence[Edit]) -> bool:
        row, added = edits[0].start.row + self._goes_below, edits[0].text.split("\n")
        return self._example.is_added and repeats_lines(added, row, self._blocks, self._is_neighbour)

    def _stands_at(self, lines: Sequence[str], row: int) -> bool:
        return row >= 0 and [line.strip() for line in lines[row : row + len(self._stripped)]] == self._stripped

    def _is_neighbour(self, line: str) -> bool:
        if not self._neighbour or self._neighbour[0] not in line:
            return False
        model = self._example.above if self._goes_below else self._example.below
        ends_alike = not self._goes_below or _ending(line) == _ending(model)  # not the first line of a longer statement
        return ends_alike and tokens_of(line.lstrip())[: len(self._neighbour)] == self._neighbour

    def _indented_for(self, neighbour: str) -> str:
        old = indentation(self._example.above if self._goes_below else self._example.below)
        return "\n".join(line and indentation(neighbour) + line.removeprefix(old) for line in self._example.lines)


def _start(lines: list[str]) -> Tokens:
    """The tokens that they all start with, if a name is among them."""
    columns = zip(*(tokens_of(line.lstrip()) for line in lines), strict=False)
    shared = tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))
    return shared if any(map(is_name, shared)) else ()


def _ending(line: str) -> str:
    last = line.rstrip()[-1:]
    return last if last in ":;,{([" else ""
