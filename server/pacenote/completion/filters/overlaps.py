"""Finds where an answer ends as the rest of the line starts. This is part of the `closers` filter."""

import re
from collections.abc import Iterator

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.filters.words import UNSPACED, WORD_CHARACTER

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


def overlaps(text: str, context: FilterContext) -> Iterator[tuple[str, str]]:
    """The text without each overlap, and that overlap: longest first, at the edges of tokens."""
    text, rest = text.rstrip("\n"), context.line_after
    yield from _overlaps(text, rest)
    if re.match(r"\s+[^\w\s]", rest):  # `{{ ‸ }}`, answered with `name}}`
        yield from _overlaps(text, rest.lstrip())


def _overlaps(text: str, rest: str) -> Iterator[tuple[str, str]]:
    for length in range(min(len(rest), len(text)), 0, -1):
        if text.endswith(rest[:length]) and rest[:length].strip():
            shorter = text[:-length]
            joints = rest[length - 1 : length + 1], shorter[-1:] + rest[0] if length < len(rest) else ""
            if not any(re.fullmatch(WORD_CHARACTER * 2, joint) and "_" not in joint for joint in joints):
                yield shorter, rest[:length]


def is_a_repeat(shorter: str, overlap: str, context: FilterContext) -> bool:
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
