"""Finished suggestions, keyed on both sides of the cursor."""

from dataclasses import dataclass

from cachetools import LRUCache

from pacenote.completion.cursor import Cursor
from pacenote.completion.explanation import Explanation
from pacenote.completion.suggestion import Suggestion

SIZE = 128


@dataclass(frozen=True)
class Entry:
    cursor: Cursor
    suggestion: Suggestion
    explanation: Explanation
    serial: int


class Cache:
    def __init__(self) -> None:
        self._entries: LRUCache[tuple[str, str, str], Entry] = LRUCache(SIZE)
        self._stored = 0

    def store(self, cursor: Cursor, suggestion: Suggestion, explanation: Explanation) -> None:
        self._stored += 1
        self._entries[_key(cursor)] = Entry(cursor, suggestion, explanation, self._stored)

    def find(self, cursor: Cursor) -> tuple[Suggestion, Explanation] | None:
        """The newest answer given here, or along which the user has typed or deleted to here."""
        exact = self._entries.get(_key(cursor))
        for entry in sorted(self._entries.values(), key=lambda entry: -entry.serial):
            if entry is exact:
                return entry.suggestion, entry.explanation
            rest = entry.suggestion.followed(entry.cursor, cursor)
            if rest and (rest.text.strip() or not entry.suggestion.text):
                return rest, entry.explanation
        return None


def _key(cursor: Cursor) -> tuple[str, str, str]:
    return cursor.uri, cursor.before, cursor.after
