"""What one step may spend: tokens, dollars and minutes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pacenote.config.schema import PipelineSettings
from pacenote.errors import OutOfBudgetError, SettingsError
from pacenote.models import providers
from pacenote.models.chat_model import ChatModel, Spent


class Budget:
    def __init__(self, limits: PipelineSettings) -> None:
        self.spent = Spent()
        self._limits = limits
        self._deadline = time.monotonic() + 60 * limits.max_minutes

    @property
    def tokens_left(self) -> int:
        return self._limits.max_tokens - self.spent.tokens

    @property
    def usd_left(self) -> float | None:
        return self._limits.max_usd and self._limits.max_usd - (self.spent.usd or 0)

    def admit(self, model: ChatModel, prompt_tokens: int) -> None:
        """Raises OutOfBudgetError if a prompt would pass a limit. The answer, whose size is unknown, still may."""
        price = providers.cost(model.settings, prompt_tokens, 0)
        if self.usd_left is not None:
            if price is None:
                raise SettingsError(f"A budget in dollars needs input_price and output_price in models.{model.name}.")
            if price >= self.usd_left:
                raise OutOfBudgetError(f"Going on would pass ${self._limits.max_usd:g} (pipeline.max_usd).")
        if prompt_tokens >= self.tokens_left:
            raise OutOfBudgetError(f"Going on would pass {self._limits.max_tokens:,} tokens (pipeline.max_tokens).")

    @asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                yield
        except TimeoutError:
            minutes = self._limits.max_minutes
            raise OutOfBudgetError(f"It has used its {minutes:g} minutes (pipeline.max_minutes).") from None
