"""Keeps one open chat on disk, without holding up the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from pacenote.chat import store
from pacenote.chat.controller import ChatController
from pacenote.chat.stored import StoredChat, StoredEdit, StoredEntry, StoredSelection, checksums, now, title_of
from pacenote.errors import ActionError, PacenoteError


class ChatKeeper:
    def __init__(self, chat: StoredChat, uri: str, controller: ChatController, warn: Callable[[str], None]) -> None:
        self.chat = chat  # as it was at its last change, whether or not that could be stored
        self.uri = uri
        self._controller = controller
        self._warn = warn
        self._written = chat
        self._writing: asyncio.Task[None] | None = None
        self._has_warned = False

    def name(self, message: str) -> None:
        """The first message gives the title. Until there is one, nothing is stored."""
        self.chat = replace(self.chat, title=self.chat.title or title_of(message))

    def start_from(self, entries: dict[str, StoredEntry]) -> None:
        """Takes a reopened chat as stored already, so that to look at one does not change it."""
        self.chat = self._written = self._with(entries, self.chat.queued)

    def keep(
        self,
        entries: dict[str, StoredEntry],
        queued: Sequence[str] = (),
        edit: Callable[[], StoredEdit | None] = lambda: None,
    ) -> None:
        chat = self._with(entries, queued)
        if chat.title and chat != self.chat:
            self.chat = replace(chat, updated=now(), selection=self._selection(edit))
        if self.chat.updated and (self._writing is None or self._writing.done()):
            self._writing = asyncio.create_task(self._write())

    async def flush(self) -> None:
        if self._writing:
            await asyncio.shield(self._writing)

    def _with(self, entries: dict[str, StoredEntry], queued: Sequence[str]) -> StoredChat:
        turns = self._controller.conversation.stored_turns()
        return replace(self.chat, entries=entries, turns=turns, run=self._controller.run, queued=list(queued))

    def _selection(self, edit: Callable[[], StoredEdit | None]) -> StoredSelection | None:
        """While the file cannot be read, what was known of it is kept: it may come back."""
        if selection := self._controller.conversation.selection:
            with suppress(ActionError):
                sums, rows = " ".join(checksums(selection.document().lines)), selection.rows
                return StoredSelection(self.uri, selection.name, rows.start, rows.stop, sums, edit())
        return self.chat.selection

    async def _write(self) -> None:
        try:
            while (chat := self.chat) is not self._written and self._controller.settings().chat.store:
                await asyncio.to_thread(store.save, chat, self._written)
                self._written = chat
        except PacenoteError as error:
            if not self._has_warned:
                self._has_warned = True
                self._warn(f"This chat could not be stored. {error}")
