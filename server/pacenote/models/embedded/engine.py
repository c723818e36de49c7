"""The embedded engine as a `Model`. It attaches to the shared daemon whenever it needs one."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, closing
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from pacenote.config.schema import DEFAULT_PRESET, PRESETS, ModelSettings
from pacenote.errors import ModelError, ModelUnreachableError, PreemptedError
from pacenote.models.base import ChatTraits, Device, ModelRequest, StreamEvent, Traits
from pacenote.models.embedded.link import Link, attach
from pacenote.models.embedded.options import IN_ADVANCE, EngineOptions
from pacenote.models.llamacpp import LlamaCpp

# "notice" is said once and stays true; the others are states.
ProgressKind = Literal["downloading", "loading", "ready", "notice"]
OnProgress = Callable[[ProgressKind, str, int | None], None]  # with a message, and a download's percentage
RETRY_SECONDS = 30
CRASHED = "The embedded engine crashed. It restarts when it is next needed."


class Serving(NamedTuple):
    now: LlamaCpp
    in_advance: LlamaCpp
    device: Device


class Embedded:
    def __init__(self, settings: ModelSettings, report: OnProgress, *, for_chat: bool = False) -> None:
        self._for_chat = for_chat
        self._settings = settings
        self._report = report
        self._name = settings.name or DEFAULT_PRESET  # becomes the fallback's, if the hub refuses the default
        self._life: asyncio.Task[None] | None = None
        self._serving: asyncio.Future[Serving] | None = None

    async def traits(self) -> Traits:
        serving = await self._served()
        traits = await serving.now.traits()
        return replace(traits, spare_slot=traits.format != "chat", remembers=True, device=serving.device)

    async def chat_traits(self) -> ChatTraits:
        return await (await self._served()).now.chat_traits()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        serving = await self._served()
        life = self._life
        assert life
        try:
            async with aclosing((serving.in_advance if request.in_advance else serving.now).stream(request)) as events:
                async for event in events:
                    yield event
        except ModelUnreachableError:
            if request.in_advance:
                raise PreemptedError("The engine has other work.") from None
            await asyncio.wait([life], timeout=1)  # the connection breaks a moment before the exit is seen
            if life.done():
                raise ModelError(CRASHED) from None
            raise

    async def knows(self, marker: str) -> bool:
        return await (await self._served()).now.knows(marker)

    async def close(self) -> None:
        """Leaves the engine running, for others."""
        if self._life:
            if self._serving:  # otherwise it is already clearing up
                self._life.cancel()
            await asyncio.wait([self._life])

    async def _served(self) -> Serving:
        if self._serving is None:
            self._serving = asyncio.get_running_loop().create_future()
            self._serving.add_done_callback(lambda done: done.cancelled() or done.exception())  # maybe nobody waits
            self._life = asyncio.create_task(self._live(self._serving))
        return await asyncio.shield(self._serving)  # a keystroke cancels its own wait, never a download

    async def _live(self, serving: asyncio.Future[Serving]) -> None:
        """Stays attached until the engine crashes, goes idle or changes its device, or this is closed."""
        ready = None
        try:
            while ready is None:
                self._report("loading", f"Starting {self._name}.", None)
                with closing(await attach(self._options(), 60 * self._settings.idle_minutes)) as link:
                    if ready := await self._once_ready(link):
                        self._report("ready", "", None)
                        serving.set_result(ready)
                        await link.next_report()
        except (ModelError, OSError) as error:
            serving.set_exception(ModelError(str(error), retry_after=RETRY_SECONDS))
        finally:
            self._serving = None
            serving.cancel()
            if ready:
                await asyncio.gather(ready.now.close(), ready.in_advance.close())

    async def _once_ready(self, link: Link) -> Serving | None:
        """None if another model is to be used instead."""
        while report := await link.next_report():
            if report.kind == "error":
                raise ModelError(report.text)
            if report.kind == "instead":
                self._name = report.text
                return None
            if report.kind == "ready":
                device = Device(**json.loads(report.text))
                if device.failure:
                    self._report("notice", device.failure, None)
                each = ({"url": url, "name": self._name} for url in (link.url, link.url + IN_ADVANCE))
                now, in_advance = (LlamaCpp(self._settings.model_copy(update=own), link.key) for own in each)
                return Serving(now, in_advance, device)
            if report.kind in ("downloading", "loading", "notice"):
                self._report(report.kind, report.text, report.percent)
        raise ModelError(CRASHED)

    def _options(self) -> EngineOptions:
        """The engine works in no project's folder, so a file's path is made whole."""
        name, path, settings = self._name, Path(self._name).expanduser(), self._settings
        is_file = os.path.isfile(path)  # noqa: PTH113 - pathlib's raises if the name is too long
        name = name.lower() if name.lower() in PRESETS else str(path.absolute()) if is_file else name
        return EngineOptions(name, self._for_chat, settings.context_tokens, settings.threads, settings.gpu)
