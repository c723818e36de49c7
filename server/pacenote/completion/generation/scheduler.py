"""Decides what the model works on: the cursor's suggestion, else the one after it, else a larger prompt.

A CPU has room for one generation, so starting another cancels the last.
"""

import asyncio
import logging
import statistics
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from itertools import pairwise

from pacenote.completion.candidate import Candidate
from pacenote.completion.generation.cache import Cache
from pacenote.completion.generation.generation import Generation
from pacenote.completion.generation.model_slot import NO_MODEL, ModelSlot
from pacenote.completion.prompt.planner import Planner
from pacenote.completion.request import Request
from pacenote.errors import (
    FormatChangedError,
    ModelError,
    PacenoteError,
    PreemptedError,
    PromptForgottenError,
    PromptTooLongError,
)
from pacenote.models.completion_model import CompletionModel

# After an edit, a request that can use the generation may be on its way: Neovim's own client sends it 0.2 s later.
GRACE_SECONDS = 0.3
SHORTEST_WAIT, USUAL_GAP, LONGEST_GAP = 0.1, 0.2, 0.6  # seconds; a longer gap between keys is a pause
Generate = Callable[[Request, list[str], CompletionModel], AsyncGenerator[Candidate, None]]
Attempt = Callable[[], AsyncGenerator[Candidate, None]]
logger = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, models: ModelSlot, planner: Planner) -> None:
        self._models = models
        self._planner = planner
        self._cache = Cache()
        self._generation: Generation | None = None  # while it is in flight
        self._preparing: asyncio.Task[None] | None = None  # the work on the prompt, while the user is idle
        self._grace: asyncio.TimerHandle | None = None
        self._keystrokes: deque[float] = deque(maxlen=20)

    async def candidates(self, request: Request, generate: Generate) -> AsyncIterator[Candidate]:
        """Yields the model's answer for this request at once, as far as it is known, and then until it is final."""
        model, cursor = self._models.model, request.cursor
        if model is None:
            yield Candidate(reason=NO_MODEL)
            return
        self._interrupt()
        self._keystrokes.append(time.monotonic())
        generation = None if request.invoked else self._generation
        if not (request.invoked or (generation and generation.at(cursor))):
            if cached := self._cache.find(cursor):
                self._work_ahead(request, cached, model, generate)
                yield cached
                return
            if model.backoff_reason:
                self.stop()
                yield Candidate(reason=model.backoff_reason)
                return
        while True:
            if not (generation and (candidate := generation.at(cursor))):
                generation = self._start(request, model, generate)
                candidate = generation.candidate
            generation.changed.clear()
            if candidate.suggestion.final:
                break
            yield replace(candidate, is_loading=model.is_loading)
            await generation.changed.wait()
        if not candidate.error:
            self._work_ahead(request, candidate, model, generate)
        yield candidate

    def warm(self, request: Request) -> None:
        """Has the model read the prompt for a cursor that has come to rest."""
        self.stop()
        if self._models.model:
            self._planner.lookups.ask_about_line(request)
        if (model := self._models.model) and _may_speculate(model, request):
            self._preparing = asyncio.create_task(self._prepare(request, model, warm=True))

    def is_busy(self) -> bool:
        return bool(self._generation or (self._preparing and not self._preparing.done()))

    def stop(self) -> None:
        self._interrupt()
        self._cancel_generation()

    def stop_soon(self) -> None:
        """After an edit. The generation goes on if a request that fits it comes in time."""
        self._interrupt()
        self._grace = asyncio.get_running_loop().call_later(GRACE_SECONDS, self._cancel_generation)

    def reset(self) -> None:
        self.stop()
        self._cache = Cache()
        self._planner.reset()

    def _interrupt(self) -> None:
        if self._grace:
            self._grace.cancel()
        if self._preparing:
            self._preparing.cancel()
        self._grace = self._preparing = None

    def _cancel_generation(self) -> None:
        if self._generation:
            self._generation.cancel()
        self._generation = None

    def _start(self, request: Request, model: CompletionModel, generate: Generate) -> Generation:
        self._cancel_generation()
        generation = self._generation = Generation(request.cursor)
        model.on_loading = generation.changed.set
        attempt = partial(generate, replace(request, started=time.monotonic()), request.lines(), model)
        generation.task = asyncio.create_task(self._run(generation, request, model, attempt, self._cache))
        return generation

    async def _run(
        self, generation: Generation, request: Request, model: CompletionModel, attempt: Attempt, cache: Cache
    ) -> None:
        """`cache` is that of the settings under which it started."""
        try:
            # Even with no wait, this lets the reply to the keystroke go out first.
            await asyncio.sleep(debounce(self._keystrokes) if model.is_paid and not request.invoked else 0)
            candidate = await self._stream(generation, model, attempt)
        except asyncio.CancelledError:
            return  # the task would keep the error, and with it these frames and their copy of the index
        except PreemptedError:
            generation.is_preempted = True
            generation.changed.set()  # a request that has come to wait for it starts its own
            self._generation = None if self._generation is generation else self._generation
            return
        except Exception as error:
            if self._generation is not generation:
                return
            failure = _report(error, model)
            candidate = Candidate(output=generation.candidate.output, reason=str(failure), error=failure)
        if cache is self._cache and not candidate.error:
            model.succeeded()
            if not request.temperature:
                cache.store(generation.cursor, candidate)
        if self._generation is generation:
            self._generation = None
        generation.publish(candidate)

    async def _stream(self, generation: Generation, model: CompletionModel, attempt: Attempt) -> Candidate:
        """Publishes all but the last candidate, which it gives once the connection has closed."""
        while True:
            try:
                async with aclosing(attempt()) as candidates:
                    async for candidate in candidates:
                        generation.is_closing = candidate.suggestion.final
                        if not generation.is_closing:
                            generation.publish(candidate)
                return candidate
            except PromptTooLongError:
                if not self._planner.shrink(model):
                    raise
            except PromptForgottenError:
                model.forget()
            except FormatChangedError:
                self._planner.reset()

    def _work_ahead(self, request: Request, answer: Candidate, model: CompletionModel, generate: Generate) -> None:
        """Asks for what follows the suggestion, so that it is there on an accept. Then has the prompt grow."""
        suggestion = answer.suggestion
        ahead, speculates = request.after_accepting(suggestion), _may_speculate(model, request)
        if not (suggestion.text and self._generation and ahead.cursor.is_at(self._generation.cursor)):
            self._cancel_generation()
            is_hopeless = answer.rated and suggestion.truncated
            is_wanted = speculates and suggestion.text and not (ahead.cursor.line_after or is_hopeless)
            if is_wanted and self._planner.reaches(ahead.cursor) and not self._cache.find(ahead.cursor):
                self._start(replace(ahead, in_advance=True), model, generate)
        if speculates:
            self._preparing = asyncio.create_task(self._prepare(request, model, after=self._generation))

    async def _prepare(
        self, request: Request, model: CompletionModel, *, warm: bool = False, after: Generation | None = None
    ) -> None:
        """Any edit cancels this, so the buffer is still as it was at `request`."""
        try:
            if after and after.task:
                await asyncio.wait([after.task])
            if not (after and after.candidate.error):
                await self._planner.prepare(request, model, warm=warm)
        except (asyncio.CancelledError, PreemptedError):
            return  # as in `_run`
        except Exception as error:
            _report(error, model)


def debounce(keystrokes: Iterable[float]) -> float:
    """Half as long again as the typist's usual gap, so that a request goes out in a pause and not in mid-word."""
    gaps = [gap for earlier, later in pairwise(keystrokes) if (gap := later - earlier) < LONGEST_GAP]
    return max(1.5 * statistics.median(gaps or [USUAL_GAP]), SHORTEST_WAIT)


def _may_speculate(model: CompletionModel, request: Request) -> bool:
    return model.speculates and not model.backoff_reason and request.settings.completion.automatic


def _report(error: Exception, model: CompletionModel) -> PacenoteError:
    """Puts a failure in the status, and gives it as the user should read it."""
    if not isinstance(error, PacenoteError):
        logger.error("A generation failed", exc_info=error)
        error = ModelError(f"Pacenote hit a fault of its own ({type(error).__name__}). Its log has the details.")
    model.failed(error if isinstance(error, ModelError) else ModelError(str(error)))
    return error.with_traceback(None)  # whose frames hold a copy of the index
