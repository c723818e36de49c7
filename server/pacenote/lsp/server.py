"""The language server's state. Each other file here handles one group of messages."""

import asyncio
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pacenote import __version__
from pacenote.lsp.protocol import Protocol
from pacenote.status import Status, StatusBoard
from pacenote.workspace.document import Dialect
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.completion.session import Session
    from pacenote.config.layers import Configuration

logger = logging.getLogger(__name__)


class Server(LanguageServer):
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
        self.board = StatusBoard(self._status_changed, self._warn)
        self.session: Session | None = None  # until it is loaded
        self._configuration: Configuration | None = None
        self._overrides: dict[str, tuple[dict[str, Any], bool]] = {}
        self._loading: asyncio.Task[Session] | None = None
        self._failing = False

    def start_loading(self) -> "asyncio.Task[Session]":
        self._loading = self._loading or asyncio.create_task(self._load())
        return self._loading

    async def loaded_session(self) -> "Session":
        return self.session or await asyncio.shield(self.start_loading())

    def override_settings(self, origin: str, values: dict[str, Any], *, trusted: bool) -> None:
        self._overrides[origin] = values, trusted
        if self._configuration:
            self._configuration.override(origin, values, trusted=trusted)

    def report_server_error(self, error: Exception, source: Any) -> None:
        logger.error("%s", error)  # pygls would show each one to the user

    async def _load(self) -> "Session":
        """The heavy imports, in a thread, so that neither `initialize` nor an edit waits for them."""

        def build() -> "tuple[Configuration, Session]":
            from pacenote.completion.session import Session
            from pacenote.config.layers import Configuration

            configuration = Configuration()
            return configuration, Session(self.files, configuration, self.board)

        self._configuration, self.session = await asyncio.to_thread(build)
        for origin, (values, trusted) in self._overrides.items():
            self._configuration.override(origin, values, trusted=trusted)
        self.session.folders_changed()
        for document in list(self.files.documents.values())[-1:]:
            self.session.opened(document)
        return self.session

    def _status_changed(self, status: Status) -> None:
        self.protocol.notify("pacenote/status", asdict(status))
        if status.state == "error" and not self._failing:  # one pop-up for a spell of trouble, and none for a repeat
            self.board.notice(status.message)
        if status.state in ("error", "ready"):
            self._failing = status.state == "error"

    def _warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, f"Pacenote: {message}"))
