"""Sentences that a model says about its answer."""

import re
from itertools import islice

from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import WITHOUT_BARE_TEXT

MOST_LINES = 100  # more than an echo and a suggestion together; each line may cost a parse
MOST_INTRODUCTIONS = 5
INTRODUCTION = re.compile(
    r"\s*(?:(?:sure|certainly|of course|okay|ok|absolutely)[,!.][^\n]*+|here (?:you go|it is)[:!.]"
    r"|(?:here(?:['’]s| is| are)|below is) (?:the|a|an|your)"
    r"\b(?>[^\n]*?\b(?:code|completion|completed|continuation|missing|text|line)\b)[^\n]*:)[ \t]*\n+",
    re.IGNORECASE,
)
SENTENCE = re.compile(r"(?:\*\*)?[A-Z][a-z'’]*[,:!]?(?:\*\*)?(?: [\w'’`(),.*/-]+){2} .*[.:!?](?:\*\*)?")
HEADING = re.compile(r"(?:\*\*|#{2,} )?(?:Explanation|Note|Output|Usage|Example(?: usage)?):(?:\*\*)?(?: .*)?")
WORDS = re.compile(r"(?:\b[a-zA-Z'’]{1,30},? ){2}[a-z]+\b")


def chatter(suggestion: Suggestion, site: Site) -> Suggestion:
    return _without_chatter(suggestion, site, MOST_INTRODUCTIONS)


def _without_chatter(suggestion: Suggestion, site: Site, introductions: int) -> Suggestion:
    if site.chat and (introduction := INTRODUCTION.match(suggestion.text)):
        suggestion = suggestion.saying(suggestion.text[introduction.end() :])
    if site.language.kind == "prose":
        return suggestion
    text = suggestion.text
    for line in islice(re.finditer(r"^\S.*", text, re.MULTILINE), MOST_LINES):
        if _is_remark(line, site):
            leads = not text[: line.start()].strip() and text[line.end() :].strip()
            if site.chat and leads and line[0].endswith(":") and introductions:
                return _without_chatter(suggestion.saying(text[line.end() :].lstrip("\n")), site, introductions - 1)
            return suggestion.cut(line.start())
    return suggestion


def _is_remark(line: re.Match[str], site: Site) -> bool:
    earlier = line.string[: line.start()]
    if not (HEADING.fullmatch(line[0]) or (SENTENCE.fullmatch(line[0].rstrip()) and WORDS.search(line[0]))):
        return False
    if site.scan(earlier).region != "code":
        return False
    stands_apart = bool(earlier.strip()) and earlier.endswith("\n\n")
    if not site.language.grammar:
        return site.chat and (stands_apart or site.language.name in WITHOUT_BARE_TEXT)
    if not earlier and not site.chat:
        return False
    # Ruby and Bash parse most sentences, but no one writes them there. JSX does hold sentences, and parses with them.
    return (
        stands_apart
        or site.language.name in ("ruby", "bash")
        or site.misfit(earlier + line[0]) > site.misfit(earlier + "x")
    )
