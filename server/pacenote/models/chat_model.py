"""A model as chat and the agent use it: whole replies, retried when that may help, with what each one cost."""

import asyncio
import json
import secrets
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import asdict, dataclass, replace
from typing import Self

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, ModelLoadingError, ModelUnreachableError
from pacenote.models import providers
from pacenote.models.base import CallPiece, ChatRequest, Counted, Finish, Json, Model, Piece, ToolCall
from pacenote.models.http import RefusedError
from pacenote.models.tokens import count_tokens

HOSTED_WINDOW = 128_000  # assumed, until the provider finds a prompt too long
SMALLEST_WINDOW = 512
MOST_CHARACTERS = 1_000_000
PAUSES = (1, 4, 15)  # in seconds, before each further try
LONGEST_PAUSE = 60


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
    spent: Spent


class ChatModel:
    def __init__(self, name: str, settings: ModelSettings, model: Model) -> None:
        self.name = name
        self.settings = settings
        self.takes_tools = settings.tool_calls != "schema"
        self.window = HOSTED_WINDOW
        self._model = model

    async def prepare(self) -> None:
        """Waits until the model can answer, and learns its window and whether it takes tools."""
        traits = await self._model.chat_traits()
        own = self.settings.context_tokens if "context_tokens" in self.settings.model_fields_set else None
        self.window = min(filter(None, [own, traits.context_tokens]), default=HOSTED_WINDOW)
        self.takes_tools &= traits.takes_tools or self.settings.tool_calls == "native"

    def answer_tokens(self, most: int) -> int:
        return min(most, self.window // 4)

    def shrink_below(self, request: ChatRequest) -> bool:
        """After that request proved too long. False if there is no point in a shorter one."""
        window = int(0.7 * min(self.window, size_of(request) + request.max_tokens))
        self.window = max(window, SMALLEST_WINDOW)
        return window > SMALLEST_WINDOW

    async def reply(self, request: ChatRequest, on_text: Callable[[str], None] | None = None) -> Reply:
        """`on_text` gets the whole text so far, which starts afresh if the request has to be sent again."""
        for pause in PAUSES:
            try:
                return await self._read(request, on_text)
            except ModelError as error:
                if not _may_pass(error) or error.retry_after > LONGEST_PAUSE:
                    raise
                await asyncio.sleep(error.retry_after or pause)
        return await self._read(request, on_text)

    async def close(self) -> None:
        await asyncio.shield(self._model.close())

    async def _read(self, request: ChatRequest, on_text: Callable[[str], None] | None) -> Reply:
        text, pieces, counted, truncated, length = "", list[CallPiece](), Counted(0, 0), False, 0
        async with aclosing(self._model.stream(replace(request, is_conversation=True))) as events:
            async for event in events:
                if isinstance(event, Piece):
                    text, length = text + event.text, length + len(event.text)
                    if on_text:
                        on_text(text)
                elif isinstance(event, CallPiece):
                    pieces.append(event)
                    length += len(event.arguments) + 1
                elif isinstance(event, Counted):
                    prompt, answer = event.prompt_tokens, event.answer_tokens
                    counted = Counted(max(prompt, counted.prompt_tokens), max(answer, counted.answer_tokens))
                elif isinstance(event, Finish):
                    truncated = event.truncated
                if length > MOST_CHARACTERS:
                    raise ModelError(f"The answer passed the limit of {MOST_CHARACTERS:,} characters. Ask for less.")
        prompt = counted.prompt_tokens or size_of(request)
        answer = counted.answer_tokens or count_tokens(text + "".join(piece.arguments for piece in pieces))
        spent = Spent(prompt, answer, providers.cost(self.settings, prompt, answer), not counted.prompt_tokens)
        return Reply(text, _assembled(pieces), truncated, spent)


def size_of(request: ChatRequest) -> int:
    """An estimate, in tokens."""
    calls = [call for message in request.messages if message.role == "assistant" for call in message.calls]
    structure = json.dumps([*map(asdict, request.tools), *map(asdict, calls)], ensure_ascii=False)
    return count_tokens(request.text + structure) + 5 * len(request.messages)


def new_call(name: str, arguments: object, call_id: str = "") -> ToolCall:
    """The arguments may still be JSON text. Mistral wants an id of nine letters and digits."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments or "{}", strict=False)  # small models leave line breaks unescaped
    kept: Json | str = arguments if isinstance(arguments, dict | str) else json.dumps(arguments)
    return ToolCall(call_id or secrets.token_hex(5)[:9], name, kept)


def _assembled(pieces: list[CallPiece]) -> tuple[ToolCall, ...]:
    """Some servers number every call 0, so a new id starts a new call too."""
    calls: list[list[CallPiece]] = []
    latest: dict[int | None, list[CallPiece]] = {}
    for piece in pieces:
        begun = latest.get(piece.index)
        if begun is None or (piece.name and (piece.index is None or piece.id not in ("", begun[0].id))):
            begun = latest[piece.index] = []
            calls.append(begun)
        begun.append(piece)
    return tuple(new_call(own[0].name, "".join(piece.arguments for piece in own), own[0].id) for own in calls)


def is_down(error: ModelError) -> bool:
    """As against a wrong key, address or name, which no waiting will mend."""
    return isinstance(error, ModelUnreachableError) or _may_pass(error)


def _may_pass(error: ModelError) -> bool:
    is_passing = isinstance(error, RefusedError) and (error.status in (408, 409, 429) or error.status >= 500)
    return is_passing or isinstance(error, ModelLoadingError)
