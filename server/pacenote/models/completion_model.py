"""The model for ghost text, with what has been learnt about it: its speed, what it has read, its last failure."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from os.path import commonprefix
from typing import NamedTuple

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, ModelLoadingError
from pacenote.models.base import HasVocabulary, Model, ModelRequest, Prefill, StreamEvent, TextRequest, Traits
from pacenote.models.embedded.engine import ProgressKind
from pacenote.models.meter import Meter
from pacenote.models.providers import Connect, is_paid, runs_locally
from pacenote.models.tokens import count_tokens
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending

FEWEST_TOKENS = 128
FEWEST_TIMED = 48  # in a shorter read, the request's own cost hides the engine's speed
MOST_EARLIER = 8  # prompts
MEMORY = 0.5  # the weight that earlier timings keep


class PromptInProgress(NamedTuple):
    """One that the model is reading in advance."""

    text: str
    unread: int  # tokens, when it started
    started: float


class CompletionModel:
    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        status: StatusBoard,
        connect: Connect,
        on_spent: Callable[[Spending], None],
    ) -> None:
        self.settings = settings
        self.is_paid = is_paid(settings)
        costs_nothing = runs_locally(settings) and not self.is_paid
        self.speculates = costs_nothing if settings.speculate is None else settings.speculate
        self.is_loading = False
        self.on_loading: Callable[[], None] = lambda: None
        self.most_tokens: int | None = None  # for a prompt, once one has proved too long
        self._meter = Meter(name, settings, status, on_spent)
        self._has_read = ""  # the last prompt, which the engine presumably keeps
        self._earlier: deque[str] = deque(maxlen=0)  # those before it, for an engine that remembers
        self._reading: PromptInProgress | None = None
        self._status = status
        self._connect = connect
        self._model: Model | None = None
        self._notice = ""
        self._failure = ""
        self._resume_at = 0.0
        self._tokens_read = self._seconds_reading = 0.0

    @property
    def backoff_reason(self) -> str:
        """The failure after which automatic requests should still hold off, if there is one."""
        return self._failure if time.monotonic() < self._resume_at else ""

    @property
    def speed(self) -> float | None:
        """In prompt tokens a second. A paid API's delay has little to do with its prompt, so it is not timed."""
        return self._tokens_read / self._seconds_reading if self._seconds_reading and not self.is_paid else None

    async def traits(self) -> Traits:
        traits = await self._connected().traits()
        self._status.name_model(traits.name)
        self._meter.model = traits.name
        if traits.remembers and not self._earlier.maxlen:
            self._earlier = deque(maxlen=MOST_EARLIER)
        return traits

    async def knows(self, marker: str) -> bool | None:
        """Whether it is one token of the model's vocabulary. None if the provider cannot say."""
        model = self._connected()
        return await model.knows(marker) if isinstance(model, HasVocabulary) else None

    def unread(self, request: ModelRequest) -> int:
        """How many of its tokens the engine would have to read."""
        self._note_interruption()  # the cancelled task may not have unwound yet
        shared = max(_shared(known, request.text) for known in (self._has_read, *self._earlier))
        return count_tokens(request.text[shared:])

    def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        tokens = self.unread(request)
        if self._earlier.maxlen and isinstance(request, TextRequest) and not request.in_advance:
            # Other editors may have pushed the prompt out. A short one is then quicker than this.
            most = 2 * tokens + 2 * FEWEST_TOKENS
            request = replace(request, most_unread=most if most < count_tokens(request.text) else None)
        self._note_read(request.text)
        return self._timed(request, tokens)

    async def warm(self, request: ModelRequest) -> None:
        """Has the prompt read. If that is interrupted, the next request is expected to go on with it."""
        if self.unread(request):
            async for _ in self.stream(replace(request, max_tokens=0, in_advance=True)):
                pass

    async def read_instead(self, request: ModelRequest, *, aside: bool) -> None:
        """Has a prompt read that counts only once it is whole. `aside`, in the spare slot, it displaces nothing."""
        tokens = self.unread(request)
        self._reading = None if aside else PromptInProgress(request.text, tokens, time.monotonic())
        try:
            async for _ in self._timed(replace(request, max_tokens=0, in_advance=True), tokens):
                pass
            self._reading = None
            self._note_read(request.text)
        finally:
            self._note_interruption()

    def forget(self) -> None:
        """Assumes from now on that the engine has read nothing."""
        self._has_read = ""
        self._earlier.clear()

    def shrink_below(self, tokens: int) -> bool:
        """After a prompt of this budget proved too long. False if there is no shorter one."""
        self.most_tokens = tokens // 2
        return tokens > FEWEST_TOKENS

    def failed(self, error: ModelError) -> None:
        self._failure, self._resume_at = str(error), time.monotonic() + error.retry_after
        self.is_loading = False
        self.forget()
        self._status.report("engine", "ready")
        self._status.report("answer", "loading" if isinstance(error, ModelLoadingError) else "error", str(error))

    def succeeded(self) -> None:
        self._resume_at = 0
        self._status.report("answer", "ready", self._notice)

    async def close(self) -> None:
        if self._model:
            await asyncio.shield(self._model.close())

    def _connected(self) -> Model:
        self._model = self._model or self._connect(self.settings, self._report)
        return self._model

    def _note_read(self, text: str) -> None:
        if 2 * _shared(self._has_read, text) < len(self._has_read):  # which is when llama.cpp puts a prompt aside
            self._earlier.append(self._has_read)
        self._has_read = text

    def _note_interruption(self) -> None:
        """The engine keeps as much as it had time to read."""
        reading, self._reading = self._reading, None
        if reading:
            left = max(reading.unread - (time.monotonic() - reading.started) * (self.speed or 0), 0)
            self._has_read = reading.text[: int(len(reading.text) * (1 - left / count_tokens(reading.text)))]

    async def _timed(self, request: ModelRequest, tokens: int) -> AsyncGenerator[StreamEvent, None]:
        """By the engine's own figures if its first message has them, else by the clock and by `tokens`."""
        started = time.monotonic()
        async with aclosing(self._meter.watch(request, self._connected().stream(request))) as events:
            async for event in events:
                seconds = time.monotonic() - started
                if tokens >= 0 and isinstance(event, Prefill):
                    tokens, seconds = event.computed, event.seconds or seconds
                if tokens >= FEWEST_TIMED:
                    self._tokens_read = MEMORY * self._tokens_read + tokens
                    self._seconds_reading = MEMORY * self._seconds_reading + seconds
                tokens = -1
                yield event

    def _report(self, kind: ProgressKind, message: str, percent: int | None) -> None:
        if kind == "notice":
            self._notice = message
            self._status.notice(message)
            return
        self._status.report("engine", kind, message, percent)
        self.is_loading = kind != "ready"
        self.forget()
        if self.is_loading:
            self.on_loading()
        else:
            self.succeeded()


def _shared(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 - these are not paths
