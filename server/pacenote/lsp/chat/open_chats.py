"""Every open chat, and how each reaches the user: through the client's own view, or as a page of Markdown."""

import asyncio
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import count
from pathlib import Path

from lsprotocol import types

from pacenote.chat.controller import ChatController
from pacenote.chat.conversation import Conversation
from pacenote.chat.selection import Selection
from pacenote.completion.services import Services
from pacenote.config.schema import Settings
from pacenote.context.index.project import Project
from pacenote.errors import ActionError, trying_to
from pacenote.lsp.chat.editor import LspEditor, OpenBuffer
from pacenote.lsp.chat.frontend import EditorFrontend
from pacenote.lsp.chat.transcript import USER, Transcript
from pacenote.lsp.client import ClientState
from pacenote.lsp.server import Server
from pacenote.models.chat_choice import ChatModels
from pacenote.pipeline.commands import COMMANDS
from pacenote.pipeline.review.reviewer import Review
from pacenote.pipeline.slash import run_step
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document
from pacenote.workspace.files import Files

INDEXING_SECONDS = 2


class OpenChats:
    def __init__(
        self, server: Server, client: ClientState, services: Services, on_review: Callable[[Path, Review], None]
    ) -> None:
        self.by_id: dict[str, EditorFrontend] = {}
        self._server = server
        self._client = client
        self._services = services
        self._run_step = partial(run_step, on_review=on_review)
        self._editor = LspEditor(server, services.workspace, client.saves)
        self._models = ChatModels(services.status.notice)
        self._closing: set[asyncio.Task[None]] = set()  # of closed chats, while they clear up
        self._numbers = count(1)
        self._pages: tempfile.TemporaryDirectory[str] | None = None
        self._paged: dict[str, int] = {}  # how many of each chat's entries have been on a page

    def files_around(self, uri: str) -> Files:
        """The files of the project that a document is in."""
        editor = self._editor if self._client.draws_chat else None
        return Files(self._root_of(uri), self._services.configuration.privacy, editor)

    def open(self, uri: str, rows: range) -> str:
        """Starts a chat about those rows, and returns its id."""
        root, selection, draws_chat = self._root_of(uri), None, self._client.draws_chat
        if document := self._services.workspace.documents.get(uri):
            name = document.path.relative_to(root).as_posix() if document.path else "untitled"
            selection = Selection(OpenBuffer(self._editor, uri), rows, name)
        if not draws_chat:  # there is no other way to close one
            for earlier in list(self.by_id):
                self.close(earlier)
        chat = str(next(self._numbers))
        transcript = Transcript(partial(self._send, chat, uri) if draws_chat else partial(self._show_page, chat))
        frontend = EditorFrontend(transcript, self._models, edits_briefs=draws_chat)
        frontend.controller = ChatController(
            Conversation(self.files_around(uri), selection, COMMANDS),
            frontend,
            settings=lambda: self._services.configuration.load(root).settings,
            model=frontend.model,
            index=partial(self._index, root),
            run_step=self._run_step,
            restricted=self._client.restricted,
        )
        self.by_id[chat] = frontend
        transcript.touch()
        return chat

    def named(self, chat: str) -> EditorFrontend:
        if chat not in self.by_id:
            raise ActionError("That chat has ended. Start another.")
        return self.by_id[chat]

    def close(self, chat: str) -> None:
        if (frontend := self.by_id.pop(chat, None)) and frontend.task:
            self._closing.add(frontend.task)
            frontend.task.add_done_callback(self._closing.discard)
            frontend.stop()

    def lines_changed(self, document: Document, change: Change) -> None:
        for frontend in self.by_id.values():
            if selection := frontend.controller.conversation.selection:
                selection.note(document, change)

    async def close_all(self) -> None:
        for chat in list(self.by_id):
            self.close(chat)
        await asyncio.gather(*self._closing, return_exceptions=True)
        await self._models.close()
        if self._pages:
            self._pages.cleanup()

    def _root_of(self, uri: str) -> Path:
        document = self._services.workspace.documents.get(uri)
        path = document.path if document else None
        return self._services.workspace.root_of(path) or (path.parent if path else Path.cwd())

    async def _index(self, root: Path, settings: Settings) -> Project | None:
        project = self._services.indexer.project(root, settings.privacy)
        await self._services.indexer.settle(INDEXING_SECONDS)
        return project

    def _send(self, chat: str, uri: str, transcript: Transcript, changed: list[int]) -> None:
        if chat in self.by_id:
            selection = self.by_id[chat].controller.conversation.selection
            rows = selection.rows if selection else range(0)
            about = {"chat": chat, "uri": uri, "firstLine": rows.start, "lastLine": max(rows.stop - 1, rows.start)}
            entries = [{"index": index, **transcript.entries[index].as_json()} for index in changed]
            state = {"status": transcript.status, "waiting": transcript.is_waiting, "entries": entries}
            self._server.protocol.notify("pacenote/chatChanged", about | state)

    def _show_page(self, chat: str, transcript: Transcript, _: list[int]) -> None:
        """Writes the chat to a new file each time, since not every editor reloads one."""
        entries = transcript.entries
        if chat not in self.by_id or self._paged.get(chat, 0) == len(entries):
            return None
        if transcript.status and not transcript.is_waiting:
            return self._server.tell(f"{transcript.status}…")
        self._paged[chat] = len(entries)
        parts = [f"## You\n\n{entry.text}\n\n## Pacenote" if entry.author == USER else entry.text for entry in entries]
        choices = ", ".join(action.title for action in transcript.actions)
        try:
            with trying_to("write the answer's page"):
                self._pages = self._pages or tempfile.TemporaryDirectory(prefix="pacenote-")
                page = Path(self._pages.name, f"chat-{chat}-{len(entries)}.md")
                page.write_text("\n\n".join([*parts, choices and f"Code actions in your file: {choices}.\n"]), "utf-8")
        except ActionError as error:
            return self._server.tell(str(error))
        # Helix shows documents without declaring that it can, so every editor is tried.
        showing = self._server.window_show_document(types.ShowDocumentParams(page.as_uri(), take_focus=True))
        return showing.add_done_callback(partial(self._point_at, page))

    def _point_at(self, page: Path, showing: Future[types.ShowDocumentResult]) -> None:
        if not showing.cancelled() and (showing.exception() or not showing.result().success):
            self._server.tell(f"The answer is in {page}")
