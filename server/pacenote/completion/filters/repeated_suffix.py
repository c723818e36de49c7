"""Cuts where the answer runs on into the lines that already follow the cursor."""

import re
from itertools import takewhile

from pacenote.completion.filters.closers import fewest_errors
from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion


def repeated_suffix(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text, below = suggestion.text, context.lines_below
    found = [
        line for line in re.finditer(r"^.*\S", text, re.MULTILINE) if line.start() or not context.line_before.strip()
    ]
    lines = [line[0] if line.start() else context.line_before + line[0] for line in found]
    if lines and below and not suggestion.final and "\n" not in text and below[0].startswith(lines[0]):
        return suggestion.with_text("")  # until it differs
    for at, line in enumerate(found):
        pairs = zip(lines[at:], below, strict=False)
        run = list(takewhile(lambda pair: pair[0].strip() == pair[1].strip(), pairs))
        if not run:
            continue
        rest = lines[at + len(run) :]
        ends = not rest or (len(rest) == 1 and "".join(below[len(run) : len(run) + 1]).startswith(rest[0]))
        # Closers and rows of numbers look alike by nature; words at the same indentation do not.
        telling = sum(ours == theirs and _says_something(ours, context) for ours, theirs in run)
        if all(context.closes(ours) for ours, _ in run) or not (
            ends or telling > 1 or (telling and len(run) == len(below))
        ):
            continue
        if telling < 2 and ends and not suggestion.final:
            return suggestion.with_text(text[: line.start()])
        shorter = text[: line.start()].rstrip()
        if _is_better_without(shorter, text, telling, context):
            return suggestion.cut(len(shorter))
    return suggestion


def _is_better_without(shorter: str, whole: str, telling: int, context: FilterContext) -> bool:
    without, with_it = fewest_errors(shorter, context), context.errors(whole)
    return without <= with_it if telling else without < with_it


def _says_something(line: str, context: FilterContext) -> bool:
    return not context.closes(line) and bool(re.search(r"[^\W\d]", line))
