"""Chooses the parts of the current file that go into a prompt."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pacenote.context.outline import Outline
from pacenote.models.tokens import count_tokens

# The most that each may take of what the file is given; the lines above the cursor get the rest.
IMPORTS_SHARE, SIGNATURES_SHARE, COMMENTS_SHARE = 0.25, 0.2, 0.15
LONGEST_LINE = 400
NEAR_ROWS, FEWEST_ROWS = 30, 5


@dataclass(frozen=True)
class Window:
    top: int  # every row from here to the cursor is shown
    kept: tuple[int, ...]  # and these, from further up

    def text(self, lines: Sequence[str], row: int) -> str:
        return "".join(_clipped(lines[at]) + "\n" for at in (*self.kept, *range(self.top, row)))

    def serves(self, lines: Sequence[str], row: int, tokens: int) -> bool:
        """Whether it will also do for a cursor in this row."""
        return min(FEWEST_ROWS, row) <= row - self.top <= tokens and count_tokens(self.text(lines, row)) <= tokens


def choose_window(lines: Sequence[str], row: int, outline: Outline, tokens: int) -> Window:
    top = _reach_up(lines, row, tokens)
    if top == 0:
        return Window(0, ())
    near = set(re.findall(r"\w+", "\n".join(map(_clipped, lines[max(row - NEAR_ROWS, 0) : row + 1]))))

    def unused(rows: range) -> bool:
        names = re.findall(r"\w+", "\n".join(map(_clipped, lines[rows.start : rows.stop])))
        return near.isdisjoint(names[1:])

    comments = (rows for header in outline.enclosing for rows in header.comments)
    kept = {
        *_fitting(lines, (header.signature for header in outline.enclosing), tokens * SIGNATURES_SHARE),
        *_fitting(lines, comments, tokens * COMMENTS_SHARE),
        *_fitting(
            lines, sorted((rows for rows in outline.imports if rows.start < row), key=unused), tokens * IMPORTS_SHARE
        ),
    }
    top = _reach_up(lines, row, tokens - sum(_cost(lines[at]) for at in kept if at < row), free=kept)
    # A round row, so that prompts at nearby cursors start alike and the engine can reuse its work.
    step = 1 << max((row - top).bit_length() - 3, 0)
    top = min(-(-top // step) * step, row)
    return Window(top, tuple(sorted(at for at in kept if at < top)))


def suffix_of(rest: str, lines: Sequence[str], row: int, tokens: int) -> str:
    """`rest` of the cursor's line, and the whole lines below it that fit."""
    parts = [_clipped(rest)]
    tokens -= count_tokens(parts[0])
    for at in range(row + 1, len(lines)):
        tokens -= _cost(lines[at])
        if tokens < 0:
            return "\n".join(parts) + "\n"
        parts.append(_clipped(lines[at]))
    return "\n".join(parts)


def _reach_up(lines: Sequence[str], row: int, tokens: float, free: Iterable[int] = ()) -> int:
    while row and (tokens := tokens - (0 if row - 1 in free else _cost(lines[row - 1]))) >= 0:
        row -= 1
    return row


def _fitting(lines: Sequence[str], groups: Iterable[range], tokens: float) -> list[int]:
    chosen: list[int] = []
    for rows in groups:
        cost = sum(map(_cost, lines[rows.start : rows.stop]))
        if cost <= tokens:
            chosen += rows
            tokens -= cost
    return chosen


def _cost(line: str) -> int:
    return count_tokens("\n" + _clipped(line))


def _clipped(line: str) -> str:
    return line[:LONGEST_LINE]
