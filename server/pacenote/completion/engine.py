"""A configured model, with what has been learnt about it while typing."""

import asyncio
import time
from typing import Literal

from pacenote.completion.anchor import MOST_TYPED
from pacenote.config.schema import CompletionSettings, ModelSettings
from pacenote.errors import ModelError, ModelLoadingError
from pacenote.models.base import Model, Traits
from pacenote.models.providers import connect
from pacenote.status import StatusBoard

FEWEST_TOKENS = 128


class Engine:
    def __init__(self, name: str, settings: ModelSettings, board: StatusBoard) -> None:
        self.name = name
        self.settings = settings
        self._board = board
        self._model: Model | None = None
        self._notice = ""
        self._most_tokens: int | None = None
        self._failure = ""
        self._resume_at = 0.0

    @property
    def model(self) -> Model:
        self._model = self._model or connect(self.settings, self._report)
        return self._model

    @property
    def pause(self) -> str:
        """The failure after which automatic requests should still hold off, if there is one."""
        return self._failure if time.monotonic() < self._resume_at else ""

    def budget(self, settings: CompletionSettings, traits: Traits) -> int:
        """The most tokens that a prompt may have."""
        limits = [settings.prompt_tokens, self._most_tokens]
        if traits.context_tokens:
            limits.append(traits.context_tokens - settings.max_tokens - MOST_TYPED // 3)
        return max(min(limit for limit in limits if limit is not None), FEWEST_TOKENS)

    def shrink_below(self, tokens: int) -> bool:
        """After a prompt of this budget proved too long. False if there is no shorter one."""
        self._most_tokens = tokens // 2
        return tokens > FEWEST_TOKENS

    def failed(self, error: ModelError) -> None:
        self._failure, self._resume_at = str(error), time.monotonic() + error.retry_after
        self._board.report("engine", "ready")
        self._board.report("answer", "loading" if isinstance(error, ModelLoadingError) else "error", str(error))

    def succeeded(self) -> None:
        self._resume_at = 0
        self._board.report("answer", "ready", self._notice)

    async def close(self) -> None:
        if self._model:
            await asyncio.shield(self._model.close())

    def _report(self, kind: Literal["downloading", "loading", "ready", "notice"], message: str) -> None:
        if kind == "notice":
            self._notice = message
            self._board.notice(message)
        else:
            self._board.report("engine", kind, message)
            if kind == "ready":
                self.succeeded()
