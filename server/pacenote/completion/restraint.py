"""Filters that hold back what nobody asked for and is likely to be wrong. They run after all the others."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from pacenote.completion.chances import Chances
from pacenote.completion.filters import Filter
from pacenote.completion.site import Site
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
        self._longest = ""  # what a suggestion that was cut in doubt may be extended to

    @property
    def filters(self) -> tuple[Filter, ...]:
        return self.unknown_member, self.doubt, self.syntax_error

    def unknown_member(self, suggestion: Suggestion, site: Site) -> Suggestion:
        text = suggestion.text
        for receiver, member, end in _accesses(site.line_before[-200:], text) if self._settings.check_members else ():
            earlier = text[: max(end - len(member), 0)]
            is_whole = suggestion.final or end < len(text)
            # The suggestion may itself define the member, or give the name another meaning.
            is_own = ASSIGNMENT.match(text, end) or re.search(rf"\b{member}\b", earlier)
            is_own = is_own or re.search(rf"(?<![\w.]){re.escape(receiver)}\b(?![?!]?\.)", earlier)
            if is_whole and not is_own and self._lacks(receiver, member) and site.scan(earlier).region == "code":
                return _cut(suggestion, len(earlier))
        return suggestion

    def doubt(self, suggestion: Suggestion, site: Site) -> Suggestion:
        self._longest = suggestion.text
        doubts = (at for at, sure in self._chances.along(suggestion.text) if sure < self._settings.min_confidence)
        at = next(doubts, None)
        if at is None:
            return suggestion
        while at and re.fullmatch(r"\w\w", suggestion.text[at - 1 : at + 1]):
            at -= 1
        return _cut(suggestion, at)

    def syntax_error(self, suggestion: Suggestion, site: Site) -> Suggestion:
        is_judged = self._settings.check_syntax and site.language.grammar and suggestion.final
        if not is_judged or _is_harmless(suggestion.text, suggestion.replaces, site):
            return suggestion
        whole, length = self._longest, len(suggestion.text)
        ends = sorted((found.end() for found in STOPPING_POINT.finditer(whole)), key=lambda end: abs(end - length))
        depth = site.scan("").imbalance
        whole_lines = [end for end in ends if whole[end : end + 1] in ("\n", "")]
        plausible = [
            end for end in ends[: 10 * MOST_PARSES] if end in whole_lines or site.scan(whole[:end]).imbalance <= depth
        ]
        tried = dict.fromkeys([*plausible[: MOST_PARSES - 2], *whole_lines[:2]])
        fitting = (end for end in tried if end != length and _is_harmless(whole[:end], 0, site))
        return Suggestion(whole[: next(fitting, 0)])


def _accesses(typed: str, text: str) -> Iterator[tuple[str, str, int]]:
    """Each member that ends within `text`, with its receiver and that end."""
    for chain in ACCESS.finditer(typed + text):
        outside_calls = re.sub(r"\([^()]*\)", lambda call: "#" * len(call[0]), chain[0])
        for step in re.finditer(r"[!?]?\.(\w+)", outside_calls):
            if (end := chain.start() + step.end() - len(typed)) > 0:
                yield chain[0][: step.start()], step[1], end


def _cut(suggestion: Suggestion, length: int) -> Suggestion:
    """What stands after the cursor is no longer written again."""
    return Suggestion(suggestion.text[:length].rstrip())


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
