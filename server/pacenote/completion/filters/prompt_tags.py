"""Drops the prompt's own tags from a chat model's answer, and tags that it wraps the answer in."""

import re
from itertools import islice

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion

CURSOR = re.compile(r"</?CURSOR ?/?>|(?<!\w)</?cursor ?/?>|<FILL_(?:ME|HERE)>|\{\{FILL_HERE\}\}")
WRAPPER = re.compile(r"""<(file) path="[^"\n]*" language="[^"\n]*">|(?<!\w)<(COMPLETION|completion)>""")
# These could as well be the file's own, so they count only around the whole answer.
PLAIN_WRAPPER = re.compile(
    r"""\s*<(answer|code|file|insert|insertion|output|response|result|suggestion)(?: path="[^"\n]*")?>(?=\n|.*</\1>)""",
    re.IGNORECASE,
)
END = re.compile(r"""\n?(?:</(file|related|COMPLETION|completion)>|<(related) path=")""")
MOST_TAGS = 40  # each costs a scan of the file
WITH_HTML = ("javascript", "tsx", "php", "markdown", "text")


def prompt_tags(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    if not context.chat:
        return suggestion
    if surplus := next(islice(re.finditer(f"{CURSOR.pattern}|{END.pattern}", suggestion.text), MOST_TAGS, None), None):
        suggestion = suggestion.cut(surplus.start())
    suggestion = _unwrapped(suggestion, context)
    for end in END.finditer(suggestion.text):
        name = end[1] or end[2]
        if not (_is_quoted(end, context) or re.search(rf"<{name}\b", context.before + suggestion.text[: end.start()])):
            suggestion = suggestion.cut(end.start())
            break
    return suggestion.with_text(CURSOR.sub(lambda tag: tag[0] if _is_content(tag, context) else "", suggestion.text))


def _unwrapped(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    text = suggestion.text
    tag = WRAPPER.search(text) or _plain_wrapper(text, context)
    name = tag and tag[tag.lastindex or 0]
    if not tag or context.mentions(f"<{name}") or _is_quoted(tag, context):
        return suggestion
    inside, closed, _ = text[tag.end() :].removeprefix("\n").partition(f"</{name}>")
    suggestion = suggestion.with_text(inside.removesuffix("\n"))
    return suggestion.cut(len(suggestion.text)) if closed else suggestion


def _plain_wrapper(text: str, context: FilterContext) -> re.Match[str] | None:
    tag = PLAIN_WRAPPER.match(text)
    if not tag or context.language.kind == "markup" or context.region != "code":
        return None
    may_be_an_element = tag[1] in ("code", "output") or tag[1].istitle()
    return None if may_be_an_element and context.language.name in WITH_HTML else tag


def _is_content(tag: re.Match[str], context: FilterContext) -> bool:
    earlier = tag.string[: tag.start()]
    if tag[0].islower() and context.language.kind == "markup":
        return True
    if context.language.kind != "code" or context.scan(earlier).region == "comment":
        return context.mentions(tag[0]) and bool(earlier.strip())
    is_a_whole_string = earlier[-1:] + tag.string[tag.end() :][:1] in ('""', "''", "``")
    return (is_a_whole_string or context.mentions(tag[0])) and _is_quoted(tag, context)


def _is_quoted(tag: re.Match[str], context: FilterContext) -> bool:
    """In a string that the answer starts. In the cursor's own, only if the file is about that tag."""
    if context.region == "string" and not context.mentions(tag[0]):
        return False
    return context.scan(tag.string[: tag.start()]).region == "string"
