"""An edit that next edit proposes."""

from collections.abc import Sequence
from typing import NamedTuple

from pacenote.completion.next_edit.examples import TokenChange, Tokens, hunks_between, tokens_of
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Point


class Edit(NamedTuple):
    start: Point
    end: Point
    text: str


def applied(edits: Sequence[Edit], lines: Sequence[str], top: int = 0) -> str:
    """`lines` start at row `top`."""

    def offset(point: Point) -> int:
        return sum(len(line) + 1 for line in lines[: point.row - top]) + point.column

    text = "\n".join(lines)
    for edit in sorted(edits, reverse=True):
        text = text[: offset(edit.start)] + edit.text + text[offset(edit.end) :]
    return text


def change_of(edits: Sequence[Edit], lines: list[str]) -> Change:
    top, stop = min(edits).start.row, max(edits).end.row + 1
    return Change.between(top, lines[top:stop], applied(edits, lines[top:stop], top).split("\n"))


def edit_in_line(row: int, line: Tokens, hunk: TokenChange) -> Edit:
    start, stop = (sum(map(len, line[:at])) for at in (hunk.start, hunk.stop))
    return Edit(Point(row, start), Point(row, stop), "".join(hunk.inserted))


def edits_of(change: Change, lines: Sequence[str]) -> list[Edit]:
    """The smallest edits in whole tokens, or in whole lines where lines come or go."""
    change = Change.between(change.top, change.old, change.new)
    top, stop, text = change.top, change.rows.stop, "\n".join(change.new)
    if len(change.old) == len(change.new):
        pairs = enumerate(zip(map(tokens_of, change.old), map(tokens_of, change.new), strict=True), top)
        return [edit_in_line(row, old, hunk) for row, (old, new) in pairs for hunk in hunks_between(old, new)]
    above = Point(top - 1, len(lines[top - 1])) if top else Point(0, 0)
    if not change.old:
        return [Edit(above, above, f"\n{text}" if top else f"{text}\n")]
    end = Point(stop - 1, len(lines[stop - 1]))
    if change.new:
        return [Edit(Point(top, 0), end, text)]
    return [Edit(Point(top, 0), Point(stop, 0), "") if stop < len(lines) else Edit(above, end, "")]
