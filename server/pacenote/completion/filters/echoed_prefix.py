"""Drops a repeat of the text before the cursor, with which chat models often start."""

import re

from pacenote.completion.filters.closers import fewest_errors
from pacenote.completion.filters.context import FilterContext
from pacenote.completion.filters.words import UNSPACED, WORD_CHARACTER
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import depth

MOST_LINES = 60


def echoed_prefix(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text = suggestion.text
    echo = _echoed_lines(text, context) or _echoed_words(text, context)
    if not echo:
        return suggestion
    rest = text[echo:]
    if context.line_before[-1:].isspace() and context.line_before.strip():
        rest = rest.lstrip(" ")
    return suggestion.with_text(rest)


def _echoed_lines(text: str, context: FilterContext) -> int:
    """The length of an echo that starts at the start of this line or of one above, however it is indented."""
    lines = [line for line in context.before.split("\n")[:-1] if line.strip()][-MOST_LINES:]
    typed, first_line = context.line_before.strip(), text.strip().partition("\n")[0].strip()
    for start in (at for at, line in enumerate(lines) if line.strip() == first_line):
        above = lines[start:]
        pattern = "".join(rf"\s*{re.escape(line.strip())}[ \t]*(?:\n|$)" for line in above)
        found = re.match(pattern + (rf"\s*{re.escape(typed)}" if typed else ""), text)
        # One line may well be written twice; the header of the block that the cursor is in may not.
        is_header = depth(above[0]) < depth(context.line_before) or not context.code_of(above[0])
        if found and not typed and _nests(above[-1], text[found.end() :], context):
            continue
        if found and (typed or is_header or (context.chat and len(above) > 1)) and not all(map(context.closes, above)):
            return found.end()
    return 0


def _nests(header: str, rest: str, context: FilterContext) -> bool:
    """Whether a second `header` opens a block inside the first: an echo's body would stand at the cursor's depth."""
    body = next((line for line in rest.split("\n") if line.strip()), "")
    return not context.chat and context.opens(header) and depth(header) < depth(context.line_before) < depth(body)


def _echoed_words(text: str, context: FilterContext) -> int:
    """The length of an echo of this line's end, from the start of one of its tokens."""
    line, spoken = context.line_before.rstrip(), text.lstrip()
    for token in re.finditer(rf"{WORD_CHARACTER}+|\S", line[-200:]):
        tail = line[-200:][token.start() :]
        if not spoken.startswith(tail):
            continue
        length = len(text) - len(spoken) + len(tail)
        if line != context.line_before and re.match(WORD_CHARACTER * 2, text[length - 1 : length + 1]):
            continue  # a finished word only starts the same as this one
        kept, dropped = fewest_errors(text, context), fewest_errors(text[length:], context)
        if (dropped <= kept and _is_likely_an_echo(tail, context)) or (
            dropped < kept and (context.chat or tail == line.strip()) and not context.closes(tail)
        ):
            return length
    return 0


def _is_likely_an_echo(tail: str, context: FilterContext) -> bool:
    is_whole_line = tail == context.line_before.strip()
    if re.search(UNSPACED, tail):
        # Words are made by doubling one character, and verbs by doubling two.
        return len(set(re.findall(r"\w", tail))) >= (
            2 if context.chat or (is_whole_line and context.region == "comment") else 4
        )
    if context.chat:
        return bool(re.search(r"[^\W\d]", tail))
    fewest_words = 2 if context.language.kind == "code" else 3
    return is_whole_line and len(re.findall(r"\w+", tail)) >= fewest_words
