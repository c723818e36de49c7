"""An answer ends at a model's control marker, unless the code is about that marker."""

import re

from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import literals
from pacenote.models.formats import JOINER, SPECIAL_TOKEN, format_named


def special_tokens(suggestion: Suggestion, site: Site) -> Suggestion:
    own = "|".join(map(re.escape, format_named(site.format).markers))
    for marker in re.finditer(f"{SPECIAL_TOKEN.pattern}|{own}", suggestion.text):
        if not _is_content(marker, site):
            suggestion = suggestion.cut(marker.start())
            break
    # The prompt defuses markers with a joiner, and a model that copies one copies that too.
    return suggestion.saying(suggestion.text.replace(JOINER, ""))


def _is_content(marker: re.Match[str], site: Site) -> bool:
    if site.language.kind != "code":
        return site.mentions(marker[0]) and marker.string[marker.end() :].strip() != ""
    written = site.before + marker.string
    start = len(site.before) + marker.start()
    return any(
        kind == "string" and left < start and (right <= len(written) or site.mentions(marker[0])) and start < right
        for kind, left, right in literals(written + site.line_after, site.language)
    )
