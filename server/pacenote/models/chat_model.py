"""A model as chat and the agent use it: whole replies, retried when that may help, with what each one cost."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import aclosing
from copy import copy
from dataclasses import asdict, dataclass, replace
from typing import Self

from cachetools import LRUCache

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, ModelUnreachableError, PromptTooLongError
from pacenote.models import providers
from pacenote.models.answer import Answer
from pacenote.models.base import ChatRequest, Message, Model, Piece, Thought, ToolCall
from pacenote.models.failures import may_pass, was_taken_on
from pacenote.models.http import RefusedError
from pacenote.models.tokens import count_tokens
from pacenote.usage.records import Spending

HOSTED_WINDOW = 128_000  # assumed, until the provider finds a prompt too long
SMALLEST_WINDOW = 512
PAUSES = (1, 4, 15)  # in seconds, before each further try
LONGEST_PAUSE = 60
REMEMBERED_TURNS = 500
# Showing an answer takes time in proportion to its length, so a long one is not shown for every piece.
SHORT_ANSWER, SHOWING_SECONDS = 2000, 0.05


@dataclass(frozen=True)
class Spent:
    prompt_tokens: int = 0
    answer_tokens: int = 0
    usd: float | None = 0  # None at an unknown price
    estimated: bool = False  # the provider gave no count

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.answer_tokens

    def __add__(self, other: Self) -> "Spent":
        return Spent(
            self.prompt_tokens + other.prompt_tokens,
            self.answer_tokens + other.answer_tokens,
            None if self.usd is None or other.usd is None else self.usd + other.usd,
            self.estimated or other.estimated,
        )

    def __str__(self) -> str:
        cost = "cost unknown" if self.usd is None else f"${self.usd:.4f}" if self.usd else "no cost"
        return f"{'about ' * self.estimated}{self.prompt_tokens:,} tokens in and {self.answer_tokens:,} out, {cost}"


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...]
    truncated: bool
    spent: Spent  # with the tries that failed before it
    thoughts: tuple[Thought, ...] = ()  # those that must be stored with its calls


class ChatModel:
    def __init__(self, name: str, settings: ModelSettings, model: Model) -> None:
        self.name = name
        self.settings = settings
        self.takes_tools = settings.tool_calls != "schema"
        self.window = HOSTED_WINDOW
        self._model = model
        self._thoughts = LRUCache[str, tuple[Thought, ...]](REMEMBERED_TURNS)  # by the id of the turn's first call
        self._on_spent: Callable[[Spending], None] = lambda _: None
        self._unreported = Spent()

    def for_caller(self, name: str, on_spent: Callable[[Spending], None]) -> Self:
        """Returns a copy with the same connection and its own count, as several chats may use one model at once."""
        own = copy(self)
        own.name, own._on_spent, own._unreported = name, on_spent, Spent()
        return own

    def take_spent(self) -> Spent:
        """Returns and resets what was spent but is in no reply, as when a request failed or was cancelled."""
        spent, self._unreported = self._unreported, Spent()
        return spent

    async def prepare(self) -> None:
        """Waits until the model can answer, and learns its window and whether it takes tools."""
        traits = await self._model.chat_traits()
        own = self.settings.context_tokens if "context_tokens" in self.settings.model_fields_set else None
        self.window = min(filter(None, [own, traits.context_tokens]), default=HOSTED_WINDOW)
        self.takes_tools &= traits.takes_tools or self.settings.tool_calls == "native"

    def answer_tokens(self, most: int) -> int:
        return min(most, self.window // 4)

    def shrink_below(self, request: ChatRequest) -> bool:
        """Shrinks the window after `request` proved too long. Returns False if it can shrink no further."""
        window = int(0.7 * min(self.window, size_of(request) + request.max_tokens))
        self.window = max(window, SMALLEST_WINDOW)
        return window > SMALLEST_WINDOW

    async def reply(self, request: ChatRequest, on_text: Callable[[str], None] | None = None) -> Reply:
        """Gets a whole reply, with retries. `on_text` gets all the text so far, which restarts at each try."""
        for pause in PAUSES:
            try:
                return await self._reply_once(request, on_text)
            except ModelError as error:
                if not may_pass(error) or error.retry_after > LONGEST_PAUSE:
                    raise
                await asyncio.sleep(error.retry_after or pause)
        return await self._reply_once(request, on_text)

    async def close(self) -> None:
        await asyncio.shield(self._model.close())

    async def _reply_once(self, request: ChatRequest, on_text: Callable[[str], None] | None) -> Reply:
        messages = tuple(map(self._with_thoughts, request.messages))
        try:
            return await self._read(replace(request, messages=messages), on_text)
        except ModelError as error:
            turns = {message.calls[0].id for message in messages if message.thoughts}
            if not (turns and _may_be_due_to_thoughts(error)):
                raise
        for turn in turns:
            self._thoughts[turn] = ()
        return await self._read(replace(request, messages=tuple(map(self._with_thoughts, messages))), on_text)

    def _with_thoughts(self, message: Message) -> Message:
        is_calling = message.role == "assistant" and message.calls
        stored = message.thoughts if self.settings.provider == "openai" else ()  # a run may go on with another provider
        return replace(message, thoughts=self._thoughts.get(message.calls[0].id, stored)) if is_calling else message

    async def _read(self, request: ChatRequest, on_text: Callable[[str], None] | None) -> Reply:
        """Sends one request, and counts it however it ends. All of chat, the agent and the pipeline pass here."""
        answer = Answer()
        try:
            await self._stream(request, answer, on_text)
        except BaseException as error:
            has_begun = answer.length or answer.counted.prompt_tokens
            if has_begun or not isinstance(error, ModelError) or was_taken_on(error):
                self._count(request, answer, is_whole=False)
            raise
        self._count(request, answer, is_whole=True)
        if calls := answer.calls():
            self._thoughts[calls[0].id] = answer.thoughts()
        required = tuple(thought for thought in answer.thoughts() if calls and thought.is_required)
        return Reply(answer.text(), calls, answer.truncated, self.take_spent(), required)

    async def _stream(self, request: ChatRequest, answer: Answer, on_text: Callable[[str], None] | None) -> None:
        """A long answer is shown at intervals, since each showing costs time in proportion to its length."""
        timer: asyncio.TimerHandle | None = None

        def show() -> None:
            nonlocal timer
            timer = None
            if on_text:
                on_text(answer.text())

        try:
            async with aclosing(self._model.stream(replace(request, is_conversation=True))) as events:
                async for event in events:
                    answer.add(event)
                    if not (on_text and isinstance(event, Piece)) or timer:
                        continue
                    if answer.length < SHORT_ANSWER:
                        show()
                    else:
                        timer = asyncio.get_running_loop().call_later(SHOWING_SECONDS, show)
        finally:
            if timer:
                timer.cancel()
                show()

    def _count(self, request: ChatRequest, answer: Answer, *, is_whole: bool) -> None:
        """Adds up the cost. An answer that was cut short is estimated, as the provider's count is missing or old."""
        counted = answer.counted
        read, written = counted.prompt_tokens or size_of(request), counted.answer_tokens
        if not (is_whole and written):
            written = max(written, count_tokens(answer.everything()))
        usd = providers.cost(self.settings, read, written, counted.cache_read_tokens, counted.cache_written_tokens)
        self._unreported += Spent(read, written, usd, estimated=not (is_whole and counted.prompt_tokens))
        self._on_spent(Spending(self.name, read, written, usd))


def size_of(request: ChatRequest) -> int:
    """Estimates the request's size in tokens."""
    calls = [call for message in request.messages if message.role == "assistant" for call in message.calls]
    structure = json.dumps([*map(asdict, request.tools), *map(asdict, calls)], ensure_ascii=False)
    return count_tokens(request.text + structure) + 5 * len(request.messages)


def is_down(error: ModelError) -> bool:
    """Whether the server is down for now, as opposed to a wrong key, address or name, which no waiting mends."""
    return isinstance(error, ModelUnreachableError) or may_pass(error)


def _may_be_due_to_thoughts(error: ModelError) -> bool:
    """Whether it may work without thoughts. They take room, and Anthropic refuses them after any pruning."""
    if isinstance(error, RefusedError):
        return error.status in (400, 422) and bool(
            re.search("(?i)thinking|reasoning|signature|extra_content|encrypted", error.detail)
        )
    return isinstance(error, PromptTooLongError)
