"""Sends JSON to a model's server, and reads JSON or a stream of JSON back, within limits on size and time."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from difflib import get_close_matches
from typing import NamedTuple, TypeVar

import httpx

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models.base import ChatRequest, ChatTraits, Finish, Json, ModelRequest, StreamEvent, Traits
from pacenote.models.failures import Failures, StreamedError, may_pass, past_limit
from pacenote.models.http import NETWORK_ERRORS, Clients, RefusedError, is_loopback, is_web_page, opened, start_of
from pacenote.models.keys import ApiKey
from pacenote.models.listing import Listed, read_models
from pacenote.models.thinking import LeastThinking

CONNECT_SECONDS = 5
MOST_MESSAGE_BYTES = 8_000_000  # one line of a stream may hold a whole answer, escaped
MOST_ERROR_BYTES = 64_000
# A token comes in up to three lines and some 400 bytes.
MOST_STREAM_LINES, MOST_STREAM_BYTES = 1_000_000, 200_000_000
MOST_IDLE_SECONDS = 900  # of keep-alives, which hold off timeout_seconds while a request is queued or a model thinks
OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")  # of server-sent events
MOST_NAMED = 6  # models, in the message about one that is gone
T = TypeVar("T")


class Endpoint:
    def __init__(self, url: str, settings: ModelSettings, key: ApiKey, headers: dict[str, str] | None = None) -> None:
        self.url = url
        self._key = key
        self._failures = Failures(url, settings, key)
        self._seconds = settings.timeout_seconds
        self._idle_seconds = max(MOST_IDLE_SECONDS, settings.timeout_seconds)
        # llama-server drops a connection after a stream without saying so, which would fail the next request.
        kept_alive = 0 if settings.provider in ("llamacpp", "embedded") or is_loopback(url) else 1
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)  # each later wait has a deadline of its own
        limits = httpx.Limits(max_keepalive_connections=kept_alive)
        self._clients = Clients(url, headers=headers, timeout=timeout, limits=limits)

    async def close(self) -> None:
        await self._clients.close()

    async def ask(self, path: str, body: Json | None, read: Callable[[Json], T]) -> T:
        """GET, or POST if there is a body. `read` may take the reply's shape for granted."""
        async with self._exchange(path, body) as response:
            payload = await start_of(response, MOST_MESSAGE_BYTES, self._seconds)
        self._check_message(len(payload))
        return self._read(read, payload, response)

    async def stream(
        self, path: str, body: Json, read: Callable[[Json], list[StreamEvent]]
    ) -> AsyncGenerator[StreamEvent, None]:
        """Yields events from server-sent events or JSON lines. An answer that never finishes is an error."""
        finish, last_event = None, time.monotonic()
        async with self._exchange(path, body) as response:
            async for line in self._lines(response):
                payload = line.removeprefix(b"data:").strip()
                if payload == b"[DONE]":
                    finish = finish or Finish()
                elif payload and not line.startswith(OTHER_FIELDS):
                    for event in self._read(read, payload, response):
                        if isinstance(event, Finish):
                            finish = event
                        else:
                            yield event
                        last_event = time.monotonic()
                if time.monotonic() - last_event > self._idle_seconds:
                    raise past_limit(f"The wait for {self.url}", f"{self._idle_seconds:g} s of keep-alives")
        if finish is None:
            raise self._failures.broken_off()
        yield finish

    async def _lines(self, response: httpx.Response) -> AsyncIterator[bytes]:
        """Yields the response's lines. Each that is not blank has to come whole within the timeout."""
        # httpx's own aiter_lines has no limit, and also breaks at U+2028 and form feeds, which JSON strings may hold.
        pending, count, size = bytearray(), 0, 0
        chunks, now = response.aiter_bytes(), asyncio.get_running_loop().time
        deadline = now() + self._seconds
        while True:
            async with asyncio.timeout_at(deadline):
                if (chunk := await anext(chunks, None)) is None:
                    break
            *ends, rest = chunk.split(b"\n")
            count, size = count + len(ends), size + len(chunk)
            if count > MOST_STREAM_LINES or size > MOST_STREAM_BYTES:
                limit = f"{MOST_STREAM_LINES:,} lines" if count > MOST_STREAM_LINES else f"{MOST_STREAM_BYTES:,} bytes"
                raise past_limit(f"The stream from {self.url}", limit)
            for end in ends:
                self._check_message(len(pending) + len(end))
                yield (line := bytes(pending) + end)
                deadline = now() + self._seconds if line.strip() else deadline
                pending.clear()
            pending += rest
            self._check_message(len(pending))
        if not _is_cut_short(bytes(pending)):
            yield bytes(pending)

    @asynccontextmanager
    async def _exchange(self, path: str, body: Json | None) -> AsyncIterator[httpx.Response]:
        key = await self._key.get()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        method, url, seconds = "GET" if body is None else "POST", self.url + path, self._seconds
        try:
            async with (
                self._clients.lend() as client,
                opened(client, client.build_request(method, url, json=body, headers=headers), seconds) as response,
            ):
                if response.status_code in (401, 403):
                    self._key.forget()
                if not response.is_success:
                    raise await self._refusal(response)
                yield response
        except NETWORK_ERRORS as error:
            raise self._failures.unreachable(error) from None

    async def _refusal(self, response: httpx.Response) -> ModelError:
        """Builds the error for a failed response. If its body stalls, the status decides and it is not retried."""
        try:
            said = (await start_of(response, MOST_ERROR_BYTES, self._seconds)).decode(errors="replace")
        except TimeoutError as stall:
            refusal = self._failures.refusal(response.status_code, "", response.headers)
            return self._failures.unreachable(stall) if may_pass(refusal) else refusal
        return self._failures.refusal(response.status_code, said, response.headers)

    def _check_message(self, size: int) -> None:
        if size > MOST_MESSAGE_BYTES:
            raise past_limit(f"A message from {self.url}", f"{MOST_MESSAGE_BYTES:,} bytes")

    def _read(self, read: Callable[[Json], T], payload: bytes, response: httpx.Response) -> T:
        try:
            message = json.loads(payload.decode(errors="replace"))
            if message.get("error"):
                raise self._failures.within_stream(message)
            return read(message)
        except StreamedError as streamed:
            raise self._failures.within_stream({"error": streamed.error}) from None
        except RecursionError:
            raise past_limit(f"The nesting of a message from {self.url}", "Python's JSON parser") from None
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
            failure = self._failures.web_page if is_web_page(response, payload) else self._failures.not_understood
            raise failure() from None


