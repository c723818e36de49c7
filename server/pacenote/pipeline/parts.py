"""Cuts material that is too large for one request into parts."""

from collections.abc import Sequence
from dataclasses import dataclass

from pacenote.models.tokens import count_tokens

LONGEST_LINE = 1000


@dataclass(frozen=True)
class Section:
    """A piece of material, such as one file's diff. If it has to be cut, each piece gets the heading."""

    heading: str
    lines: Sequence[str] = ()

    def __str__(self) -> str:
        return "\n".join([self.heading, *self.lines])


def section(heading: str, lines: Sequence[str]) -> Section:
    return Section(heading, [line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]} […]" for line in lines])


def first_part(sections: Sequence[Section], tokens: int) -> tuple[list[Section], list[Section]]:
    """Splits off a first part, never empty, that fits in `tokens`. Only a section too large for any part is cut."""
    used = 0
    for index, each in enumerate(sections):
        fitting, size = _fitting(each, tokens - used)
        if fitting < len(each.lines) or used + size > tokens:
            if index:
                return list(sections[:index]), list(sections[index:])
            taken, left = each.lines[: max(fitting, 1)], each.lines[max(fitting, 1) :]
            return [Section(each.heading, taken)], [*[Section(each.heading, left)] * bool(left), *sections[1:]]
        used += size
    return list(sections), []


def _fitting(whole: Section, tokens: int) -> tuple[int, int]:
    """How many of its lines fit, and their size with the heading's."""
    size = count_tokens(whole.heading) + 2
    for count, line in enumerate(whole.lines):
        if size + (more := count_tokens(line) + 1) > tokens:
            return count, size
        size += more
    return len(whole.lines), size
