"""Gathers a prompt's context: as much as the model can read in time, starting with what it has read already."""

import asyncio
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache

from pacenote.completion.cursor import Cursor
from pacenote.completion.prompt.anchor import Anchor, LeftAnchor, make_anchor
from pacenote.completion.prompt.builder import PromptContext, build_prompt
from pacenote.completion.prompt.late import Late, Rooms
from pacenote.completion.prompt.lookups import LookUp, Lookups
from pacenote.completion.prompt.sizing import AT_REST, Sizing
from pacenote.completion.request import Request
from pacenote.context.imports import Import, imports
from pacenote.context.index.indexer import Indexer
from pacenote.context.libraries.reader import LibraryFiles
from pacenote.context.related import Excerpt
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
MOST_LEFT = 8


class Planner:
    def __init__(self, indexer: Indexer, exclusions: Exclusions, privacy_of: PrivacyOf, look_up: LookUp | None) -> None:
        self.lookups = Lookups(look_up, exclusions, privacy_of)
        self._indexer = indexer
        self._exclusions = exclusions
        self._privacy_of = privacy_of
        self._templates = Templates()
        self._anchor: Anchor | None = None
        self._larger: Anchor | None = None  # the one that the model reads while the user is idle
        self._left: LRUCache[str, LeftAnchor] = LRUCache(MOST_LEFT)  # by the file's URI
        self._making: asyncio.Task[Anchor] | None = None
        self._late = Late()
        self.library_files = LibraryFiles()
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
                    return await self._with_late(context, request, sizing)
        old = self._anchor
        if old and grows_later and _suffices(old, request, tokens):
            context = await self._reanchor(request, lines, sizing, sizing.with_headroom(old), like=old)
            if _unread(context, request, sizing) <= tokens:
                return await self._with_late(context, request, sizing)
        return await self._with_late(await self._reanchor(request, lines, sizing, tokens), request, sizing)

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
        cursor, view, budget = request.cursor, request.view(lines, self.library_files), sizing.budget(tokens)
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
            self._anchor, self._late = anchor, Late()
        if anchor is self._larger:
            self._larger = None

    async def _with_late(self, context: PromptContext, request: Request, sizing: Sizing) -> PromptContext:
        anchor, earlier = context.anchor, self._late
        late = earlier.at(request.cursor)
        late = replace(late, hints=self.lookups.replies(request, late) or late.hints)
        if not sizing.settings.related_files or (late == earlier and not request.invoked):
            self.lookups.ask_about_names(request, late)  # the last time, the cursor may have been ahead of the buffer
            return context
        prompt = _prompt(context, request, sizing)
        free = sizing.limit - count_tokens(prompt.text) + sum(excerpt.tokens for excerpt in earlier.excerpts)
        rooms = Rooms(sizing.for_a_call(request.invoked), sizing.for_members, free)
        known = replace(earlier, callee="") if request.invoked else earlier  # there may be time for it now
        found = await asyncio.to_thread(late.looked_up, known, anchor, request.cursor, rooms)
        self.lookups.ask_about_names(request, found)
        richer = replace(context, late=self._sendable(found.excerpts, request))
        # In some formats the whole file comes after them, and would be read again.
        is_members_only = (found.call, found.hinted) == (earlier.call, earlier.hinted)
        most = sizing.model.unread(prompt) + 2 * (rooms.members if is_members_only else rooms.call)
        is_too_slow = sizing.model.speed and _unread(richer, request, sizing) > most
        if anchor is self._anchor:
            self._late = found.showing(earlier) if is_too_slow else found
        return context if is_too_slow else richer

    def _context(self, anchor: Anchor, request: Request) -> PromptContext:
        late = self._sendable(self._late.excerpts if anchor is self._anchor else (), request)
        return PromptContext(anchor, self._templates, self._sendable(anchor.related, request), late, self._slot)

    def _sendable(self, excerpts: tuple[Excerpt, ...], request: Request) -> tuple[Excerpt, ...]:
        return tuple(excerpt for excerpt in excerpts if all(self._may_send(request, file) for file in excerpt.files))

    def _may_send(self, request: Request, file: str | Path) -> bool:
        """Exclusions are checked again for each prompt, as the index and the anchor may be older than they are."""
        root, privacy = request.cursor.root, request.settings.privacy
        if isinstance(file, Path):
            return not self._exclusions.reason(file, root, privacy)
        is_listed = request.corpus.source(file) or file == request.cursor.name
        return bool(root and is_listed and not self._exclusions.reason(root / file, root, privacy))


def _prompt(context: PromptContext, request: Request, sizing: Sizing) -> ModelRequest:
    return build_prompt(context, request.cursor, sizing.traits, sizing.settings.max_tokens)


def _unread(context: PromptContext, request: Request, sizing: Sizing) -> int:
    return sizing.model.unread(_prompt(context, request, sizing))


def _is_current(anchor: Anchor, request: Request) -> bool:
    """Whether its other files were chosen near here, from the index and the imports as they are now."""
    then, now = anchor.related_at, request.cursor
    is_near = then.uri == now.uri and abs(then.row - now.row) <= NEAR_ROWS
    is_outgrown = len(anchor.view.lines) + 2 < now.row - then.row  # most of a new file has been written since
    if not is_near or is_outgrown or anchor.revision != request.revision:
        return False
    return now.row <= then.row or _imports_above(now) <= _imports_above(then)


def _imports_above(cursor: Cursor) -> set[Import]:
    return set(imports(cursor.before.rpartition("\n")[0], cursor.language))


def _suffices(anchor: Anchor, request: Request, tokens: int) -> bool:
    return anchor.tokens >= NEARLY * tokens and _is_current(anchor, request)
