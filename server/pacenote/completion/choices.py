"""What the user has decided about suggestions: those turned down, and the one picked."""

import re
from dataclasses import replace

from pacenote.completion.answer import Answer
from pacenote.completion.cursor import Cursor

FIRST_WRITTEN_LINE = re.compile(r"\s*.*")


class Choices:
    def __init__(self) -> None:
        self._row: tuple[str, int] | None = None
        self._dismissed: list[str] = []  # on that row: the line as each would have left it
        self._picked: tuple[Cursor, Answer] | None = None

    def dismiss(self, cursor: Cursor, text: str) -> None:
        self._visit(cursor)
        self._dismissed.append(_outcome(cursor, text))
        self._picked = None

    def is_dismissed(self, cursor: Cursor, text: str) -> bool:
        """Typing on, deleting back, or the suggestion's growing does not make it a new one. Leaving the line does."""
        self._visit(cursor)
        if not (text and self._dismissed):
            return False
        outcome = _outcome(cursor, text)
        ahead = (old for old in self._dismissed if len(old) > cursor.column)  # not those that were typed out after all
        return any(old.startswith(outcome) or outcome.startswith(old) for old in ahead)

    def pick(self, cursor: Cursor, answer: Answer) -> None:
        self._picked = cursor, answer

    def rest_of_pick(self, cursor: Cursor) -> Answer | None:
        """While the user types along it, or takes it word by word."""
        if self._picked:
            origin, answer = self._picked
            if (rest := answer.suggestion.followed(origin, cursor)) and rest.text.strip():
                return replace(answer, suggestion=rest)
        self._picked = None
        return None

    def forget(self) -> None:
        self._dismissed, self._picked = [], None

    def _visit(self, cursor: Cursor) -> None:
        if self._row != (cursor.uri, cursor.row):
            self._row, self._dismissed = (cursor.uri, cursor.row), []


def _outcome(cursor: Cursor, text: str) -> str:
    line = FIRST_WRITTEN_LINE.match(text)
    assert line
    return cursor.line_before + line[0]
