"""Every open chat, and how each reaches the user: through the client's own view, or as a page of Markdown."""

import asyncio
import tempfile
from concurrent.futures import Future
from functools import partial
from itertools import count
from pathlib import Path

from lsprotocol import types

from pacenote.chat.conversation import Conversation
from pacenote.chat.selection import Selection
from pacenote.errors import ActionError, trying_to
from pacenote.lsp.chat.editor import LspEditor, OpenBuffer
from pacenote.lsp.chat.thread import Thread
from pacenote.lsp.chat.transcript import Transcript
from pacenote.lsp.server import Server
from pacenote.models.chat_choice import ChatModels
from pacenote.pipeline.commands import COMMANDS
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document
from pacenote.workspace.files import Files


class Threads:
    def __init__(self, ls: Server) -> None:
        self.open: dict[str, Thread] = {}
        self._ls = ls
        self._models = ChatModels(ls.board.notice)
        self._closing: set[asyncio.Task[None]] = set()  # of closed chats, while they clear up
        self._numbers = count(1)
        self._pages: tempfile.TemporaryDirectory[str] | None = None
        self._paged: dict[str, int] = {}  # how many of each chat's entries have been on a page

    def root_of(self, uri: str) -> Path:
        document = self._ls.files.documents.get(uri)
        path = document.path if document else None
        return self._ls.files.root_of(path) or (path.parent if path else Path.cwd())

    def files_in(self, root: Path) -> Files:
        assert self._ls.core
        return Files(root, self._ls.core.configuration.privacy, LspEditor(self._ls) if self._ls.draws_chat else None)

    def start(self, uri: str, rows: range) -> str:
        root, document, selection = self.root_of(uri), self._ls.files.documents.get(uri), None
        if document:
            path = document.path
            name = path.relative_to(root).as_posix() if path else "untitled"
            selection = Selection(OpenBuffer(self._ls, uri), rows, name)
        if not self._ls.draws_chat:  # there is no other way to close one
            for earlier in list(self.open):
                self.close(earlier)
        chat = str(next(self._numbers))
        board = Transcript(partial(self._draw, chat, uri) if self._ls.draws_chat else partial(self._page, chat))
        conversation = Conversation(self.files_in(root), selection, COMMANDS)
        self.open[chat] = Thread(self._ls, self._models, root, conversation, board)
        board.touch()
        return chat

    def named(self, chat: str) -> Thread:
        if chat not in self.open:
            raise ActionError("That chat has ended. Start another.")
        return self.open[chat]

    def close(self, chat: str) -> None:
        if (thread := self.open.pop(chat, None)) and thread.task:
            self._closing.add(thread.task)
            thread.task.add_done_callback(self._closing.discard)
            thread.stop()

    def lines_changed(self, document: Document, change: Change) -> None:
        for thread in self.open.values():
            if thread.conversation.selection:
                thread.conversation.selection.note(document, change)

    async def close_all(self) -> None:
        for chat in list(self.open):
            self.close(chat)
        await asyncio.gather(*self._closing, return_exceptions=True)
        await self._models.close()
        if self._pages:
            self._pages.cleanup()

    def _draw(self, chat: str, uri: str, board: Transcript, changed: list[int]) -> None:
        if chat in self.open:
            selection = self.open[chat].conversation.selection
            rows = selection.rows if selection else range(0)
            about = {"chat": chat, "uri": uri, "firstLine": rows.start, "lastLine": max(rows.stop - 1, rows.start)}
            entries = [{"index": index, **board.entries[index].as_json()} for index in changed]
            state = {"status": board.status, "waiting": board.is_waiting, "entries": entries}
            self._ls.protocol.notify("pacenote/chatChanged", about | state)

    def _page(self, chat: str, board: Transcript, _: list[int]) -> None:
        """Each is a new file, since not every editor reloads one."""
        if chat not in self.open or self._paged.get(chat, 0) == len(board.entries):
            return None
        if board.status and not board.is_waiting:
            return self._tell(f"{board.status}…")
        self._paged[chat] = len(board.entries)
        parts = [
            f"## You\n\n{entry.text}\n\n## Pacenote" if entry.author == "You" else entry.text for entry in board.entries
        ]
        choices = ", ".join(action.title for action in board.actions)
        try:
            with trying_to("write the answer's page"):
                self._pages = self._pages or tempfile.TemporaryDirectory(prefix="pacenote-")
                page = Path(self._pages.name, f"chat-{chat}-{len(board.entries)}.md")
                page.write_text("\n\n".join([*parts, choices and f"Code actions in your file: {choices}.\n"]), "utf-8")
        except ActionError as error:
            return self._tell(str(error))
        # Helix shows documents without declaring that it can, so every editor is tried.
        showing = self._ls.protocol.send_request(
            types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(page.as_uri(), take_focus=True)
        )
        return showing.add_done_callback(partial(self._point_at, page))

    def _point_at(self, page: Path, showing: Future[types.ShowDocumentResult]) -> None:
        if not showing.cancelled() and (showing.exception() or not showing.result().success):
            self._tell(f"The answer is in {page}")

    def _tell(self, message: str) -> None:
        self._ls.window_show_message(types.ShowMessageParams(types.MessageType.Info, f"Pacenote: {message}"))
