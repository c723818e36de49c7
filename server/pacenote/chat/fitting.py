"""Fits a model's code to the selection. Models repeat the lines around it, start at the margin, and use spaces."""

from collections import Counter
from itertools import accumulate, takewhile

from pacenote.chat.selection import definitions
from pacenote.chat.surroundings import Snapshot
from pacenote.context.languages import Language
from pacenote.context.lexer import closes_block, lines_in_literals
from pacenote.errors import ActionError
from pacenote.workspace.document import indentation


def fitted(code: str, snapshot: Snapshot, language: Language) -> list[str]:
    lines, rows, selected = snapshot.lines, snapshot.rows, snapshot.selected
    known = definitions(lines, language)
    headings = {lines[each.rows.start].strip() for each in known if each.rows.start < rows.start < each.rows.stop}
    written = _without_repeats(_stripped(code.split("\n")), snapshot, headings, language)
    filled = [row for row, line in enumerate(selected) if line.strip()]
    if filled and written:
        written = _indented(written, [selected[row] for row in filled], language)
        written = [*selected[: filled[0]], *written, *selected[filled[-1] + 1 :]]
    before, after = (
        Counter((each.owner, each.signature) for each in found)
        for found in (known, definitions([*lines[: rows.start], *written, *lines[rows.stop :]], language))
    )
    added = {line.strip() for line in written} - {line.strip() for line in selected}
    if headings & added or before.keys() & (after - before).keys():
        raise ActionError("It repeats definitions from outside the selection. Select more, or use /agent.")
    return written


def _without_repeats(written: list[str], snapshot: Snapshot, headings: set[str], language: Language) -> list[str]:
    above, selected, below = map(_stripped, (snapshot.above, snapshot.selected, snapshot.below))
    head = _repeated(above, written, selected) or len(list(takewhile(lambda line: line.strip() in headings, written)))
    written = _stripped(written[head:])
    tail = _repeated(below[::-1], written[::-1], selected[::-1])
    if not all(closes_block(line, language) for line in written[len(written) - tail :] if line.strip()):
        return _stripped(written[: len(written) - tail])
    # A bare closer is the answer's own, unless it stands to the left of where the answer starts.
    while _ends_further_left(written) and not _ends_further_left(selected) and closes_block(written[-1], language):
        written = _stripped(written[:-1])
    return written


def _repeated(before: list[str], written: list[str], selected: list[str]) -> int:
    """How many lines `written` starts with that end `before`, and that the selection does not start with itself."""
    sizes = range(min(len(before), len(written) - 1), 0, -1)
    return next((size for size in sizes if written[:size] == before[-size:] != selected[:size]), 0)


def _ends_further_left(lines: list[str]) -> bool:
    return bool(lines) and len(indentation(lines[-1])) < len(indentation(lines[0]))


def _indented(written: list[str], selected: list[str], language: Language) -> list[str]:
    """`selected` has no blank lines. A string's lines stay as they are, unless they were indented with the code."""
    inside, offsets = lines_in_literals("", "\n".join(written), language), accumulate(len(line) + 1 for line in written)
    code = [0] + [
        row
        for row, (line, offset) in enumerate(zip(written[1:], offsets, strict=False), 1)
        if line.strip() and not (inside.get(offset) == "string" and (line in selected or not indentation(line)))
    ]
    widths = {row: len(indentation(written[row])) for row in code}
    if any(line.startswith("\t") for line in selected) and not any(line.startswith(" " * 2) for line in selected):
        unit = 4 if all(width % 4 < 2 for width in widths.values()) else 2
        if not any(written[row].startswith("\t") for row in code):
            tabbed = {
                row: "\t" * (width // unit) + written[row][width - width % unit :] for row, width in widths.items()
            }
            written = [tabbed.get(row, line) for row, line in enumerate(written)]
    margin, second = indentation(selected[0]), indentation(selected[1]) if selected[1:] else ""
    if indentation(written[0]):
        return written
    only_the_first = len(second) > len(margin) and code[1:] and indentation(written[code[1]]) == second
    shifted = {0} if only_the_first else set(code)
    return [margin * (row in shifted) + line for row, line in enumerate(written)]


def _stripped(lines: list[str]) -> list[str]:
    filled = [row for row, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []
