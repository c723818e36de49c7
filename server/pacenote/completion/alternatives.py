"""The different suggestions for one place. Another is asked for only when the user steps past the last."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from pacenote.completion.answer import Answer
from pacenote.completion.cursor import Cursor

TEMPERATURES = (0.7, 1.0, 1.3)  # tried in turn, until the model says something new
MOST = 8


class Alternatives:
    def __init__(self, cursor: Cursor, shown: Answer | None, draft: Answer | None) -> None:
        self.cursor = cursor
        self.answers: list[Answer] = []
        self.index = 0 if shown and self._add(shown) else -1
        self._is_exhausted = False
        if draft:
            self._add(draft)

    async def step(self, forwards: bool, ask: Callable[[float], Awaitable[Answer | None]]) -> bool:
        """`ask` takes a temperature. If it gives None, the user has moved on, and the result is False."""
        is_last = self.index == len(self.answers) - 1
        if is_last and (forwards or not self.answers) and not self._is_exhausted and len(self.answers) < MOST:
            has_likeliest = any(answer.source == "model" for answer in self.answers)
            for temperature in TEMPERATURES if has_likeliest else (0, *TEMPERATURES):
                answer = await ask(temperature)
                if answer is None:
                    return False
                if answer.error or self._add(answer):
                    break
            else:
                self._is_exhausted = True
        if self.answers:
            self.index = (self.index + (1 if forwards else -1)) % len(self.answers)
        return True

    def _add(self, answer: Answer) -> bool:
        text = answer.suggestion.text.strip()
        if not text or any(text == known.suggestion.text.strip() for known in self.answers):
            return False
        self.answers.append(replace(answer, suggestion=replace(answer.suggestion, final=True)))
        return True
