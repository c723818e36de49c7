"""The transport: it passes each message to its handler, and holds no other state."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from pacenote import __version__
from pacenote.errors import PacenoteError
from pacenote.lsp.protocol import ServerProtocol

logger = logging.getLogger(__name__)


class Server(LanguageServer):
    protocol: ServerProtocol
    on_exit: Callable[[], Awaitable[None]]  # clears up, however the connection ends

    def __init__(self) -> None:
        notebooks = types.NotebookDocumentSyncOptions([types.NotebookDocumentFilterWithNotebook(notebook="*")])
        super().__init__("pacenote", __version__, protocol_cls=ServerProtocol, notebook_document_sync=notebooks)

    def handle(self, method: str, handler: Callable[..., Any], options: object = None) -> None:
        self.feature(method, options)(partial(handler))  # pygls sets attributes, which a bound method refuses

    def handle_command(self, name: str, handler: Callable[..., Any]) -> None:
        self.command(name)(partial(handler))

    def tell(self, message: str, level: types.MessageType = types.MessageType.Info) -> None:
        self.window_show_message(types.ShowMessageParams(level, f"Pacenote: {message}"))

    def report_server_error(self, error: Exception, source: Any) -> None:
        logger.error("%s", error)  # pygls would show each one to the user


@contextmanager
def failing_the_request() -> Iterator[None]:
    """Turns an error that is meant for the user into the request's reply."""
    try:
        yield
    except PacenoteError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from None
