"""Gathers a prompt's context: as much as the model can read in time, starting with what it has read already."""

import asyncio
from dataclasses import replace

from cachetools import LRUCache

from pacenote.completion.cursor import Cursor
from pacenote.completion.prompt.anchor import Anchor, LeftAnchor, make_anchor
from pacenote.completion.prompt.builder import PromptContext, build_prompt
from pacenote.completion.prompt.sizing import AT_REST, Sizing
from pacenote.completion.request import Request
from pacenote.context.index.indexer import Indexer
from pacenote.context.receivers import access_at_end
from pacenote.context.related import Excerpt, late_members
from pacenote.errors import PromptTooLongError
from pacenote.models.base import ModelRequest
from pacenote.models.completion_model import CompletionModel
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates
from pacenote.workspace.exclusions import Exclusions, PrivacyOf
from pacenote.workspace.origins import origin_of

CATCH_UP_SECONDS = 0.3
NEAR_ROWS = 20  # within these, other files need not be ranked again
NEARLY = 0.75  # a prompt with this share of what could be afforded is not worth reading anew
FEWEST_MEMBER_TOKENS = 30
MOST_LEFT = 8


class Planner:
    def __init__(self, indexer: Indexer, exclusions: Exclusions, privacy_of: PrivacyOf) -> None:
        self._indexer = indexer
        self._exclusions = exclusions
        self._privacy_of = privacy_of
        self._templates = Templates()
        self._anchor: Anchor | None = None
        self._larger: Anchor | None = None  # the one that the model reads while the user is idle
        self._left: LRUCache[str, LeftAnchor] = LRUCache(MOST_LEFT)  # by the file's URI
        self._making: asyncio.Task[Anchor] | None = None
        self._receiver = ""  # the last name that was typed with a dot after it
        self._members: tuple[Excerpt, ...] = ()  # of its class
        self._slot = 0  # the engine's, which holds the anchor's prompt

    def reaches(self, cursor: Cursor) -> bool:
        return bool(self._anchor and self._anchor.reaches(cursor))

    def reset(self) -> None:
        self._anchor = self._larger = self._making = None
        self._left.clear()

    def shrink(self, model: CompletionModel) -> bool:
        """After the last prompt proved too long. False if there is no shorter one."""
        tokens = self._anchor.tokens if self._anchor else 0
        self.reset()
        return model.shrink_below(tokens)

    async def gather(self, request: Request, lines: list[str], sizing: Sizing, tokens: int) -> PromptContext:
        """At most about `tokens` of the context are new to the model."""
        if self._making:  # a keystroke cancelled its request, but fast typing must not starve every one
            await self._use_once_made(self._making)
        if sizing.traits.remembers and (left := self._left.pop(request.cursor.uri, None)):
            await self._indexer.catch_up(CATCH_UP_SECONDS)
            if resumed := left.resumed(request.corpus):
                self._use(resumed)
        grows_later = sizing.model.speculates and not request.invoked
        for anchor in (None if sizing.traits.spare_slot else self._larger, self._anchor):
            if anchor and anchor.reaches(request.cursor) and (grows_later or _suffices(anchor, request, tokens)):
                context = self._context(anchor, request)
                if anchor.tokens <= tokens or _unread(context, request, sizing) <= tokens:
                    self._use(anchor)
                    return self._with_members(context, request, sizing)
        old = self._anchor
        if old and grows_later and _suffices(old, request, tokens):
            context = await self._reanchor(request, lines, sizing, sizing.with_headroom(old), like=old)
            if _unread(context, request, sizing) <= tokens:
                return self._with_members(context, request, sizing)
        return await self._reanchor(request, lines, sizing, tokens)

    async def prepare(self, request: Request, model: CompletionModel, *, warm: bool) -> None:
        """While the user is idle, has the model read ever larger prompts. With `warm`, a first one too."""
        sizing = Sizing(model, request.settings.completion, await model.traits())
        try:
            if warm:
                context = await self.gather(request, request.lines(), sizing, sizing.affordable(AT_REST))
                await model.warm(_prompt(context, request, sizing))
                model.succeeded()
            while (seconds := await self._idle_seconds(request, sizing)) is not None:
                await asyncio.sleep(seconds)
                await self._grow(request, sizing)
        except PromptTooLongError:
            model.shrink_below(sizing.limit)
            self.reset()

    async def _idle_seconds(self, request: Request, sizing: Sizing) -> float | None:
        """How long to wait before growing the prompt, or None if it has all that it can have."""
        if self._anchor and self._anchor.tokens >= sizing.full:
            await self._indexer.settle()  # it may yet bring files that the prompt lacks
        anchor = self._anchor
        if anchor is None or not anchor.reaches(request.cursor):
            return None
        return None if anchor.tokens >= sizing.full and _is_current(anchor, request) else sizing.idle_seconds(anchor)

    async def _grow(self, request: Request, sizing: Sizing) -> None:
        """Has the model read a larger prompt, in its spare slot if it has one. The next pause goes on with it."""
        assert self._anchor
        anchor = self._larger
        if not (anchor and anchor.reaches(request.cursor) and _is_current(anchor, request)):
            anchor = self._larger = await self._new_anchor(request, request.lines(), sizing, sizing.grown(self._anchor))
        prompt = _prompt(replace(self._context(anchor, request), slot=1 - self._slot), request, sizing)
        if sizing.model.unread(prompt):  # a short file may have nothing to add
            await sizing.model.read_instead(prompt, aside=sizing.traits.spare_slot)
            self._slot = 1 - self._slot
        self._use(anchor)

    async def _reanchor(
        self, request: Request, lines: list[str], sizing: Sizing, tokens: int, like: Anchor | None = None
    ) -> PromptContext:
        self._making = asyncio.create_task(self._new_anchor(request, lines, sizing, tokens, like))
        return self._context(await self._use_once_made(self._making), request)

    async def _new_anchor(
        self, request: Request, lines: list[str], sizing: Sizing, tokens: int, like: Anchor | None = None
    ) -> Anchor:
        await self._indexer.catch_up(CATCH_UP_SECONDS)
        cursor, view, budget = request.cursor, request.view(lines), sizing.budget(tokens)
        origin = origin_of(cursor.name, cursor.path, cursor.root, self._privacy_of)
        return await asyncio.to_thread(make_anchor, cursor, view, request.revision, budget, like, origin)

    async def _use_once_made(self, making: asyncio.Task[Anchor]) -> Anchor:
        await asyncio.wait([making])
        self._making = None
        self._use(making.result())
        return making.result()

    def _use(self, anchor: Anchor) -> None:
        if self._anchor and self._anchor.start.uri != anchor.start.uri:
            self._left[self._anchor.start.uri] = LeftAnchor.of(self._anchor)
        if anchor is not self._anchor:
            self._anchor, self._receiver, self._members = anchor, "", ()
        if anchor is self._larger:
            self._larger = None

    def _with_members(self, context: PromptContext, request: Request, sizing: Sizing) -> PromptContext:
        """Adds the members of `name` after `name.`. They stay until others come, since removing them costs a read."""
        anchor, cursor, receiver = context.anchor, request.cursor, access_at_end(request.cursor.line_before)
        if receiver in ("", self._receiver) or not sizing.settings.related_files:
            return context
        prompt = _prompt(context, request, sizing)
        taken = count_tokens(prompt.text) - sum(excerpt.tokens for excerpt in self._members)
        self._receiver, room, earlier = receiver, min(sizing.for_members, sizing.limit - taken), self._members
        if room < FEWEST_MEMBER_TOKENS:
            return context
        scope = anchor.view.scope(cursor.row, cursor.before[: cursor.before.rindex(receiver)] + f"{receiver}.")
        self._members = tuple(late_members(anchor.view, scope, room, anchor.related)) or earlier
        richer = self._context(anchor, request)
        # In some formats the whole file comes after them, and would be read again.
        if sizing.model.speed and _unread(richer, request, sizing) > sizing.model.unread(prompt) + 2 * room:
            self._members = earlier
            return context
        return richer

    def _context(self, anchor: Anchor, request: Request) -> PromptContext:
        related, members = (
            tuple(excerpt for excerpt in excerpts if self._may_send(request, excerpt.path))
            for excerpts in (anchor.related, self._members if anchor is self._anchor else ())
        )
        return PromptContext(anchor, self._templates, related, members, self._slot)

    def _may_send(self, request: Request, name: str) -> bool:
        """Exclusions are checked again for each prompt, as the index and the anchor may be older than they are."""
        root, is_listed = request.cursor.root, request.corpus.source(name) or name == request.cursor.name
        return bool(root and is_listed and not self._exclusions.reason(root / name, root, request.settings.privacy))


def _prompt(context: PromptContext, request: Request, sizing: Sizing) -> ModelRequest:
    return build_prompt(context, request.cursor, sizing.traits, sizing.settings.max_tokens)


def _unread(context: PromptContext, request: Request, sizing: Sizing) -> int:
    return sizing.model.unread(_prompt(context, request, sizing))


def _is_current(anchor: Anchor, request: Request) -> bool:
    """Whether its other files were chosen near here, from the index as it is now."""
    is_near = anchor.start.uri == request.cursor.uri and abs(anchor.related_row - request.cursor.row) <= NEAR_ROWS
    return is_near and anchor.revision == request.revision


def _suffices(anchor: Anchor, request: Request, tokens: int) -> bool:
    return anchor.tokens >= NEARLY * tokens and _is_current(anchor, request)
