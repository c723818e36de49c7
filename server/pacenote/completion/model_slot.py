"""Holds the model that the settings name, and swaps it when they name another."""

import asyncio
from collections.abc import Callable

from pacenote.completion.engine import Engine
from pacenote.completion.scheduler import Scheduler
from pacenote.config.schema import Settings
from pacenote.models.providers import Connect
from pacenote.status import StatusBoard

NO_MODEL = 'completion.model is "none".'


class ModelSlot:
    def __init__(self, board: StatusBoard, connect: Connect, schedule: Callable[[Engine], Scheduler]) -> None:
        self.scheduler: Scheduler | None = None
        self._board = board
        self._connect = connect
        self._schedule = schedule
        self._closing: set[asyncio.Task[None]] = set()

    def use(self, settings: Settings) -> None:
        name = settings.completion.model
        wanted = settings.model_named(name)
        if self.scheduler:
            self.scheduler.forget()
        if wanted != (self.scheduler and self.scheduler.engine.settings):
            self._retire()
            self._board.report("answer", "ready")
            if wanted:
                self.scheduler = self._schedule(Engine(name, wanted, self._board, self._connect))
        self._board.name_model(name)
        if self.scheduler is None:
            self._board.report("engine", "ready" if settings.completion.drafts else "off", NO_MODEL)

    def stop(self) -> None:
        if self.scheduler:
            self.scheduler.stop()

    async def close(self) -> None:
        self._retire()
        await asyncio.gather(*self._closing)

    def _retire(self) -> None:
        if self.scheduler:
            closing = asyncio.create_task(self.scheduler.engine.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self.scheduler = None
        self._board.report("engine", "ready")
