"""Chooses the richest prompt that the engine can read in the time there is."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from pacenote.completion.anchor import Anchor, Budget, drop_anchor
from pacenote.completion.engine import Engine
from pacenote.completion.place import Place
from pacenote.completion.prompt import build_request
from pacenote.context.index.indexer import Indexer
from pacenote.context.receivers import access_at_end
from pacenote.context.related import Excerpt, late_members
from pacenote.context.tokens import count_tokens
from pacenote.models.base import Request, TextRequest, Traits
from pacenote.models.providers import runs_locally
from pacenote.templates import Templates

# Seconds of reading that may stand before an answer.
WHILE_TYPING, AT_REST, FOR_THE_SUFFIX, FOR_MEMBERS = 1.0, 3.0, 0.5, 0.15
FIRST_TOKENS, FEWEST_SUFFIX_TOKENS = 256, 48
HEADROOM = 0.1  # of the budget: for the members of a receiver, and for moving down without moving the prompt's start
LEAST_IDLE_SECONDS = 1.0
CATCH_UP_SECONDS = 0.3
NEAR_ROWS = 40  # within these, other files need not be ranked again


@dataclass(frozen=True)
class Plan:
    anchor: Anchor
    request: Request
    related: tuple[Excerpt, ...]


class Planner:
    def __init__(self, engine: Engine, indexer: Indexer, may_send: Callable[[Place, str], bool]) -> None:
        self._engine = engine
        self._indexer = indexer
        self._may_send = may_send
        self._templates = Templates()
        self._anchor: Anchor | None = None
        self._larger: Anchor | None = None  # the one that the engine reads while the user is idle
        self._members: tuple[Excerpt, ...] = ()
        self._slot = 0
        self._dropping: asyncio.Task[Anchor] | None = None

    def forget(self) -> None:
        self._anchor = self._larger = self._dropping = None

    def holds(self, place: Place) -> bool:
        return bool(self._anchor and self._anchor.holds(place.cursor))

    async def plan(
        self, place: Place, lines: list[str], traits: Traits, *, seconds: float, invoked: bool = False
    ) -> Plan:
        if self._dropping:  # a keystroke cancelled its request, but typing must not starve every one
            await self._adopt(self._dropping)
        tokens = self._affordable(place, traits, seconds, invoked=invoked)
        for anchor in filter(None, (None if traits.spare_slot else self._larger, self._anchor)):
            is_enough = self._engine.speculates and not invoked
            if anchor.holds(place.cursor) and (
                is_enough or (anchor.tokens >= 0.75 * tokens and anchor.revision == place.revision)
            ):
                plan = self._plan(anchor, place, traits)
                if self._engine.unread(plan.request) <= tokens or anchor.tokens <= tokens:
                    self._use(anchor)
                    return self._with_members(plan, place, traits)
        old = self._anchor
        if old and old.tokens > tokens and old.start.uri == place.cursor.uri and old.revision == place.revision:
            limit = self._engine.budget(place.settings.completion, traits)
            anchor = await self._drop(place, lines, traits, min(limit, int(old.tokens / (1 - HEADROOM))), like=old)
            if self._engine.unread((plan := self._plan(anchor, place, traits)).request) <= tokens:
                self._use(anchor)
                return plan
        self._dropping = asyncio.create_task(self._drop(place, lines, traits, tokens))
        return self._plan(await self._adopt(self._dropping), place, traits)

    async def idle_seconds(self, place: Place, traits: Traits) -> float | None:
        """How long the user should be idle before the prompt grows, or None if it has all it can have.

        With one slot, a keystroke during growth costs the old prompt. Waiting as long as that takes to read again
        keeps the loss within the time that the user has already shown they can spare.
        """
        if self._anchor and self._anchor.tokens >= self._full(place, traits):
            await self._indexer.settle()  # it may yet bring files that the prompt lacks
        anchor, speed = self._anchor, self._engine.speed
        if anchor is None or not anchor.holds(place.cursor):
            return None
        is_fresh = anchor.revision == place.revision and abs(anchor.related_row - place.cursor.row) <= NEAR_ROWS
        if is_fresh and anchor.tokens >= self._full(place, traits):
            return None
        if speed and self._full(place, traits) <= speed * WHILE_TYPING:
            return 0 if is_fresh else LEAST_IDLE_SECONDS
        return (
            LEAST_IDLE_SECONDS
            if traits.spare_slot
            else max(anchor.tokens / speed if speed else AT_REST, LEAST_IDLE_SECONDS)
        )

    async def grow(self, place: Place, lines: list[str], traits: Traits) -> None:
        """In the spare slot, growth that a keystroke interrupts goes on from there in the next pause."""
        assert self._anchor
        anchor, full = self._larger, self._full(place, traits)
        if not (anchor and anchor.holds(place.cursor) and anchor.revision == place.revision):
            doubled = max(2 * self._anchor.tokens, self._affordable(place, traits, AT_REST))
            anchor = self._larger = await self._drop(
                place, lines, traits, full if traits.spare_slot else min(doubled, full)
            )
        request = self._plan(anchor, place, traits, slot=1 - self._slot).request
        started, unread = time.monotonic(), self._engine.unread(request)
        try:
            await self.warm(request, aside=traits.spare_slot)
        except asyncio.CancelledError:
            if not traits.spare_slot:
                left = max(unread - (time.monotonic() - started) * (self._engine.speed or 0), 0)
                self._engine.has_read = request.text[: int(len(request.text) * (1 - left / count_tokens(request.text)))]
            raise
        self._slot, self._engine.has_read = 1 - self._slot, request.text
        self._use(anchor)

    async def warm(self, request: Request, *, aside: bool = False) -> None:
        if aside or self._engine.unread(request):
            async for _ in self._engine.stream(replace(request, max_tokens=0), aside=aside):
                pass

    def _full(self, place: Place, traits: Traits) -> int:
        return int(self._engine.budget(place.settings.completion, traits) * (1 - HEADROOM))

    def _affordable(self, place: Place, traits: Traits, seconds: float, *, invoked: bool = False) -> int:
        """An untimed engine starts small if it may be a CPU, unless the user has asked and will wait."""
        speed, full = self._engine.speed, self._full(place, traits)
        if speed is None:
            return (
                min(FIRST_TOKENS, full)
                if runs_locally(self._engine.settings) and self._engine.speculates and not invoked
                else full
            )
        return min(max(int(speed * seconds), FIRST_TOKENS), full)

    async def _drop(
        self, place: Place, lines: list[str], traits: Traits, tokens: int, like: Anchor | None = None
    ) -> Anchor:
        await self._indexer.catch_up(CATCH_UP_SECONDS)
        speed = self._engine.speed
        suffix_tokens = max(int(speed * FOR_THE_SUFFIX), FEWEST_SUFFIX_TOKENS) if speed else tokens
        budget = Budget(tokens, suffix_tokens * (traits.format != "prefix"), place.settings.completion.related_files)
        return await asyncio.to_thread(drop_anchor, place.cursor, place.view(lines), place.revision, budget, like)

    async def _adopt(self, dropping: asyncio.Task[Anchor]) -> Anchor:
        await asyncio.wait([dropping])
        self._dropping = None
        self._use(dropping.result())
        return dropping.result()

    def _use(self, anchor: Anchor) -> None:
        if anchor is not self._anchor:
            self._anchor, self._members = anchor, ()
        if anchor is self._larger:
            self._larger = None

    def _with_members(self, plan: Plan, place: Place, traits: Traits) -> Plan:
        """Once in the prompt they stay until others come, since taking them out would cost a read too."""
        anchor, cursor, speed = plan.anchor, place.cursor, self._engine.speed
        room = int(self._engine.budget(place.settings.completion, traits) * HEADROOM) - count_tokens(
            anchor.since(cursor)[0]
        )
        room = min(room, int(speed * FOR_MEMBERS)) if speed else room
        receiver = access_at_end(cursor.line_before)
        if not receiver or not place.settings.completion.related_files or room < FEWEST_SUFFIX_TOKENS:
            return plan
        scope = anchor.view.scope(cursor.row, cursor.before[: cursor.before.rindex(receiver) + len(receiver)] + ".")
        old, self._members = (
            self._members,
            tuple(late_members(anchor.view, scope, room, anchor.related)) or self._members,
        )
        richer = self._plan(anchor, place, traits)
        if speed and self._engine.unread(richer.request) - self._engine.unread(plan.request) > 2 * speed * FOR_MEMBERS:
            self._members = old
            return plan
        return richer

    def _plan(self, anchor: Anchor, place: Place, traits: Traits, slot: int | None = None) -> Plan:
        """Exclusions are checked here too, as the index and the anchor may be older than they are."""
        related, members = (
            tuple(excerpt for excerpt in excerpts if self._may_send(place, excerpt.path))
            for excerpts in (anchor.related, self._members if anchor is self._anchor else ())
        )
        max_tokens = place.settings.completion.max_tokens
        request = build_request(anchor, place.cursor, related, members, traits, self._templates, max_tokens)
        if traits.spare_slot and isinstance(request, TextRequest):
            request = replace(request, slot=self._slot if slot is None else slot)
        return Plan(anchor, request, related + members)
