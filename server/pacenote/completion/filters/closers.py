"""Keeps a bracket, quote, `end` or tag from being closed twice."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from pacenote.completion.filters.context import NO_ERRORS, ErrorCounts, FilterContext
from pacenote.completion.filters.words import UNSPACED, WORD_CHARACTER
from pacenote.completion.suggestion import Suggestion, is_subsequence
from pacenote.context.lexer import depth, literals

MOST_CUTS = 4
MOST_OVERLAPS = 12  # each costs a parse
STOPS, SENTENCE_ENDS = tuple(";,，；、。"), tuple(".!?:！？：")
SEPARATORS = re.compile(r"([/|%*_$@~:])\1*")
# Each closer, and what it closes, with NAME for the closer's group.
WORD_PAIRS = {
    r"</([\w:.-]+)>": r"<NAME\b(?![^<>]*/>)",
    r"\\end\{([\w*]+)\}": r"\\begin\{NAME\}",
    r"''()": r"``",
    r"\\right\b()": r"\\left\b",
    r"\\r(angle|floor|ceil|[vV]ert|brace)\b": r"\\lNAME\b",
    r"\{%-? ?end(\w+)": r"\{%-? ?NAME\b",
    r"\{\{-? ?end\b()": r"\{\{-? ?(?:if|range|with|define|block)\b",
    r"\{\{?/(\w+)": r"\{#NAME\b",
    r"\b(?i:end)\b()": r"\b(?i:fn|fun|do|function|begin|case|if)\b(?!:)",
    r"\bfi\b()": r"\bif\b",
    r"\bdone\b()": r"\bdo\b",
    r"\besac\b()": r"\bcase\b",
}
Insertion = tuple[str, int]  # the text, and how many characters after the cursor it replaces


def closers(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text, replaces = _best_edit(suggestion.text, context)
    return replace(suggestion, text=text, replaces=replaces).simplified(context.after)


def fewest_errors(text: str, context: FilterContext) -> ErrorCounts:
    """The errors that `text` would leave after this filter."""
    return context.errors(*_best_edit(text, context))


def _best_edit(text: str, context: FilterContext) -> Insertion:
    text = _without_sure_repeat(text, context)
    if _harm(text, 0, context) == (NO_ERRORS, 0):
        return text, 0
    return min([(text, 0), *_alternatives(text, context)], key=lambda edit: _harm(edit[0], edit[1], context))


def _harm(text: str, replaces: int, context: FilterContext) -> tuple[ErrorCounts, int]:
    """A parser is content with a closer that is doubled inside a string or comment."""
    return context.errors(text, replaces), context.enclosure.unpaired(text, replaces)


def _without_sure_repeat(text: str, context: FilterContext) -> str:
    """Repeats that a parser accepts: `;;`, the line's remaining words, a block closed twice in an unfinished file."""
    for shorter, overlap in islice(_overlaps(text, context), MOST_OVERLAPS):
        if _is_a_repeat(shorter, overlap, context) and _harm(shorter, 0, context) <= _harm(text, 0, context):
            return shorter
    *earlier, last = (context.line_before + text).rstrip().split("\n")
    if context.lines_below[:1] == [last] and context.closes(last) and not context.line_after and earlier:
        above = next((line for line in reversed(earlier) if line.strip()), "")
        opened_here = any(context.opens(line) and depth(line) <= depth(last) for line in earlier[1:])
        if depth(above) > depth(last) and not opened_here:
            return text.rstrip()[: -len(last)].rstrip()
    return text


def _alternatives(text: str, context: FilterContext) -> Iterator[Insertion]:
    """Best first, for when several fit equally."""
    rest = context.line_after
    yield from ((shorter, 0) for shorter, _ in islice(_overlaps(text, context), MOST_OVERLAPS))
    only_closers = not re.search(r"[^\W_]", rest)
    if rest and (is_subsequence(rest.replace(" ", ""), text) if only_closers else rest.strip() in text):
        yield text.rstrip(), len(rest)
    if only_closers:
        lengths = range(min(len(rest) - 1, MOST_OVERLAPS), 0, -1)
        yield from ((text.rstrip(), length) for length in lengths if is_subsequence(rest[:length], text))
    for cut in sorted(set(_outer_closers(text, context)), reverse=True)[:MOST_CUTS]:
        yield text[:cut] if rest[:1].strip() else text[:cut].rstrip(), 0


