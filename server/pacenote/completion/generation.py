"""One answer as it streams: filtered as it grows, and stopped as soon as it is whole."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from pacenote.completion import filters
from pacenote.completion.cursor import Cursor
from pacenote.completion.engine import Engine
from pacenote.completion.explanation import Explanation
from pacenote.completion.planner import Plan
from pacenote.completion.restraint import Restraint
from pacenote.completion.site import Site
from pacenote.completion.suggestion import Suggestion
from pacenote.config.schema import CompletionSettings
from pacenote.context.membership import lacks
from pacenote.models.base import Finish, Piece, Prefill, TextRequest, Traits

PATIENCE_SECONDS = 0.4  # how long a first line may take before its first words are shown
MOST_CHARACTERS = 20_000  # from a server that ignores the token limit


class Generation:
    def __init__(self, cursor: Cursor, restraint: CompletionSettings | None, temperature: float = 0) -> None:
        """`restraint` is None for an answer that the user has asked for."""
        self.cursor = cursor
        self.temperature = temperature
        self.suggestion = Suggestion(final=False)
        self.explanation = Explanation("The model has not finished its answer for this place.")
        self.task: asyncio.Task[None] | None = None
        self._restraint = restraint
        self._filters = filters.FILTERS
        self._started = time.monotonic()

    def is_ahead_of(self, cursor: Cursor) -> bool:
        return bool(self.cursor.typed_since(cursor))

    def at(self, cursor: Cursor) -> Suggestion | None:
        """What it has to offer at `cursor`, or None if the user has left its path."""
        if cursor == self.cursor:
            return self.suggestion
        rest = self.suggestion.followed(self.cursor, cursor)
        if rest is None and not self.suggestion.final:  # the user may be typing along words that are not shown yet
            unfiltered = Suggestion(self.explanation.raw).followed(self.cursor, cursor)
            return Suggestion(final=False) if unfiltered else None
        return rest

    async def stream(self, engine: Engine, traits: Traits, plan: Plan, on_growth: Callable[[], None]) -> None:
        told, site = self.explanation, plan.anchor.site(self.cursor, traits.format)
        request = replace(plan.request, temperature=self.temperature)
        told.model, told.format, told.prompt = traits.name, traits.format, request.text
        told.sources = [(excerpt.path, ", ".join(excerpt.reasons)) for excerpt in plan.related]
        if isinstance(request, TextRequest):
            told.suffix, told.forced = request.suffix, request.forced
            request = replace(request, rated=bool(self._restraint and self._restraint.min_confidence))
        if self._restraint:
            scope = plan.anchor.view.scope(self.cursor.row, self.cursor.before)
            self._filters = filters.FILTERS + Restraint(self._restraint, told.chances, partial(lacks, scope)).filters
        async with aclosing(engine.stream(request)) as events:
            async for event in events:
                if isinstance(event, Prefill):
                    told.timings |= {"promptTokensComputed": event.computed, "promptTokensReused": event.reused}
                elif isinstance(event, Piece):
                    told.timings.setdefault("firstTokenMs", self._milliseconds())
                    told.raw += event.text
                    told.chances.tokens.append((event.text, event.probability))
                    self._grow(event.text, site, on_growth)
                elif isinstance(event, Finish):
                    self._refine(Suggestion(told.raw, truncated=event.truncated), site)
                if self.suggestion.final:
                    break
        told.timings["totalMs"] = self._milliseconds()
        told.reason = self._reason()

    def _grow(self, piece: str, site: Site, on_growth: Callable[[], None]) -> None:
        raw, shown = self.explanation.raw, self.suggestion.text
        if len(raw) > MOST_CHARACTERS:
            self._refine(Suggestion(raw, truncated=True), site)
        elif site.chat:
            # Until a fence closes, a chat model's words may turn out to be thoughts or an introduction.
            if "\n" in piece and raw.count("```") > 1:
                self._refine(Suggestion(raw[: raw.rindex("\n") + 1], final=False), site)
        elif "\n" in piece:
            self._refine(Suggestion(raw[: raw.rindex("\n") + 1], final=False), site)
        elif " " in piece and "\n" not in raw.lstrip() and self._is_slow():
            self._refine(Suggestion(raw[: raw.rindex(" ")], final=False), site)
        if self.suggestion.text != shown and not self.suggestion.final:
            on_growth()

    def _is_slow(self) -> bool:
        return self._milliseconds() - self.explanation.timings["firstTokenMs"] > 1000 * PATIENCE_SECONDS

    def _refine(self, said: Suggestion, site: Site) -> None:
        self.suggestion, self.explanation.filters = filters.run(said, site, self._filters)

    def _reason(self) -> str:
        if self.suggestion.text:
            return "The model suggested this."
        if not self.explanation.raw.strip():
            return "The model had nothing to add here."
        culprit = next(step.name for step in self.explanation.filters if not step.text.strip())
        return f"The {culprit} filter left nothing of the model's answer."

    def _milliseconds(self) -> float:
        return round(1000 * (time.monotonic() - self._started), 1)
