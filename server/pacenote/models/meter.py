"""Watches a model at work: says when it is thinking, and counts what each request spent."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models.base import ModelRequest, Piece, Prefill, StreamEvent, TextRequest
from pacenote.models.failures import was_taken_on
from pacenote.models.providers import cost
from pacenote.models.tokens import count_tokens
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending

NOTICEABLE_SECONDS = 0.3  # longer than the gap between keys, so that the status does not blink as the user types


@dataclass
class Meter:
    model: str
    settings: ModelSettings
    status: StatusBoard
    on_spent: Callable[[Spending], None]

    async def watch(
        self, request: ModelRequest, events: AsyncGenerator[StreamEvent, None]
    ) -> AsyncGenerator[StreamEvent, None]:
        """Passes the events on. Tokens are estimated, as most answers are closed before the provider's count."""
        thinking = asyncio.get_running_loop().call_later(NOTICEABLE_SECONDS, self.status.report, "work", "thinking")
        if not request.max_tokens:
            thinking.cancel()
        read, pieces, was_refused = None, list[str](), False
        try:
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, Prefill):
                        read = event.computed
                    elif isinstance(event, Piece):
                        pieces.append(event.text)
                    yield event
        except ModelError as error:
            was_refused = not pieces and not was_taken_on(error)
            raise
        finally:
            thinking.cancel()
            self.status.report("work", "ready")
            if not was_refused:
                read, written = _size(request) if read is None else read, count_tokens("".join(pieces))
                self.on_spent(Spending(self.model, read, written, cost(self.settings, read, written)))


def _size(request: ModelRequest) -> int:
    suffix = request.suffix if isinstance(request, TextRequest) else None
    return count_tokens(request.text + (suffix or ""))
