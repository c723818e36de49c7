"""Drops a reasoning model's thoughts."""

import re

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion

TAG = r"((?:\w+:)?(?:think|thinking|thought|reasoning))"
OPENING = re.compile(rf"\s*(<{TAG}>|\[THINK\])")
# Some chat templates write the opening tag themselves.
LONE_CLOSING = re.compile(rf"</{TAG}>[ \t]*(?:\n|$)")


def think_blocks(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text = suggestion.text
    if opening := OPENING.match(text):
        tag = opening[1]
        if not context.chat and (context.mentions(tag[1:]) or context.region != "code"):
            return suggestion
        _, closed, answer = text.partition(f"{tag[0]}/{tag[1:]}")
        return suggestion.with_text(answer.lstrip("\n") if closed else "")
    closing = LONE_CLOSING.search(text) if context.chat else None
    if closing and f"<{closing[1]}>" not in context.before + text:
        return suggestion.with_text(text[closing.end() :].lstrip("\n"))
    return suggestion
