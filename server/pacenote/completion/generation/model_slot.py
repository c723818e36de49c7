"""Holds the model that the settings name, and swaps it when they name another."""

import asyncio
from collections.abc import Callable

from pacenote.config.schema import Settings
from pacenote.models.completion_model import CompletionModel
from pacenote.models.providers import Connect
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending

NO_MODEL = 'completion.model is "none".'


class ModelSlot:
    def __init__(self, status: StatusBoard, connect: Connect, on_spent: Callable[[Spending], None]) -> None:
        self.model: CompletionModel | None = None
        self._status = status
        self._connect = connect
        self._on_spent = on_spent
        self._closing: set[asyncio.Task[None]] = set()

    def use(self, settings: Settings) -> None:
        name = settings.completion.model
        wanted = settings.model_named(name)
        if wanted != (self.model and self.model.settings):
            self._retire()
            self._status.report("answer", "ready")
            if wanted:
                self.model = CompletionModel(name, wanted, self._status, self._connect, self._on_spent)
        self._status.name_model(name)
        if self.model is None:
            self._status.report("engine", "ready" if settings.completion.drafts else "off", NO_MODEL)

    async def close(self) -> None:
        self._retire()
        await asyncio.gather(*self._closing)

    def _retire(self) -> None:
        if self.model:
            closing = asyncio.create_task(self.model.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self.model = None
        self._status.report("engine", "ready")
