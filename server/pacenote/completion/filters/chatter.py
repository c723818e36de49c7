"""Drops the sentences that a model says about its answer."""

import re
from itertools import islice

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.filters.words import UNSPACED
from pacenote.completion.suggestion import Suggestion

MOST_LINES = 100  # more than an echo and a suggestion together; each line may cost a parse
MOST_INTRODUCTIONS = 5
INTRODUCTION = re.compile(
    r"\s*(?:(?:sure|certainly|of course|okay|ok|absolutely)[,!.][^\n]*+|here (?:you go|it is)[:!.]"
    r"|(?:here(?:['’]s| is| are)|below is) (?:the|a|an|your)"
    r"\b(?>[^\n]*?\b(?:code|completion|completed|continuation|missing|text|line)\b)[^\n]*:"
    r"|(?=[^\n]{0,12}(?:以下|下面|如下|这是|這是|こちら|次の|다음|아래))"
    r"(?>[^\n]{0,40}?(?:补全|補全|補完|续写|続き|插入|挿入|완성|代码|代碼|コード|코드))[^\n]{0,30}[:：。])[ \t]*\n+",
    re.IGNORECASE,
)
SENTENCE = re.compile(r"(?:\*\*)?[A-Z][^\WA-Z\d_]*(?:['’]\w*)?[,:!]?(?:\*\*)?(?: [\w'’`(),.*/-]+){2} .*[.:!?](?:\*\*)?")
# In another alphabet, or with no spaces, fewer words tell: code is seldom written so.
NOT_LATIN = r"[^\W\x00-\u024f]"
FOREIGN_SENTENCE = re.compile(
    rf"""(?:\*\*)?(?:(?=.{{0,20}}{UNSPACED}{{2}})(?:[A-Z`]|{UNSPACED})[^="']*[。！？：:]"""
    rf"""|{NOT_LATIN}+,? [^="']*{NOT_LATIN}[.:!])(?:\*\*)?"""
)
HEADING = re.compile(r"(?:\*\*|#{2,} )?(?:Explanation|Note|Output|Usage|Example(?: usage)?):(?:\*\*)?(?: .*)?")
WORDS = re.compile(r"(?:\b(?:[^\W\d_]|['’]){1,30},? ){2}[^\WA-Z\d_]+\b")


def chatter(suggestion: Suggestion, context: FilterContext, introductions: int = MOST_INTRODUCTIONS) -> Suggestion:
    if context.chat and (introduction := INTRODUCTION.match(suggestion.text)):
        suggestion = suggestion.with_text(suggestion.text[introduction.end() :])
    if context.language.kind == "prose":
        return suggestion
    text = suggestion.text
    for line in islice(re.finditer(r"^\S.*", text, re.MULTILINE), MOST_LINES):
        if _is_remark(line, context):
            leads = not text[: line.start()].strip() and text[line.end() :].strip()
            if context.chat and leads and line[0].rstrip("* ").endswith((":", "：")) and introductions:
                return chatter(suggestion.with_text(text[line.end() :].lstrip("\n")), context, introductions - 1)
            return suggestion.cut(line.start())
    return suggestion


def _is_remark(line: re.Match[str], context: FilterContext) -> bool:
    earlier = line.string[: line.start()]
    text = line[0].rstrip()
    is_sentence = FOREIGN_SENTENCE.fullmatch(text) or (SENTENCE.fullmatch(text) and WORDS.search(text))
    if not (is_sentence or HEADING.fullmatch(text)):
        return False
    if context.scan(earlier).region != "code":
        return False
    stands_apart = bool(earlier.strip()) and earlier.endswith("\n\n")
    if not context.language.grammar:
        return context.chat and (stands_apart or not context.language.bare_text)
    if not earlier and not context.chat:
        return False
    # Ruby and Bash parse most sentences, but no one writes them there. JSX does hold sentences, and parses with them.
    is_echoed = not earlier and re.search(r"\becho\b", context.line_before)
    if stands_apart or (context.language.name in ("ruby", "bash") and not is_echoed):
        return True
    return context.errors(earlier + line[0]) > context.errors(earlier + "x")
