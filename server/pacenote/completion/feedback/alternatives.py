"""The different suggestions for one cursor. The model is asked for another only when the user steps past the last."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from pacenote.completion.cursor import Cursor
from pacenote.completion.result import Completion

TEMPERATURES = (0.7, 1.0, 1.3)  # tried in turn, until the model says something new
MOST = 8


class Alternatives:
    def __init__(self, cursor: Cursor, shown: Completion | None, draft: Completion) -> None:
        self.cursor = cursor
        self.completions: list[Completion] = []
        is_here = shown and shown.request and shown.request.cursor == cursor
        self.index = 0 if shown and is_here and self._add(shown) else -1
        self._is_exhausted = False
        self._add(draft)

    async def step(self, forwards: bool, sample: Callable[[float], Awaitable[Completion | None]]) -> bool:
        """`sample` takes a temperature. If it gives None, the user has moved on, and the result is False."""
        known = self.completions
        if self.index == len(known) - 1 and (forwards or not known) and not self._is_exhausted and len(known) < MOST:
            has_likeliest = any(each.source == "model" for each in known)
            for temperature in TEMPERATURES if has_likeliest else (0, *TEMPERATURES):
                completion = await sample(temperature)
                if completion is None:
                    return False
                if completion.error or self._add(completion):
                    break
            else:
                self._is_exhausted = True
        if known:
            self.index = (self.index + (1 if forwards else -1)) % len(known)
        return True

    def _add(self, completion: Completion) -> bool:
        text = completion.suggestion.text.strip()
        if not text or any(text == known.suggestion.text.strip() for known in self.completions):
            return False
        whole = replace(completion.chosen, suggestion=replace(completion.suggestion, final=True))
        self.completions.append(replace(completion, chosen=whole))
        return True
