"""Markdown fences around an answer go; fences that are part of the text stay."""

import re

from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import lines_in_literals

FENCE = re.compile(r"^([ \t]*)(`{3,}+|~{3,}+)[ \t]*+([\w+#.-]*+)[^\n`]*$", re.MULTILINE)
RUN_IN = re.compile(r"[A-Z][\w ,'’]*: *(?=```\w*\n)")  # an introduction on the fence's own line
INLINE = re.compile(r"\s*(`+)([^`\n]+)\1\s*")


def fences(suggestion: Suggestion, site: Site) -> Suggestion:
    if site.chat and site.language.grammar and site.region == "code" and (lead := RUN_IN.match(suggestion.text)):
        suggestion = suggestion.saying(suggestion.text[lead.end() :])
    text = suggestion.text
    inline = INLINE.fullmatch(text)
    if inline and site.chat and _cannot_be_content(inline[1], site):
        return suggestion.saying(inline[2])
    quoted = lines_in_literals(site.before, text, site.language)
    for fence in FENCE.finditer(text):
        leads = not text[: fence.start()].strip()
        if site.language.kind == "prose":
            return _unwrap(suggestion, fence, last=True) if site.chat and _wraps_prose(fence, site) else suggestion
        in_literal = fence.start() in quoted if fence.start() else site.region != "code"
        if in_literal and not (leads and site.chat and _is_ours(fence, site)):
            continue
        introduces = site.chat and (fence[3] or text[fence.end() :].count(fence[2]) % 2 or leads)
        if introduces or (leads and fence[3] and not site.line_before.strip()):
            return _unwrap(suggestion, fence, last=False)
        return suggestion.cut(fence.start())
    return suggestion


def _cannot_be_content(ticks: str, site: Site) -> bool:
    if len(ticks) >= 3:
        return True
    has_backtick_strings = any("`" in pattern for pattern in site.language.strings)
    is_strict = bool(site.language.grammar) or site.language.name in ("css", "json", "toml", "zig", "elixir")
    return is_strict and not has_backtick_strings and site.region == "code"


def _is_ours(fence: re.Match[str], site: Site) -> bool:
    """Inside a string or comment, a fence is an example, unless it starts in mid-line or holds the whole answer."""
    return bool(site.line_before.strip()) or (not fence[1] and site.line_before != "")


def _wraps_prose(fence: re.Match[str], site: Site) -> bool:
    in_code_block = len(FENCE.findall(site.before)) % 2 == 1
    if not fence.string[fence.end() :].strip():
        return False
    if fence[3].lower() in ("markdown", "md", site.language.name):
        return True
    return not fence.string[: fence.start()].strip() and (in_code_block or bool(site.line_before.strip()))


def _unwrap(suggestion: Suggestion, opening: re.Match[str], *, last: bool) -> Suggestion:
    inside = suggestion.saying(suggestion.text[opening.end() + 1 :])
    closing = rf"(?:^[ \t]*|(?<=[^\n`~\"'])){opening[2]}+[ \t]*$"
    ends = [end.start() for end in re.finditer(closing, inside.text, re.MULTILINE)]
    if not ends or (last and not suggestion.final):
        return inside if not last or suggestion.final else inside.saying("")
    return inside.cut(len(inside.text[: ends[-1 if last else 0]].removesuffix("\n")))
