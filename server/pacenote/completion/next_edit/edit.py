"""An edit that next edit proposes."""

from collections.abc import Sequence
from typing import NamedTuple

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
