"""Filters that hold back what nobody asked for and is likely to be wrong. They run after all the others."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from pacenote.completion.chances import Chances
from pacenote.completion.filters import Filter
from pacenote.completion.site import FITS, Site
from pacenote.completion.suggestion import Suggestion
from pacenote.config.schema import CompletionSettings
from pacenote.context import lexer
from pacenote.context.receivers import ACCESS

CLOSER_OF = {opener: closer for closer, opener in lexer.PAIRS.items()}
ASSIGNMENT = re.compile(r"\s*(?:,[\w.,\s]*|:[^=\n]*)?=(?![=>])")
STOPPING_POINT = re.compile(r"""\w+|[)\]}"'`;]|\S$""", re.MULTILINE)
MOST_PARSES = 8


class Restraint:
    def __init__(self, settings: CompletionSettings, chances: Chances, lacks: Callable[[str, str], bool]) -> None:
        self._settings = settings
        self._chances = chances
        self._lacks = cache(lacks)
        # The text at two steps of this run. A cut in doubt may be moved on again, and a cut at a member may not.
        self._uncut = self._before_doubt = ""

    @property
    def filters(self) -> tuple[Filter, ...]:
        return self.unknown_member, self.doubt, self.syntax_error

    def unknown_member(self, suggestion: Suggestion, site: Site) -> Suggestion:
        text = self._uncut = suggestion.text
        for receiver, member, end in _accesses(site.line_before[-200:], text) if self._settings.check_members else ():
            earlier = text[: max(end - len(member), 0)]
            is_whole = suggestion.final or end < len(text)
            # The suggestion may itself define the member, or give the name another meaning.
            is_own = ASSIGNMENT.match(text, end) or re.search(rf"\b{member}\b", earlier)
            is_own = is_own or re.search(rf"(?<![\w.]){re.escape(receiver)}\b(?![?!]?\.)", text)
            if is_whole and not is_own and self._lacks(receiver, member) and site.scan(earlier).region == "code":
                return Suggestion(earlier)
        return suggestion

    def doubt(self, suggestion: Suggestion, site: Site) -> Suggestion:
        self._before_doubt = suggestion.text
        doubts = (at for at, sure in self._chances.along(suggestion.text) if sure < self._settings.min_confidence)
        at = next(doubts, None)
        if at is None:
            return suggestion
        while at and re.fullmatch(r"\w\w", suggestion.text[at - 1 : at + 1]):
            at -= 1
        return Suggestion(suggestion.text[:at].rstrip())

    def syntax_error(self, suggestion: Suggestion, site: Site) -> Suggestion:
        text, whole = suggestion.text, self._before_doubt
        if not self._settings.check_syntax or not site.language.grammar:
            return suggestion
        if not suggestion.final:
            return _up_to_a_faulty_line(suggestion, site)
        if _is_harmless(text, suggestion.replaces, site) or (text == self._uncut and _cannot_be_judged(text, site)):
            return suggestion
        ends = sorted((found.end() for found in STOPPING_POINT.finditer(whole)), key=lambda end: abs(end - len(text)))
        line_ends, imbalance = [end for end in ends if whole[end : end + 1] in ("\n", "")], site.scan("").imbalance
        balanced = (end for end in ends[: 10 * MOST_PARSES] if site.scan(whole[:end]).imbalance <= imbalance)
        tried = sorted({*islice(balanced, MOST_PARSES - 2), *line_ends[:2]} - {len(text)}, key=ends.index)
        return Suggestion(whole[: next((end for end in tried if _is_harmless(whole[:end], 0, site)), 0)])


def _up_to_a_faulty_line(suggestion: Suggestion, site: Site) -> Suggestion:
    """Holds it back while the stream runs, so that it need not be taken off the screen at the end."""
    text = suggestion.text
    for line in re.finditer(r".*\S.*", text):
        so_far = text[: line.end()]
        if site.opens(site.line_before + so_far) and not _is_harmless(so_far, 0, site):
            break  # the block must be closed before it can parse
        if not _is_harmless(so_far, 0, site) and not _cannot_be_judged(so_far, site):
            is_unfinished = site.scan(so_far).imbalance != site.scan("").imbalance
            return suggestion if is_unfinished else Suggestion(text[: line.start()].rstrip(), final=False)
    return suggestion


def _cannot_be_judged(text: str, site: Site) -> bool:
    """It starts a long comment or string. Or the file is broken already, so that counting errors tells little."""
    scan, before = site.scan(text + "\n"), site.misfit("")
    return scan.region != "code" or (before != FITS and site.misfit(text)[0] <= before[0])


def _accesses(typed: str, text: str) -> Iterator[tuple[str, str, int]]:
    """Each member that ends within `text`, with its receiver and that end."""
    for chain in ACCESS.finditer(typed + text):
        outside_calls = re.sub(r"\([^()]*\)", lambda call: "#" * len(call[0]), chain[0])
        for step in re.finditer(r"[!?]?\.(\w+)", outside_calls):
            if (end := chain.start() + step.end() - len(typed)) > 0:
                yield chain[0][: step.start()], step[1], end


def _is_harmless(text: str, replaces: int, site: Site) -> bool:
    """No worse than the file is now. A line may leave a bracket open at its end, for the lines that will follow."""
    before = site.misfit("")
    if site.misfit(text, replaces) <= before:
        return True
    still_open = [
        name for name, offset in site.scan(text).unclosed if offset >= len(site.before) - len(site.line_before)
    ]
    goes_on = site.opens(text) or "\n" in text.strip()
    closed = text + "\n" + "".join(CLOSER_OF[name] for name in reversed(still_open))
    return bool(goes_on and still_open and not site.line_after) and site.misfit(closed)[0] <= before[0]
