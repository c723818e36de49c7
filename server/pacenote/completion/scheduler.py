"""Decides what the model works on: the cursor's suggestion, else the one after it, else a better prompt."""

import asyncio
import logging
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

from pacenote.completion.answer import Answer, from_model
from pacenote.completion.cache import Cache
from pacenote.completion.engine import Engine
from pacenote.completion.explanation import Explanation
from pacenote.completion.generation import Generation
from pacenote.completion.place import Place
from pacenote.completion.planner import Planner
from pacenote.completion.sizing import AT_REST, WHILE_TYPING, Sizing
from pacenote.completion.suggestion import Suggestion
from pacenote.errors import ModelError, PacenoteError, PromptTooLongError

# After an edit, the request that may adopt the generation is on its way: Neovim's own client sends it 0.2 s later.
GRACE_SECONDS = 0.3
SHORTEST_DEBOUNCE, USUAL_GAP, LONGEST_GAP = 0.1, 0.2, 0.6  # seconds; a longer gap between keys is a pause
logger = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, engine: Engine, planner: Planner, on_answer: Callable[[Answer], None]) -> None:
        self.engine = engine
        self._planner = planner
        self._on_answer = on_answer
        self._cache = Cache()
        self._place: Place | None = None  # of the newest request, while it stands
        self._generation: Generation | None = None
        self._idling: asyncio.Task[None] | None = None
        self._grace: asyncio.TimerHandle | None = None
        self._keystrokes: deque[float] = deque(maxlen=20)

    def request(self, place: Place, *, invoked: bool, temperature: float = 0) -> Answer:
        """What is known now. Better answers follow through `on_answer`, unless this one is final."""
        self._release()
        self._place = place
        self._keystrokes.append(time.monotonic())
        if invoked or not (self._generation and self._generation.at(place.cursor)):
            if found := None if invoked else self._cache.find(place.cursor):
                suggestion, told = found
                self._look_ahead(place, suggestion)
                return from_model(suggestion, replace(told, reason=f"From the cache. {told.reason}"))
            if self.engine.pause and not invoked:
                self.stop()
                return Answer(Explanation(self.engine.pause))
            self._generate(place, invoked=invoked, temperature=temperature)
        return self._news() or Answer(Explanation(""))

    def rest(self, place: Place) -> None:
        """The cursor has come to rest where nothing was asked."""
        self.stop()
        self._idle(place, warm=True)

    def edited(self) -> None:
        self._release()
        self._grace = asyncio.get_running_loop().call_later(GRACE_SECONDS, self._stop_generation)

    def stop(self) -> None:
        self._release()
        self._stop_generation()

    def forget(self) -> None:
        self.stop()
        self._cache = Cache()
        self._planner.forget()

    def _release(self) -> None:
        if self._grace:
            self._grace.cancel()
        if self._idling:
            self._idling.cancel()
        self._place = self._grace = self._idling = None

    def _stop_generation(self) -> None:
        generation, self._generation = self._generation, None
        if generation and generation.task and not generation.suggestion.final:
            generation.task.cancel()

    def _generate(self, place: Place, *, invoked: bool = False, temperature: float = 0) -> None:
        self._stop_generation()
        restraint = None if invoked else place.settings.completion
        generation = self._generation = Generation(place.cursor, restraint, temperature)
        lines = place.lines()
        generation.task = asyncio.create_task(self._run(generation, place, lines, self._cache, invoked=invoked))

    async def _run(
        self, generation: Generation, place: Place, lines: list[str], cache: Cache, *, invoked: bool
    ) -> None:
        try:
            # Even with no wait, this lets the reply to the keystroke go out first.
            await asyncio.sleep(debounce(self._keystrokes) if self.engine.is_paid and not invoked else 0)
            await self._ask(generation, place, lines, invoked=invoked)
        except asyncio.CancelledError:
            return  # the task would keep the error, and with it these frames and their copy of the index
        except Exception as error:
            if self._generation is generation:
                self._generation, failure = None, self._failure(error)
                if self._place and generation.at(self._place.cursor):
                    self._on_answer(Answer(replace(generation.explanation, reason=str(failure)), error=failure))
            return
        if cache is self._cache:
            self.engine.succeeded()
            if not generation.temperature:
                cache.store(generation.cursor, generation.suggestion, generation.explanation)
        if self._generation is generation:
            self._publish()
        if self._generation is generation:  # publishing may have started the next one
            self._generation = None
            if self._place:
                self._idle(self._place)

    async def _ask(self, generation: Generation, place: Place, lines: list[str], *, invoked: bool) -> None:
        sizing = Sizing(self.engine, place.settings.completion, await self.engine.traits())
        while True:
            tokens = sizing.affordable(AT_REST if invoked else WHILE_TYPING, invoked=invoked)
            plan = await self._planner.plan(place, lines, sizing, tokens, invoked=invoked)
            try:
                return await generation.stream(self.engine, sizing.traits, plan, self._publish)
            except PromptTooLongError:
                self._planner.forget()
                if not self.engine.shrink_below(plan.anchor.tokens):
                    raise

    def _publish(self) -> None:
        if answer := self._news():
            self._on_answer(answer)

    def _news(self) -> Answer | None:
        """What the generation has for the newest request."""
        generation, place = self._generation, self._place
        if generation is None or place is None or generation.is_ahead_of(place.cursor):
            return None
        suggestion = generation.at(place.cursor)
        used_up = (
            suggestion
            and suggestion.final
            and not suggestion.text.strip()
            and not place.cursor.is_at(generation.cursor)
        )
        if suggestion is None or used_up:
            self._generate(place)
            return self._news()
        if suggestion.final and suggestion.text:
            self._look_ahead(place, suggestion)
        return from_model(suggestion, generation.explanation)

    def _look_ahead(self, place: Place, suggestion: Suggestion) -> None:
        """Asks for what follows the suggestion, so that it is there when this one is accepted."""
        ahead = place.after_accepting(suggestion)
        if suggestion.text and self._generation and ahead.cursor.is_at(self._generation.cursor):
            return
        is_wanted = suggestion.text and self._works_ahead(place) and not ahead.cursor.line_after
        if is_wanted and self._planner.holds(ahead) and not self._cache.find(ahead.cursor):
            self._generate(ahead)
        else:
            self._stop_generation()
            self._idle(place)

    def _works_ahead(self, place: Place) -> bool:
        return self.engine.speculates and not self.engine.pause and place.settings.completion.automatic

    def _idle(self, place: Place, *, warm: bool = False) -> None:
        if self._works_ahead(place) and self._idling is None:
            self._idling = asyncio.create_task(self._tend(place, warm=warm))

    async def _tend(self, place: Place, *, warm: bool) -> None:
        """Any edit cancels this, so the buffer is as it was at `place`."""
        try:
            sizing = Sizing(self.engine, place.settings.completion, await self.engine.traits())
            if warm:
                plan = await self._planner.plan(place, place.lines(), sizing, sizing.affordable(AT_REST))
                await self.engine.warm(plan.request)
                self.engine.succeeded()
            while (seconds := await self._planner.idle_seconds(place, sizing)) is not None:
                await asyncio.sleep(seconds)
                await self._planner.grow(place, sizing)
        except asyncio.CancelledError:
            return  # as in `_run`
        except PromptTooLongError:
            self.engine.shrink_below(sizing.limit)
            self._planner.forget()
        except Exception as error:
            self._failure(error)

    def _failure(self, error: Exception) -> PacenoteError:
        if not isinstance(error, PacenoteError):
            logger.error("A generation failed", exc_info=error)
            error = ModelError(f"Pacenote hit a fault of its own ({type(error).__name__}). Its log has the details.")
        self.engine.failed(error if isinstance(error, ModelError) else ModelError(str(error)))
        return error.with_traceback(None)  # whose frames hold a copy of the index


def debounce(keystrokes: Iterable[float]) -> float:
    """Half as long again as the typist's usual gap, so that a request goes out in a pause and not in mid-word."""
    gaps = [gap for earlier, later in pairwise(keystrokes) if (gap := later - earlier) < LONGEST_GAP]
    return max(1.5 * statistics.median(gaps or [USUAL_GAP]), SHORTEST_DEBOUNCE)
