"""Keeps the anchor, and chooses the richest prompt that the engine can read in the time there is."""

import asyncio
from dataclasses import dataclass, replace

from pacenote.completion.anchor import Anchor, drop_anchor
from pacenote.completion.engine import Engine
from pacenote.completion.gate import Gate
from pacenote.completion.place import Place
from pacenote.completion.prompt import build_request
from pacenote.completion.sizing import Sizing
from pacenote.context.index.indexer import Indexer
from pacenote.context.receivers import access_at_end
from pacenote.context.related import Excerpt, late_members
from pacenote.models.base import Request, TextRequest
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates

CATCH_UP_SECONDS = 0.3
NEAR_ROWS = 20  # within these, other files need not be ranked again
NEARLY = 0.75  # a prompt with this share of what could be afforded is not worth reading anew
FEWEST_MEMBER_TOKENS = 30


@dataclass(frozen=True)
class Plan:
    anchor: Anchor
    request: Request
    related: tuple[Excerpt, ...]


class Planner:
    def __init__(self, engine: Engine, indexer: Indexer, gate: Gate) -> None:
        self._engine = engine
        self._indexer = indexer
        self._gate = gate
        self._templates = Templates()
        self._anchor: Anchor | None = None
        self._larger: Anchor | None = None  # the one that the engine reads while the user is idle
        self._dropping: asyncio.Task[Anchor] | None = None
        self._receiver = ""
        self._members: tuple[Excerpt, ...] = ()
        self._slot = 0

    def forget(self) -> None:
        self._anchor = self._larger = self._dropping = None

    def holds(self, place: Place) -> bool:
        return bool(self._anchor and self._anchor.holds(place.cursor))

    async def plan(self, place: Place, lines: list[str], sizing: Sizing, tokens: int, *, invoked: bool = False) -> Plan:
        """At most about `tokens` of its prompt are new to the engine."""
        if self._dropping:  # a keystroke cancelled its request, but fast typing must not starve every one
            await self._adopt(self._dropping)
        grows_later = self._engine.speculates and not invoked
        for anchor in (None if sizing.traits.spare_slot else self._larger, self._anchor):
            if anchor and anchor.holds(place.cursor) and (grows_later or _suffices(anchor, place, tokens)):
                plan = self._plan(anchor, place, sizing)
                if anchor.tokens <= tokens or self._engine.unread(plan.request) <= tokens:
                    self._use(anchor)
                    return self._with_members(plan, place, sizing)
        old = self._anchor
        if old and grows_later and _suffices(old, place, tokens):
            plan = await self._move(place, lines, sizing, sizing.with_headroom(old), like=old)
            if self._engine.unread(plan.request) <= tokens:
                return self._with_members(plan, place, sizing)
        return await self._move(place, lines, sizing, tokens)

    async def idle_seconds(self, place: Place, sizing: Sizing) -> float | None:
        """How long to wait before growing the prompt, or None if it has all that it can have."""
        if self._anchor and self._anchor.tokens >= sizing.full:
            await self._indexer.settle()  # it may yet bring files that the prompt lacks
        anchor = self._anchor
        if anchor is None or not anchor.holds(place.cursor):
            return None
        return None if anchor.tokens >= sizing.full and _is_current(anchor, place) else sizing.idle_seconds(anchor)

    async def grow(self, place: Place, sizing: Sizing) -> None:
        """In the spare slot, growth that a keystroke interrupts goes on from there in the next pause."""
        assert self._anchor
        anchor = self._larger
        if not (anchor and anchor.holds(place.cursor) and _is_current(anchor, place)):
            anchor = self._larger = await self._drop(place, place.lines(), sizing, sizing.grown(self._anchor))
        request = self._plan(anchor, place, sizing, slot=1 - self._slot).request
        if self._engine.unread(request):  # a short file may have nothing to add
            await self._engine.read_instead(request, aside=sizing.traits.spare_slot)
            self._slot = 1 - self._slot
        self._use(anchor)

    async def _move(
        self, place: Place, lines: list[str], sizing: Sizing, tokens: int, like: Anchor | None = None
    ) -> Plan:
        self._dropping = asyncio.create_task(self._drop(place, lines, sizing, tokens, like))
        return self._plan(await self._adopt(self._dropping), place, sizing)

    async def _drop(
        self, place: Place, lines: list[str], sizing: Sizing, tokens: int, like: Anchor | None = None
    ) -> Anchor:
        await self._indexer.catch_up(CATCH_UP_SECONDS)
        view, budget, origin = place.view(lines), sizing.budget(tokens), self._gate.origin_of(place.cursor)
        return await asyncio.to_thread(drop_anchor, place.cursor, view, place.revision, budget, like, origin)

    async def _adopt(self, dropping: asyncio.Task[Anchor]) -> Anchor:
        await asyncio.wait([dropping])
        self._dropping = None
        self._use(dropping.result())
        return dropping.result()

    def _use(self, anchor: Anchor) -> None:
        if anchor is not self._anchor:
            self._anchor, self._receiver, self._members = anchor, "", ()
        if anchor is self._larger:
            self._larger = None

    def _with_members(self, plan: Plan, place: Place, sizing: Sizing) -> Plan:
        """Once in the prompt they stay until others come, since taking them out would cost a read too."""
        anchor, cursor, receiver = plan.anchor, place.cursor, access_at_end(place.cursor.line_before)
        if receiver in ("", self._receiver) or not sizing.settings.related_files:
            return plan
        taken = count_tokens(plan.request.text) - sum(excerpt.tokens for excerpt in self._members)
        self._receiver, room, earlier = receiver, min(sizing.for_members, sizing.limit - taken), self._members
        if room < FEWEST_MEMBER_TOKENS:
            return plan
        scope = anchor.view.scope(cursor.row, cursor.before[: cursor.before.rindex(receiver)] + f"{receiver}.")
        self._members = tuple(late_members(anchor.view, scope, room, anchor.related)) or earlier
        richer = self._plan(anchor, place, sizing)
        # In some formats the whole file comes after them, and would be read again.
        if self._engine.speed and self._engine.unread(richer.request) > self._engine.unread(plan.request) + 2 * room:
            self._members = earlier
            return plan
        return richer

    def _plan(self, anchor: Anchor, place: Place, sizing: Sizing, slot: int | None = None) -> Plan:
        """Exclusions are checked here too, as the index and the anchor may be older than they are."""
        related, members = (
            tuple(excerpt for excerpt in excerpts if self._gate.may_send(place, excerpt.path))
            for excerpts in (anchor.related, self._members if anchor is self._anchor else ())
        )
        traits, max_tokens = sizing.traits, sizing.settings.max_tokens
        request = build_request(anchor, place.cursor, related, members, traits, self._templates, max_tokens)
        if traits.spare_slot and isinstance(request, TextRequest):
            request = replace(request, slot=self._slot if slot is None else slot)
        return Plan(anchor, request, related + members)


def _is_current(anchor: Anchor, place: Place) -> bool:
    """Whether its other files were chosen near here, from the index as it is now."""
    is_near = anchor.start.uri == place.cursor.uri and abs(anchor.related_row - place.cursor.row) <= NEAR_ROWS
    return is_near and anchor.revision == place.revision


def _suffices(anchor: Anchor, place: Place, tokens: int) -> bool:
    return anchor.tokens >= NEARLY * tokens and _is_current(anchor, place)
