"""The brackets and quotes that stand around the cursor, and what a suggestion would do to them."""

import re
from collections.abc import Iterator
from functools import cache

from pacenote.context.delimiters import CLOSER_OF, COMMENTS, DelimiterPair, pairs
from pacenote.context.languages import Language


class Enclosure:
    def __init__(self, before: str, after: str, language: Language) -> None:
        self._before, self._after, self._language = before, after, language
        self._pairs_in = cache(lambda document: pairs(document, language))
        cursor = len(before)
        # With nothing between them, `$` and `$` would read as `$$`.
        found = [pair._replace(end=pair.end - 1) for pair in self._pairs("é") if pair.start < cursor < pair.end]
        sure = {pair.opener for pair in found if self._is_sure(pair)}
        self._around = [pair for pair in found if pair.opener in sure]

    def unpaired(self, text: str, replaces: int = 0) -> int:
        """How many of them would lose their partner."""
        if not self._around:
            return 0
        found, shift = self._pairs(text, replaces), len(text) - replaces
        starts, ends = {pair.start for pair in found}, {pair.end - shift for pair in found}
        kept = [pair for pair in self._around if pair.end >= len(self._before) + replaces]
        return sum(pair.start not in starts for pair in self._around) + sum(pair.end not in ends for pair in kept)

    def closed_by(self, text: str) -> Iterator[int]:
        """The offsets at which `text` closes one."""
        starts, cursor = {pair.start for pair in self._around}, len(self._before)
        for pair in self._pairs(text) if starts else ():
            if pair.start in starts and cursor <= pair.end < cursor + len(text):
                yield pair.end - cursor

    def _pairs(self, text: str, replaces: int = 0) -> list[DelimiterPair]:
        return self._pairs_in(self._before + text + self._after[replaces:])

    def _is_sure(self, pair: DelimiterPair) -> bool:
        """An opener that still waits for its closer may have paired with something else by chance."""
        between, rest = self._after[: pair.end - len(self._before)], self._after[pair.end - len(self._before) :]
        words = re.search(r"\w", between.rpartition("\n")[2])
        if "\n" in between:
            return not words or pair.opener in COMMENTS
        if pair.opener not in CLOSER_OF:  # a quote, whose second mark may rather open another
            if between[-1:].isspace() and rest[len(pair.opener) :][:1].isalnum():
                return False
            starts_a_word = re.match(r"\W", between[-1:]) and re.match(r"\S", rest[len(pair.opener) :])
            return not (starts_a_word and rest.partition("\n")[0].count(pair.opener) % 2 == 0)
        return not (pair.opener == "<" and words and self._language.kind != "markup")  # `a<b && c>d`
