"""The language server's state. Each other file here handles one group of messages."""

import asyncio
import logging
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pacenote import __version__
from pacenote.completion.next_edit.history import EditHistory
from pacenote.lsp.findings import FindingDiagnostics
from pacenote.lsp.protocol import Protocol
from pacenote.status import Status, StatusBoard
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Dialect, Document
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.lsp.chat.threads import Threads
    from pacenote.lsp.core import Core

logger = logging.getLogger(__name__)


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        every_notebook = types.NotebookDocumentFilterWithNotebook(notebook="*")
        super().__init__(
            "pacenote",
            __version__,
            protocol_cls=Protocol,
            notebook_document_sync=types.NotebookDocumentSyncOptions(notebook_selector=[every_notebook]),
        )
        self.files = Workspace()
        self.dialect = Dialect("utf-16")
        self.streams = False
        self.draws_chat = False
        self.saves: Counter[Path] = Counter()  # by real path
        self.histories: defaultdict[str, EditHistory] = defaultdict(EditHistory)  # by URI
        self.board = StatusBoard(self._status_changed, self._warn)
        self.findings = FindingDiagnostics(self)
        self.restricted = False  # the editor does not trust the workspace
        self.focus: str | None = None  # a URI, once the client has said which document has it
        self.core: Core | None = None  # until it is loaded
        self.chats: Threads | None = None  # until the first chat
        self._overrides: dict[str, tuple[dict[str, Any], bool]] = {}
        self._loading: asyncio.Task[Core] | None = None
        self._closing = asyncio.Lock()
        self._failing = False

    def start_loading(self) -> "asyncio.Task[Core]":
        self._loading = self._loading or asyncio.create_task(self._load())
        return self._loading

    async def loaded(self) -> "Core":
        return self.core or await asyncio.shield(self.start_loading())

    def override_settings(self, origin: str, values: dict[str, Any], *, trusted: bool) -> None:
        self._overrides[origin] = values, trusted
        if self.core:
            self.core.configuration.override(origin, values, trusted=trusted)
            self.core.session.refresh()

    def lines_changed(self, document: Document, change: Change) -> None:
        if self.core:
            self.core.uptake.changed(document, change)
        if self.chats:
            self.chats.lines_changed(document, change)
        self.findings.lines_changed(document, change)
        self.histories[document.uri].note(document.lines, change)

    async def close(self) -> None:
        async with self._closing:  # an editor may exit without waiting for the shutdown
            if self.chats:
                await self.chats.close_all()
            if self.core:
                await self.core.close()

    def report_server_error(self, error: Exception, source: Any) -> None:
        logger.error("%s", error)  # pygls would show each one to the user

    async def _load(self) -> "Core":
        """The heavy imports, in a thread, so that neither `initialize` nor an edit waits for them."""

        def build() -> "Core":
            from pacenote.lsp.core import Core

            return Core(self.files, self.board, restricted=self.restricted)

        core = self.core = await asyncio.to_thread(build)
        for origin, (values, trusted) in self._overrides.items():
            core.configuration.override(origin, values, trusted=trusted)
        core.session.services.index_folders()
        documents = self.files.documents
        if current := documents.get(self.focus or "") or next(reversed(documents.values()), None):
            core.session.opened(current)
        return core

    def _status_changed(self, status: Status) -> None:
        self.protocol.notify("pacenote/status", status.as_json())
        if status.state == "error" and not self._failing:  # one pop-up for a spell of trouble, and none for a repeat
            self.board.notice(status.message)
        if status.state in ("error", "ready", "manual"):
            self._failing = status.state == "error"

    def _warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, f"Pacenote: {message}"))
