"""Unwraps a Markdown fence around the answer. A fence that is part of the text stays."""

import re

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import lines_in_literals

FENCE = re.compile(r"^([ \t]*)(`{3,}+|~{3,}+)[ \t]*+([\w+#.-]*+)[^\n`]*$", re.MULTILINE)
RUN_IN = re.compile(r"[A-Z][\w ,'’]*: *(?=```\w*\n)")  # an introduction on the fence's own line
INLINE = re.compile(r"\s*(`+)([^`\n]+)\1\s*")


def fences(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    lead = RUN_IN.match(suggestion.text)
    if lead and context.chat and context.language.grammar and context.region == "code":
        suggestion = suggestion.with_text(suggestion.text[lead.end() :])
    text = suggestion.text
    inline = INLINE.fullmatch(text)
    if inline and context.chat and _cannot_be_content(inline[1], context):
        return suggestion.with_text(inline[2])
    quoted = lines_in_literals(context.before, text, context.language)
    for fence in FENCE.finditer(text):
        leads = not text[: fence.start()].strip()
        if context.language.kind == "prose":
            is_wrapped = context.chat and _wraps_prose(fence, context)
            return _unwrap(suggestion, fence, last=True) if is_wrapped else suggestion
        in_literal = fence.start() in quoted if fence.start() else context.region != "code"
        if in_literal and not (leads and context.chat and _is_ours(fence, context)):
            continue
        introduces = context.chat and (fence[3] or text[fence.end() :].count(fence[2]) % 2 or leads)
        if introduces or (leads and fence[3] and not context.line_before.strip()):
            return _unwrap(suggestion, fence, last=False)
        return suggestion.cut(fence.start())
    return suggestion


def _cannot_be_content(ticks: str, context: FilterContext) -> bool:
    if len(ticks) >= 3:
        return True
    has_backtick_strings = any("`" in pattern for pattern in context.language.strings)
    is_strict = bool(context.language.grammar) or context.language.name in ("css", "json", "toml", "zig", "elixir")
    return is_strict and not has_backtick_strings and context.region == "code"


def _is_ours(fence: re.Match[str], context: FilterContext) -> bool:
    """Inside a string or comment, a fence is an example, unless it starts in mid-line or holds the whole answer."""
    return bool(context.line_before.strip()) or (not fence[1] and context.line_before != "")


def _wraps_prose(fence: re.Match[str], context: FilterContext) -> bool:
    in_code_block = len(FENCE.findall(context.before)) % 2 == 1
    if not fence.string[fence.end() :].strip():
        return False
    if fence[3].lower() in ("markdown", "md", context.language.name):
        return True
    return not fence.string[: fence.start()].strip() and (in_code_block or bool(context.line_before.strip()))


def _unwrap(suggestion: Suggestion, opening: re.Match[str], *, last: bool) -> Suggestion:
    inside = suggestion.with_text(suggestion.text[opening.end() + 1 :])
    closing = rf"(?:^[ \t]*|(?<=[^\n`~\"'])){opening[2]}+[ \t]*$"
    ends = [end.start() for end in re.finditer(closing, inside.text, re.MULTILINE)]
    if not ends or (last and not suggestion.final):
        return inside if not last or suggestion.final else inside.with_text("")
    return inside.cut(len(inside.text[: ends[-1 if last else 0]].removesuffix("\n")))