class Call(NamedTuple):
    path: str
    body: Json
    read: Callable[[Json], list[StreamEvent]]


class ServedModel(ABC):
    """The base of every provider that is reached over HTTP."""

    default_url: str
    key_variable = ""  # the vendor's usual one, whose key goes to no address but the default
    headers: dict[str, str] | None = None
    list_path = "/v1/models"

    def __init__(self, settings: ModelSettings, key: str = "") -> None:
        # Routes start with /v1, unless the default address ends with it.
        given = settings.url if self.default_url.endswith("/v1") else settings.url.removesuffix("/v1")
        url = given or self.default_url
        api_key = ApiKey(settings, self.key_variable if url == self.default_url else "", key)
        self._settings = settings
        self._endpoint = Endpoint(url, settings, api_key, self.headers)
        self._least_thinking = LeastThinking([], [])
        self._living: str | None = None

    @abstractmethod
    async def traits(self) -> Traits: ...

    async def chat_traits(self) -> ChatTraits:
        return ChatTraits()

    async def models(self) -> list[Listed]:
        return await self._endpoint.ask(self.list_path, None, read_models)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        """Asks again for as long as each refusal teaches it to ask differently."""
        while True:
            call, has_begun = self._call(request), False
            try:
                async with aclosing(self._endpoint.stream(*call)) as events:
                    async for event in events:
                        has_begun = True
                        yield event
                return
            except RefusedError as refusal:
                if self._call(request)[:2] == call[:2]:  # or another request has learnt it meanwhile
                    self._learn_from(request, refusal)
                if has_begun or self._call(request)[:2] == call[:2]:
                    raise await self._with_living_models(refusal) from None

    async def close(self) -> None:
        await self._endpoint.close()

    @abstractmethod
    def _call(self, request: ModelRequest) -> Call: ...

    def _learn_from(self, request: ModelRequest, refusal: RefusedError) -> None:
        if isinstance(request, ChatRequest) and refusal.status in (400, 422):
            self._least_thinking.learn_from(request, refusal.detail)

    async def _with_living_models(self, refusal: RefusedError) -> RefusedError:
        if not refusal.is_about_the_model:
            return refusal
        if self._living is None:
            with suppress(ModelError):
                names = [
                    each.name for each in await self.models() if each.is_living and each.name != self._settings.name
                ]
                self._living = ", ".join(get_close_matches(self._settings.name, names, MOST_NAMED, 0))
        if not self._living:
            return refusal
        message = f"{refusal} Models that it serves now include {self._living}."
        return RefusedError(message, refusal.status, refusal.retry_after, refusal.may_pass, refusal.detail)


def _is_cut_short(last_line: bytes) -> bool:
    """Whether it is the start of a stream's line, as against a whole one, or something that is no stream at all."""
    is_begun = any(start.startswith(last_line[: len(start)]) for start in (b"data:", b"{", *OTHER_FIELDS))
    return is_begun and not last_line.rstrip().endswith((b"}", b"[DONE]"))
