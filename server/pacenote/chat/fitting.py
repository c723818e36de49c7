"""Fits a model's code to the selection. Models repeat the lines around it, start at the margin, and use spaces."""

import re
from collections import Counter
from itertools import takewhile

from pacenote.chat.indenting import indented
from pacenote.chat.selection import definitions, is_small_enough_to_parse
from pacenote.chat.surroundings import SelectionSnapshot
from pacenote.context.languages import Language
from pacenote.context.lexer import closes_block
from pacenote.context.validity import syntax_errors
from pacenote.errors import ActionError
from pacenote.workspace.document import indentation

AND_SO_ON = re.compile(r"\s*(?://|#|--|/\*|<!--)\s*(?:\.\.\.|…).*")


def fitted(code: str, snapshot: SelectionSnapshot, language: Language) -> list[str]:
    lines, rows, selected = snapshot.lines, snapshot.rows, snapshot.selected
    known = definitions(lines, language)
    headings = {lines[each.rows.start].strip() for each in known if each.rows.start < rows.start < each.rows.stop}
    written = _without_repeats(_stripped(code.split("\n")), snapshot, headings, language)
    filled = [row for row, line in enumerate(selected) if line.strip()]
    if filled and written:
        choices = indented(written, [selected[row] for row in filled], lines, language), written
        written, as_it_came = ([*selected[: filled[0]], *each, *selected[filled[-1] + 1 :]] for each in choices)
        if _has_errors(edited(snapshot, written), language) and not _has_errors(edited(snapshot, as_it_came), language):
            written = as_it_came if _has_errors(lines, language) else written  # the selection's indentation was wrong
    before, after = (
        Counter((each.owner, each.signature) for each in found)
        for found in (known, definitions(edited(snapshot, written), language))
    )
    added = {line.strip() for line in written} - {line.strip() for line in selected}
    if headings & added or before.keys() & (after - before).keys():
        raise ActionError("It repeats definitions from outside the selection. Select more, or use /agent.")
    if any(AND_SO_ON.fullmatch(line) and line.strip() in added for line in written[:1] + written[-1:]):
        raise ActionError("Its first or last line is a placeholder. Ask for the whole selection.")
    return written


def edited(snapshot: SelectionSnapshot, written: list[str]) -> list[str]:
    """The whole document, with `written` in the selection's place."""
    return [*snapshot.lines[: snapshot.rows.start], *written, *snapshot.lines[snapshot.rows.stop :]]


def refuse_syntax_errors(written: list[str], snapshot: SelectionSnapshot, language: Language) -> None:
    """Refuses an edit that breaks a file. A broken file is exempt, since mending one error can uncover others."""
    if _has_errors(edited(snapshot, written), language) and not _has_errors(snapshot.lines, language):
        raise ActionError("It would leave the file with a syntax error. Ask again, or select whole blocks.")


def _has_errors(lines: list[str], language: Language) -> bool:
    return is_small_enough_to_parse(lines) and syntax_errors("\n".join(lines), language) > 0


def _without_repeats(
    written: list[str], snapshot: SelectionSnapshot, headings: set[str], language: Language
) -> list[str]:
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


def _stripped(lines: list[str]) -> list[str]:
    filled = [row for row, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []
