"""The model's finished answers, keyed on both sides of the cursor."""

from dataclasses import replace
from itertools import count
from typing import NamedTuple

from cachetools import LRUCache

from pacenote.completion.candidate import Candidate
from pacenote.completion.cursor import Cursor

SIZE = 128


class CacheEntry(NamedTuple):
    cursor: Cursor
    candidate: Candidate
    serial: int


class Cache:
    def __init__(self) -> None:
        self._entries: LRUCache[tuple[str, str, str], CacheEntry] = LRUCache(SIZE)
        self._serials = count()

    def store(self, cursor: Cursor, candidate: Candidate) -> None:
        self._entries[_key(cursor)] = CacheEntry(cursor, replace(candidate, is_cached=True), next(self._serials))

    def find(self, cursor: Cursor) -> Candidate | None:
        """The newest answer given here, or along which the user has typed or deleted to here."""
        exact = self._entries.get(_key(cursor))
        for entry in sorted(self._entries.values(), key=lambda entry: -entry.serial):
            if entry is exact:
                return entry.candidate
            rest = entry.candidate.followed(entry.cursor, cursor)
            if rest and (rest.suggestion.text.strip() or not entry.candidate.suggestion.text):
                return rest
        return None


def _key(cursor: Cursor) -> tuple[str, str, str]:
    return cursor.uri, cursor.before, cursor.after
