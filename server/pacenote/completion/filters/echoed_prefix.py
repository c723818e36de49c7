"""A model that starts again from further back, as chat models do."""

import re

from pacenote.completion.filters.closers import best_misfit
from pacenote.completion.filters.words import UNSPACED, WORD_CHARACTER
from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import depth

MOST_LINES = 60


def echoed_prefix(suggestion: Suggestion, site: Site) -> Suggestion:
    text = suggestion.text
    echo = _echoed_lines(text, site) or _echoed_words(text, site)
    if not echo:
        return suggestion
    rest = text[echo:]
    if site.line_before[-1:].isspace() and site.line_before.strip():
        rest = rest.lstrip(" ")
    return suggestion.saying(rest)


def _echoed_lines(text: str, site: Site) -> int:
    """The length of an echo that starts at the start of this line or of one above, however it is indented."""
    lines = [line for line in site.before.split("\n")[:-1] if line.strip()][-MOST_LINES:]
    typed, first_line = site.line_before.strip(), text.strip().partition("\n")[0].strip()
    for start in (at for at, line in enumerate(lines) if line.strip() == first_line):
        above = lines[start:]
        pattern = "".join(rf"\s*{re.escape(line.strip())}[ \t]*(?:\n|$)" for line in above)
        found = re.match(pattern + (rf"\s*{re.escape(typed)}" if typed else ""), text)
        # One line may well be written twice; the header of the block that the cursor is in may not.
        is_header = depth(above[0]) < depth(site.line_before) or not site.code_of(above[0])
        if found and not typed and _nests(above[-1], text[found.end() :], site):
            continue
        if found and (typed or is_header or (site.chat and len(above) > 1)) and not all(map(site.closes, above)):
            return found.end()
    return 0


def _nests(header: str, rest: str, site: Site) -> bool:
    """Whether a second `header` opens a block inside the first: an echo's body would stand at the cursor's depth."""
    body = next((line for line in rest.split("\n") if line.strip()), "")
    return not site.chat and site.opens(header) and depth(header) < depth(site.line_before) < depth(body)


def _echoed_words(text: str, site: Site) -> int:
    """The length of an echo of this line's end, from the start of one of its tokens."""
    line, spoken = site.line_before.rstrip(), text.lstrip()
    for token in re.finditer(rf"{WORD_CHARACTER}+|\S", line[-200:]):
        tail = line[-200:][token.start() :]
        if not spoken.startswith(tail):
            continue
        length = len(text) - len(spoken) + len(tail)
        if line != site.line_before and re.match(WORD_CHARACTER * 2, text[length - 1 : length + 1]):
            continue  # a finished word only starts the same as this one
        kept, dropped = best_misfit(text, site), best_misfit(text[length:], site)
        if (dropped <= kept and _is_likely_an_echo(tail, site)) or (
            dropped < kept and (site.chat or tail == line.strip()) and not site.closes(tail)
        ):
            return length
    return 0


def _is_likely_an_echo(tail: str, site: Site) -> bool:
    is_whole_line = tail == site.line_before.strip()
    if re.search(UNSPACED, tail):
        # Words are made by doubling one character, and verbs by doubling two.
        return len(set(re.findall(r"\w", tail))) >= (
            2 if site.chat or (is_whole_line and site.region == "comment") else 4
        )
    if site.chat:
        return bool(re.search(r"[^\W\d]", tail))
    fewest_words = 2 if site.language.kind == "code" else 3
    return is_whole_line and len(re.findall(r"\w+", tail)) >= fewest_words
