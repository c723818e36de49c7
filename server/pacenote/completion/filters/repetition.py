"""Cuts a loop to one round. Code repeats itself too, so only long runs count, and longer ones still for data."""

import re

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion

LONGEST_CYCLE = 12  # lines
CODE_REPEATS, DATA_REPEATS = 5, 24
CODE_RUN, DATA_RUN = 80, 250  # characters within one line
LINE_LOOP = re.compile(r"(.{1,60}?)\1{5,}")


def repetition(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text = suggestion.text
    for loop in LINE_LOOP.finditer(text):
        never_left = loop[1].startswith(text[loop.end() :].rstrip("\n"))
        limit = CODE_RUN if _has_words(loop[1]) or suggestion.truncated else DATA_RUN
        if len(loop[0]) > limit and (never_left or len(loop[0]) > 4 * limit):
            return suggestion.cut(len(text[: loop.end(1)].rstrip()))
    return _without_line_cycles(suggestion, context)


def _without_line_cycles(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    found = list(re.finditer(r"^.*\S.*$", suggestion.text, re.MULTILINE))
    lines = [line[0].strip() for line in found]
    if found and not found[0].start():
        lines[0] = (context.line_before + found[0][0]).strip()
    closes = [context.closes(line) for line in lines]
    for start in range(len(lines)):
        for period in range(1, min(LONGEST_CYCLE, len(lines) - start - 1) + 1):
            end = start + period
            cycle = lines[start:end]
            if not _repeats(lines, end, period) or all(closes[start:end]):
                continue
            while end < len(lines) and _repeats(lines, end, period):
                end += 1
            once = found[start + period - 1].end()
            enough = (CODE_REPEATS if period == 1 else 3) if _has_words("".join(cycle)) else DATA_REPEATS
            repeats = (end - start) // period
            if repeats >= enough or (repeats >= 2 and end == len(lines) and suggestion.truncated):
                return suggestion.cut(once)
            if end == len(lines) and not suggestion.final:
                return suggestion.with_text(suggestion.text[: once + 1])
    return suggestion


def _repeats(lines: list[str], at: int, period: int) -> bool:
    """The last line may have been cut off."""
    return lines[at] == lines[at - period] or (at == len(lines) - 1 and lines[at - period].startswith(lines[at]))


def _has_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]{2}", re.sub(r"\b(?:0x\w+|None|null|nil|[Tt]rue|[Ff]alse)\b", "", text)))
