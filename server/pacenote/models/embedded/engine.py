"""Starts, watches and stops the child process that serves the embedded model."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Literal

from pacenote import children
from pacenote.children import Child
from pacenote.config.schema import DEFAULT_PRESET, ModelSettings
from pacenote.errors import ModelError, PromptTooLongError
from pacenote.models.base import ChatTraits, ModelRequest, StreamEvent, Traits
from pacenote.models.http import RefusedError
from pacenote.models.llamacpp import LlamaCpp

# "notice" is said once and stays true; the others are states.
ProgressKind = Literal["downloading", "loading", "ready", "notice"]
OnProgress = Callable[[ProgressKind, str, int | None], None]  # with a message, and a download's percentage
RETRY_SECONDS = 30


class Embedded:
    def __init__(self, settings: ModelSettings, report: OnProgress, *, for_chat: bool = False) -> None:
        self._for_chat = for_chat
        self._settings = settings
        self._report = report
        self._name = settings.name or DEFAULT_PRESET  # becomes the fallback's, if the hub refuses the default
        self._life: asyncio.Task[None] | None = None
        self._serving: asyncio.Future[LlamaCpp] | None = None
        self._answering = 0
        self._last_used = 0.0

    async def traits(self) -> Traits:
        traits = await (await self._server()).traits()
        return replace(traits, spare_slot=traits.format != "chat")

    async def chat_traits(self) -> ChatTraits:
        return await (await self._server()).chat_traits()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        server = await self._server()
        life = self._life
        assert life
        self._answering += 1
        try:
            async with aclosing(server.stream(request)) as events:
                async for event in events:
                    yield event
        except ModelError as error:
            if not isinstance(error, RefusedError | PromptTooLongError):
                await asyncio.wait([life], timeout=1)  # the connection breaks a moment before the exit is seen
            if life.done():
                raise ModelError("The embedded engine crashed. It restarts when it is next needed.") from None
            raise
        finally:
            self._answering -= 1
            self._last_used = time.monotonic()

    async def knows(self, marker: str) -> bool:
        return await (await self._server()).knows(marker)

    async def close(self) -> None:
        if self._life:
            if self._serving:  # otherwise it is already clearing up
                self._life.cancel()
            await asyncio.wait([self._life])

    async def _server(self) -> LlamaCpp:
        self._last_used = time.monotonic()
        if self._serving is None:
            self._serving = asyncio.get_running_loop().create_future()
            self._serving.add_done_callback(lambda done: done.cancelled() or done.exception())  # maybe nobody waits
            self._life = asyncio.create_task(self._live(self._serving))
        return await asyncio.shield(self._serving)  # a keystroke cancels its own wait, never a download

    async def _live(self, serving: asyncio.Future[LlamaCpp]) -> None:
        """Starts the child, and serves from it until it crashes, goes idle or is closed."""
        process = server = None
        try:
            self._report("loading", f"Starting {self._name}.", None)
            process = await Child.start(children.python("pacenote.models.embedded.child"))
            server = await self._start(process)
            self._report("ready", "", None)
            serving.set_result(server)
            await self._until_idle_or_gone(process)
        except (ModelError, OSError) as error:
            serving.set_exception(ModelError(str(error), retry_after=RETRY_SECONDS))
        finally:
            self._serving = None
            serving.cancel()
            if process:
                await process.end()  # with no grace: in prefill it would not notice
            if server:
                await server.close()

    async def _start(self, process: Child) -> LlamaCpp:
        key = secrets.token_urlsafe(32)  # sent down the pipe, since other users can read a command line
        options = {"name": self._name, "key": key, "for_chat": self._for_chat}
        options |= self._settings.model_dump(include={"context_tokens", "threads"})
        process.send(json.dumps(options).encode() + b"\n")
        async for line in process.output:
            kind, text, percent = json.loads(line)
            if kind == "error":
                raise ModelError(text)
            if kind == "listening":
                return LlamaCpp(self._settings.model_copy(update={"url": text, "name": self._name}), key)
            if kind == "instead":
                self._name = text
            else:
                self._report(kind, text, percent)
        await process.wait()
        raise ModelError(
            f"The embedded engine exited with {process.exit_code} while loading {self._name}. "
            "Check that it is a whole GGUF file that fits in memory, or choose another model."
        )

    async def _until_idle_or_gone(self, process: Child) -> None:
        idle_seconds = 60 * self._settings.idle_minutes
        self._last_used = time.monotonic()
        while process.is_running:
            left = idle_seconds if self._answering else self._last_used + idle_seconds - time.monotonic()
            if left <= 0:
                return
            await process.wait(left)
