"""Every open chat, and how each reaches the user: through the client's own view, or as a page of Markdown."""

import asyncio
import tempfile
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types

from pacenote import inert
from pacenote.chat import store
from pacenote.chat.controller import ChatController
from pacenote.chat.conversation import Conversation
from pacenote.chat.keeper import ChatKeeper
from pacenote.chat.selection import Selection
from pacenote.chat.stored import USER, StoredChat
from pacenote.completion.services import Services
from pacenote.config.schema import Settings
from pacenote.context.index.project import Project
from pacenote.errors import ActionError, trying_to
from pacenote.lsp.chat import restoring
from pacenote.lsp.chat.editor import EditorBuffer, LspEditor
from pacenote.lsp.chat.frontend import EditorFrontend
from pacenote.lsp.chat.transcript import Transcript
from pacenote.lsp.client import ClientState
from pacenote.lsp.progress import DOWNLOADING, Progress
from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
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
        self._editor = LspEditor(server, services.workspace, client)
        self._models = ChatModels(services.status.notice)
        self._closing: dict[str, asyncio.Task[None]] = {}  # closed chats, while they clear up and are stored
        self._pages: tempfile.TemporaryDirectory[str] | None = None
        self._paged: dict[str, int] = {}  # how many of each chat's entries have been on a page

    def files_around(self, uri: str) -> Files:
        """The files of the project that a document is in."""
        return self._files_in(self._root_of(uri))

    def open(self, uri: str, rows: range) -> str:
        """Starts a chat about those rows, and returns its id."""
        root = self._root_of(uri)
        stored = StoredChat.begin(str(root))
        frontend = self._add(stored, uri)
        if document := self._services.workspace.documents.get(uri):
            conversation = frontend.controller.conversation
            name = document.path.relative_to(root).as_posix() if document.path else "untitled"
            conversation.selection = Selection(EditorBuffer(self._editor, uri, conversation.files, name), rows, name)
        frontend.transcript.touch()
        return stored.id

    async def reopen(self, chat: str) -> None:
        if chat not in self.by_id:
            await self._closed(chat)
            stored = await asyncio.to_thread(store.load, chat)
            trajectory = await asyncio.to_thread(restoring.run_of, stored)
            if chat not in self.by_id:  # another request may have been quicker
                frontend = self._add(stored, stored.selection.uri if stored.selection else "")
                restoring.restore(frontend, stored, trajectory, self._editor)
        self.by_id[chat].transcript.touch_all()

    async def listed(self, uri: str) -> list[dict[str, Any]]:
        """The chats of that document's project, newest first. Open ones count even if they are not stored."""
        root = self._root_of(uri)
        for chat in list(self._closing):
            await self._closed(chat)
        stored, _ = await asyncio.to_thread(store.listed, root)
        found = {chat.id: chat.summary() for chat in stored}
        for chat, frontend in self.by_id.items():
            if frontend.keeper.chat.title and frontend.controller.conversation.files.root == self._files_in(root).root:
                found[chat] = frontend.keeper.chat.summary() | _place_of(frontend)
        return sorted(found.values(), key=lambda summary: summary["updated"], reverse=True)

    async def delete(self, chat: str) -> None:
        self.close(chat)
        await self._closed(chat)
        await asyncio.to_thread(store.delete, chat)

    def named(self, chat: str) -> EditorFrontend:
        if chat not in self.by_id:
            raise ActionError("That chat has ended. Start another.")
        return self.by_id[chat]

    def close(self, chat: str) -> None:
        if frontend := self.by_id.pop(chat, None):
            self._closing[chat] = asyncio.create_task(frontend.close())
            self._closing[chat].add_done_callback(lambda _: self._closing.pop(chat))

    def lines_changed(self, document: Document, change: Change) -> None:
        for frontend in self.by_id.values():
            if selection := frontend.controller.conversation.selection:
                rows, known = selection.rows, len(selection.changes)
                selection.note(document, change)
                if len(selection.changes) > known:
                    frontend.follow_edits()
                if selection.rows != rows and self._client.draws_chat:  # a client finds a chat by its lines
                    frontend.transcript.touch()

    async def close_all(self) -> None:
        for chat in list(self.by_id):
            self.close(chat)
        await asyncio.gather(*self._closing.values(), return_exceptions=True)
        await self._models.close()
        if self._pages:
            self._pages.cleanup()

    def _add(self, stored: StoredChat, uri: str) -> EditorFrontend:
        root, draws_chat = Path(stored.root), self._client.draws_chat
        if not draws_chat:  # there is no other way to close one
            for earlier in list(self.by_id):
                self.close(earlier)
        transcript = Transcript(partial(self._draw, stored.id))
        download = Progress(self._server, DOWNLOADING)
        frontend = self.by_id[stored.id] = EditorFrontend(transcript, self._models, download, edits_briefs=draws_chat)
        frontend.controller = ChatController(
            Conversation(self._files_in(root), None, COMMANDS),
            frontend,
            settings=lambda: self._services.configuration.load(root).settings,
            model=frontend.model,
            index=partial(self._index, root),
            run_step=self._run_step,
            restricted=self._client.restricted,
        )
        frontend.keeper = ChatKeeper(stored, uri, frontend.controller, transcript.warn)
        return frontend

    async def _closed(self, chat: str) -> None:
        if closing := self._closing.get(chat):
            await asyncio.wait([closing])

    def _files_in(self, root: Path) -> Files:
        return Files(root, self._services.configuration.privacy, self._editor if self._client.draws_chat else None)

    def _root_of(self, uri: str) -> Path:
        document = self._services.workspace.documents.get(uri)
        path = document.path if document else path_of(uri) if uri.startswith("file:") else None
        return self._services.workspace.root_of(path) or (path.parent if path else Path.cwd())

    async def _index(self, root: Path, settings: Settings) -> Project | None:
        project = self._services.indexer.project(root, settings.privacy)
        await self._services.indexer.settle(INDEXING_SECONDS)
        return project

    def _draw(self, chat: str, transcript: Transcript, changed: list[int]) -> None:
        frontend = self.by_id.get(chat)
        if frontend is None or frontend.transcript is not transcript:  # closed, and perhaps opened again
            return
        is_at_rest = transcript.is_waiting or not transcript.status  # so not for each piece of an answer
        if (changed and is_at_rest) or frontend.controller.run != frontend.keeper.chat.run:
            frontend.keep()
        if not self._client.draws_chat:
            self._show_page(chat, transcript)
            return
        entries = [{"index": index, **transcript.entries[index].as_json()} for index in changed]
        queued = list(map(inert.plain, frontend.queued))
        state = {"status": transcript.status, "waiting": transcript.is_waiting, "queued": queued, "entries": entries}
        self._server.protocol.notify("pacenote/chatChanged", {"chat": chat} | _place_of(frontend) | state)

    def _show_page(self, chat: str, transcript: Transcript) -> None:
        """Writes the chat to a new file each time, since not every editor reloads one."""
        entries = transcript.entries
        if self._paged.get(chat, 0) == len(entries):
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


def _place_of(frontend: EditorFrontend) -> dict[str, Any]:
    selection = frontend.controller.conversation.selection
    rows = selection.rows if selection else range(0)
    return {"uri": frontend.keeper.uri, "firstLine": rows.start, "lastLine": max(rows.stop - 1, rows.start)}
