"""Gathers rows, and writes them a few seconds later in a thread, so that no keystroke waits for the disk."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from copy import copy

from pacenote.usage import store
from pacenote.usage.records import Feature, NextEditRow, RequestsRow, Spending, SpendingRow, SuggestionRow, UsageRow

GATHERING_SECONDS = 3


class Recorder:
    def __init__(self, on_failure: Callable[[str], None], gathering_seconds: float = GATHERING_SECONDS) -> None:
        self._on_failure = on_failure
        self._gathering_seconds = gathering_seconds
        self._suggestions: dict[int, SuggestionRow | NextEditRow] = {}
        self._requests: dict[tuple[str, str], RequestsRow] = {}
        self._spending: list[SpendingRow] = []
        self._writing: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()

    def note(self, row: SuggestionRow | NextEditRow) -> None:
        """Queues the row of a suggestion or a next edit. Call it again whenever the row changes."""
        self._suggestions[row.id] = row
        self._write_soon()

    def spend(self, spent: Spending, language: str) -> None:
        self._requests.setdefault((spent.model, language), RequestsRow(spent.model, language)).add(spent)
        self._write_soon()

    def spend_on(self, feature: Feature, spent: Spending) -> None:
        self._spending.append(SpendingRow(feature, *spent))
        self._write_soon()

    async def close(self) -> None:
        self._closing.set()
        if self._writing:
            await asyncio.shield(self._writing)

    def _write_soon(self) -> None:
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write())

    async def _write(self) -> None:
        while self._suggestions or self._requests or self._spending:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), self._gathering_seconds)
            rows: list[UsageRow | NextEditRow] = [
                *map(copy, self._suggestions.values()),
                *self._requests.values(),
                *self._spending,
            ]
            self._suggestions, self._requests, self._spending = {}, {}, []
            try:
                await asyncio.to_thread(store.write, rows)
            except store.UsageError as error:
                self._on_failure(f"Usage figures are not being kept. {error}")
