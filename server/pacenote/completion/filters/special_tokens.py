"""Cuts at a model's control marker, unless the code is about that marker."""

import re
from bisect import bisect_left

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import literals
from pacenote.inert import JOINER
from pacenote.models.formats import SPECIAL_TOKEN, format_named

STRIKETHROUGH = re.compile(r"<s[\s>]")  # without it, `</s>` is the end marker of Llama and Mistral models


def special_tokens(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    own = "|".join(map(re.escape, format_named(context.format).markers))
    if not STRIKETHROUGH.search(context.before + suggestion.text):
        own += "|</s>"
    markers = list(re.finditer(f"{SPECIAL_TOKEN.pattern}|{own}", suggestion.text))
    strings = _strings(suggestion.text, context) if markers else []
    for marker in markers:
        if not _is_content(marker, strings, context):
            suggestion = suggestion.cut(marker.start())
            break
    # The prompt defuses markers with a joiner, and a model that copies one copies that too.
    return suggestion.with_text(suggestion.text.replace(JOINER, ""))


def _is_content(marker: re.Match[str], strings: list[tuple[int, int]], context: FilterContext) -> bool:
    if context.language.kind != "code":
        return context.mentions(marker[0]) and marker.string[marker.end() :].strip() != ""
    # Only the last string to start before the marker can hold it.
    at = bisect_left(strings, (marker.start(), 0))
    end = strings[at - 1][1] if at else 0
    return marker.start() < end and (end <= len(marker.string) or context.mentions(marker[0]))


def _strings(text: str, context: FilterContext) -> list[tuple[int, int]]:
    """Their spans, counted from the cursor."""
    cursor, found = len(context.before), literals(context.before + text + context.line_after, context.language)
    return [(start - cursor, end - cursor) for kind, start, end in found if kind == "string"]
