"""Keeps one statement, or a whole block when the cursor stands where one opens or the whole of it is wanted."""

import re
from itertools import accumulate

from pacenote.completion.filters.closers import fewest_errors
from pacenote.completion.filters.context import NO_ERRORS, FilterContext
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import depth

MOST_LINES = 40
UNFINISHED = re.compile(r"(?:[\\=+|&?]|\b(?:and|or))$")
# A header whose brace is on the next line, or that has none.
BARE_HEADER = re.compile(r"\s*(?:\} ?)?(?:(?:else )?(?:if|for|foreach|while|switch) ?\(.*\)|else)")
DEFINITION = re.compile(
    r"\s*(?:@|(?:\w+ )*(?:def|class|function|func|fn|interface|struct)\b|(?:public|private|protected) )"
)
FENCE = re.compile(r"\s*(?:```|~~~)")


def extent(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text = suggestion.text
    rows = (context.line_before + text).split("\n")[: MOST_LINES + 2]
    ends = [end - 1 - len(context.line_before) for end in accumulate(len(row) + 1 for row in rows)]
    first = text[: len(text) - len(text.lstrip())].count("\n")
    if first >= len(rows) - 1:
        return suggestion if first <= MOST_LINES else suggestion.cut(0)
    is_prose = context.language.kind == "prose"
    last = _last_prose_row(rows, first, context) if is_prose else _last_row(rows, ends, first, context)
    is_code = context.language.kind == "code" and context.region == "code"
    if context.wants_whole and is_code and not context.line_after and not (first and context.line_before.strip()):
        last = _last_row_of_block(rows, ends, first, last, suggestion, context)
    if last is None and (len(rows) > MOST_LINES or suggestion.truncated):
        last = min(len(rows) - 2, MOST_LINES - 1)
    if last is None:
        return suggestion
    statement = text[: ends[last]]
    if (
        context.line_after
        and not _leaves_brackets(statement, context)
        and fewest_errors(statement, context) != NO_ERRORS
    ):
        # The rest of the line may belong at the end of a later one.
        if not suggestion.final and len(rows) <= MOST_LINES:
            return suggestion.with_text(statement)
        if fewest_errors(text, context) == NO_ERRORS:
            return suggestion
    return suggestion.cut(ends[last])


def _last_row_of_block(
    rows: list[str], ends: list[int], first: int, last: int | None, suggestion: Suggestion, context: FilterContext
) -> int | None:
    """Goes on from the first statement's `last` row. A definition ends it, and at the margin so does a blank line."""
    level = depth(rows[first])
    if any(depth(row) > level or row.strip() == "{" for row in context.lines_below[:1]):
        return last  # the text below belongs to the first statement
    while last is not None and not DEFINITION.match(rows[first]):
        following = next((at for at in range(last + 1, len(rows)) if rows[at].strip()), None)
        if following is None:
            return last if suggestion.final or len(rows) > MOST_LINES else None
        row = rows[following]
        if depth(row) != level or context.closes(row) or DEFINITION.match(row) or (following > last + 1 and not level):
            break
        further = _last_row(rows, ends, following, context)
        if further is None and (suggestion.truncated or len(rows) > MOST_LINES):
            break
        first, last = following, further
    return last


def _leaves_brackets(text: str, context: FilterContext) -> bool:
    """It closes a bracket that the cursor is in, and leaves none of this line's open."""
    cursor, scan = len(context.before), context.scan(text)
    closes_one = any(opener < cursor <= offset for offset, opener in scan.closes)
    return closes_one and all(offset < cursor - len(context.line_before) for _, offset in scan.unclosed)


def _last_prose_row(rows: list[str], first: int, context: FilterContext) -> int | None:
    in_code_block = sum(bool(FENCE.match(line)) for line in context.before.split("\n")[:-1]) % 2
    if in_code_block or not FENCE.match(rows[first]):
        return first
    return next((at for at in range(first + 1, len(rows)) if FENCE.match(rows[at])), None)


def _last_row(rows: list[str], ends: list[int], first: int, context: FilterContext) -> int | None:
    """The row at which the statement or block ends, or None if it may go on."""
    written = "\n".join(rows)[len(context.line_before) :]
    line_start = len(context.before) - len(context.line_before)
    opener = _empty_block(rows, first, context)
    inside = depth(rows[first]) + (opener is None)  # the least depth of a row that still belongs
    is_bare = not context.line_after and bool(BARE_HEADER.fullmatch(context.code_of(rows[first])))
    has_body = any(depth(line) >= inside or (is_bare and line.strip() == "{") for line in context.lines_below[:1])
    if opener is None and (is_bare or context.opens(rows[first])) and has_body:
        return first  # its body is there already

    def is_open(at: int, since: int) -> bool:
        scan = context.scan(written[: ends[at]] + "\n")
        in_own_literal = scan.region != "code" and scan.region_start >= line_start
        return in_own_literal or any(offset >= since for _, offset in scan.unclosed)

    last = first
    for at in range(first, len(rows)):
        row = rows[at]
        if not row.strip():
            continue
        in_block = depth(row) >= inside and (at > first or opener is not None)
        if at > first and not in_block:
            divides = context.closes(row) and depth(row) >= min(
                depth(rows[first] if opener is None else opener), inside - 1
            )
            in_literal = context.scan(written[: ends[at - 1]] + "\n").region != "code"
            is_label = is_open(last, len(context.before)) and re.match(r"\s*(?:#|case\b|\w+:)", row)
            if not (divides or in_literal or is_label or row.strip() == "{"):
                return last
        last = at
        goes_on = context.opens(row) or UNFINISHED.search(context.code_of(row)) or is_open(at, len(context.before))
        if at == first and not context.line_after:
            goes_on = goes_on or is_bare or is_open(at, line_start)
        if not in_block and not goes_on and at < len(rows) - 1:
            return at
    return None


def _empty_block(rows: list[str], first: int, context: FilterContext) -> str | None:
    """The line that opens the still empty block in which the answer starts."""
    typed = context.line_before.strip()
    opener = context.line_before if typed else context.line_above
    if (typed and not first) or context.region != "code" or not context.opens(opener):
        return None
    has_body = context.lines_below and depth(context.lines_below[0]) >= depth(rows[first]) and not context.line_after
    return None if has_body or not depth(rows[first]) else opener