def _outer_closers(text: str, context: FilterContext) -> Iterator[int]:
    """Where the text closes something that it did not open."""
    cursor = len(context.before)
    closes = [(offset - cursor, opener) for offset, opener in context.scan(text).closes if opener < cursor <= offset]
    yield from (at for at, opener in closes[-MOST_CUTS:] if opener >= 0 or _is_an_error(text, at, context))
    yield from context.enclosure.closed_by(text)
    for kind, start, end in literals(context.before + text, context.language):
        if kind == "string" and start < cursor < end:
            yield len(text[: end - cursor].rstrip(text[end - cursor - 1]))
    for line in reversed(list(re.finditer(r"^[ \t]*(\S.*)", text, re.MULTILINE))):
        is_mid_line = not line.start() and context.line_before.strip()
        if is_mid_line or not context.closes(line[0]) or not line[1][0].isalpha():
            break
        yield line.start(1)


def _is_an_error(text: str, stray: int, context: FilterContext) -> bool:
    """A bracket that closes nothing may be text, as in JSX, or syntax, as in a shell's `case`."""
    if context.language.grammar:
        return context.errors(text[:stray] + " " + text[stray + 1 :])[1] < context.errors(text)[1]
    return not context.language.bare_text or text[stray] == "<"


def _overlaps(text: str, context: FilterContext) -> Iterator[tuple[str, str]]:
    """Splits the text wherever it ends as the rest of the line starts: longest first, at the edges of tokens."""
    text, rest = text.rstrip("\n"), context.line_after
    yield from _overlaps_with(text, rest)
    if re.match(r"\s+[^\w\s]", rest):  # `{{ ‸ }}`, answered with `name}}`
        yield from _overlaps_with(text, rest.lstrip())


def _overlaps_with(text: str, rest: str) -> Iterator[tuple[str, str]]:
    for length in range(min(len(rest), len(text)), 0, -1):
        if text.endswith(rest[:length]) and rest[:length].strip():
            shorter = text[:-length]
            joints = rest[length - 1 : length + 1], shorter[-1:] + rest[0] if length < len(rest) else ""
            if not any(re.fullmatch(WORD_CHARACTER * 2, joint) and "_" not in joint for joint in joints):
                yield shorter, rest[:length]


def _is_a_repeat(shorter: str, overlap: str, context: FilterContext) -> bool:
    """Whether no one would write it twice, though it might parse."""
    repeated, whole = overlap.strip(), overlap.strip() == context.line_after.strip()
    for closer, opener in WORD_PAIRS.items():
        if found := re.match(closer, repeated):
            opener = opener.replace("NAME", re.escape(found[1]))
            own = shorter + overlap
            return all(
                sum(each[1] == found[1] for each in re.finditer(closer, part)) > len(re.findall(opener, part))
                for part in (own, context.line_before + own + context.line_after)
            )
    if repeated.startswith(">>") and "<<" in context.line_before and not context.language.grammar:
        return shorter.count("<") <= shorter.count(">")  # Erlang's binary; elsewhere `<<` is taken for an operator
    if re.search(r"(?<!\\)(?:\\\\)*\\$", shorter):
        return False
    length = len(repeated) + 2 * len(re.findall(UNSPACED, repeated))  # such a character is about a syllable
    has_words = length >= (3 if whole else 8) and re.search(r"[^\W\d]", repeated)
    in_text = context.language.kind != "code" or context.region == "comment"
    ends_sentence = in_text and repeated.endswith(SENTENCE_ENDS) and not shorter.endswith(repeated[-1])
    doubles_stop = repeated.endswith(STOPS) or ends_sentence or (whole and context.language.kind == "prose")
    return bool(has_words or doubles_stop or _doubles_separator(shorter, repeated, context))


def _doubles_separator(shorter: str, repeated: str, context: FilterContext) -> bool:
    """The cursor stands between two alike, as in `/^‸/`, `|‸|` and `%‸%`."""
    found, waiting = SEPARATORS.match(repeated), SEPARATORS.match(context.line_after.lstrip())
    return bool(found and waiting and found[0] == waiting[0] and found[0] in context.line_before and shorter.strip())
