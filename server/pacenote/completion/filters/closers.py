"""A model that writes again what already closes the line or the block: brackets, quotes, `end`, a tag."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from pacenote.completion.filters.overlaps import is_a_repeat, overlaps
from pacenote.completion.site import FITS, Misfit, Site
from pacenote.completion.suggestion import Suggestion, is_subsequence
from pacenote.context.lexer import depth, literals

MOST_CUTS = 4
MOST_OVERLAPS = 12  # each costs a parse
Edit = tuple[str, int]  # the text, and how many characters after the cursor it replaces


def closers(suggestion: Suggestion, site: Site) -> Suggestion:
    text, replaces = _best_edit(suggestion.text, site)
    return replace(suggestion, text=text, replaces=replaces).simplified(site.after)


def best_misfit(text: str, site: Site) -> Misfit:
    """How well `text` would fit once this filter has had its say."""
    return site.misfit(*_best_edit(text, site))


def _best_edit(text: str, site: Site) -> Edit:
    text = _without_sure_repeat(text, site)
    if _harm(text, 0, site) == (FITS, 0):
        return text, 0
    return min([(text, 0), *_alternatives(text, site)], key=lambda edit: _harm(edit[0], edit[1], site))


def _harm(text: str, replaces: int, site: Site) -> tuple[Misfit, int]:
    """A parser is content with a closer that is doubled inside a string or comment."""
    return site.misfit(text, replaces), site.enclosure.unpaired(text, replaces)


def _without_sure_repeat(text: str, site: Site) -> str:
    """Repeats that a parser accepts: `;;`, the line's remaining words, a block closed twice in an unfinished file."""
    for shorter, overlap in islice(overlaps(text, site), MOST_OVERLAPS):
        if is_a_repeat(shorter, overlap, site) and _harm(shorter, 0, site) <= _harm(text, 0, site):
            return shorter
    *earlier, last = (site.line_before + text).rstrip().split("\n")
    if site.lines_below[:1] == [last] and site.closes(last) and not site.line_after and earlier:
        above = next((line for line in reversed(earlier) if line.strip()), "")
        opened_here = any(site.opens(line) and depth(line) <= depth(last) for line in earlier[1:])
        if depth(above) > depth(last) and not opened_here:
            return text.rstrip()[: -len(last)].rstrip()
    return text


def _alternatives(text: str, site: Site) -> Iterator[Edit]:
    """Best first, for when several fit equally."""
    rest = site.line_after
    yield from ((shorter, 0) for shorter, _ in islice(overlaps(text, site), MOST_OVERLAPS))
    only_closers = not re.search(r"[^\W_]", rest)
    if rest and (is_subsequence(rest.replace(" ", ""), text) if only_closers else rest.strip() in text):
        yield text.rstrip(), len(rest)
    if only_closers:
        lengths = range(min(len(rest) - 1, MOST_OVERLAPS), 0, -1)
        yield from ((text.rstrip(), length) for length in lengths if is_subsequence(rest[:length], text))
    for cut in sorted(set(_outer_closers(text, site)), reverse=True)[:MOST_CUTS]:
        yield text[:cut] if rest[:1].strip() else text[:cut].rstrip(), 0


def _outer_closers(text: str, site: Site) -> Iterator[int]:
    """Where the text closes something that it did not open."""
    cursor = len(site.before)
    closes = [(offset - cursor, opener) for offset, opener in site.scan(text).closes if opener < cursor <= offset]
    yield from (at for at, opener in closes[-MOST_CUTS:] if opener >= 0 or _is_an_error(text, at, site))
    yield from site.enclosure.closed_by(text)
    for kind, start, end in literals(site.before + text, site.language):
        if kind == "string" and start < cursor < end:
            yield len(text[: end - cursor].rstrip(text[end - cursor - 1]))
    for line in reversed(list(re.finditer(r"^[ \t]*(\S.*)", text, re.MULTILINE))):
        if not site.closes(line[0]) or not line[1][0].isalpha() or (not line.start() and site.line_before.strip()):
            break
        yield line.start(1)


def _is_an_error(text: str, stray: int, site: Site) -> bool:
    """A bracket that closes nothing may be text, as in JSX, or syntax, as in a shell's `case`."""
    if site.language.grammar:
        return site.misfit(text[:stray] + " " + text[stray + 1 :])[1] < site.misfit(text)[1]
    return not site.language.bare_text or text[stray] == "<"
