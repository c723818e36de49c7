"""The next-edit model that the settings name. It works only while ghost text has no use for the machine."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import NamedTuple

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models.base import Finish, Model, Piece, TextRequest
from pacenote.models.meter import Meter
from pacenote.models.providers import Connect
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending

PAUSE_SECONDS, WATCH_SECONDS = 0.4, 0.01
UNRATED = 0.5  # the chance of a rewrite from a provider that gives no probabilities, and the least that is shown


class Answer(NamedTuple):
    text: str
    chance: float


class NextEditModel:
    def __init__(
        self,
        name: str,
        settings: ModelSettings,
        connect: Connect,
        notice: Callable[[str], None],
        on_spent: Callable[[Spending], None],
    ) -> None:
        self.settings = settings
        self._notice = notice
        self._model: Model = connect(settings, self._report)
        # The status is ghost text's, so this model has a board of its own.
        self._meter = Meter(settings.name or name, settings, StatusBoard(lambda _: None, notice), on_spent)
        self._resume_at, self._failure = 0.0, ""

    async def answer(self, request: TextRequest, is_busy: Callable[[], bool]) -> Answer:
        """Waits for a pause, and starts again if ghost text needs the machine meanwhile. Raises ModelError."""
        loop = asyncio.get_running_loop()
        if loop.time() < self._resume_at:
            raise ModelError(self._failure)
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            if is_busy():
                continue
            writing = asyncio.create_task(self._write(request))
            try:
                while not (writing.done() or is_busy()):
                    await asyncio.wait([writing], timeout=WATCH_SECONDS)
                if writing.done():
                    return writing.result()
            except ModelError as error:
                self._resume_at, self._failure = loop.time() + error.retry_after, str(error)
                self._notice(f"The next-edit model has failed. {error}")
                raise
            finally:
                writing.cancel()

    async def close(self) -> None:
        await asyncio.shield(self._model.close())

    async def _write(self, request: TextRequest) -> Answer:
        """Its chance is that of its least likely token: most of a rewrite is copied, and near certain."""
        pieces: list[Piece] = []
        async with aclosing(self._meter.watch(request, self._model.stream(request))) as events:
            async for event in events:
                if isinstance(event, Piece):
                    pieces.append(event)
                elif isinstance(event, Finish) and event.truncated:
                    return Answer("", 0)
        least = min((piece.probability for piece in pieces if piece.probability is not None), default=UNRATED)
        return Answer("".join(piece.text for piece in pieces), least)

    def _report(self, kind: str, message: str, percent: int | None) -> None:
        if kind in ("notice", "downloading"):
            self._notice(message if kind == "notice" else "The next-edit model is being downloaded.")
