"""The transport: it passes each message to its handler, and holds no other state."""

import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from cattrs import Converter
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams, JsonRpcInvalidRequest
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol

from pacenote import __version__
from pacenote.errors import PacenoteError

logger = logging.getLogger(__name__)


class ServerProtocol(LanguageServerProtocol):
    """pygls's protocol, without its copy of the documents, with a reply to every request and an orderly exit."""

    def __init__(self, server: LanguageServer, converter: Converter) -> None:
        super().__init__(server, converter)
        self.exiting = threading.Event()
        self.exit_code = 0
        self._was_told_to_shut_down = False
        for method in list(self.fm.builtin_features):
            if method.startswith(("textDocument/", "notebookDocument/")):
                del self.fm.builtin_features[method]

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", "")
        self._was_told_to_shut_down |= method == types.SHUTDOWN
        if method == types.EXIT:  # pygls would exit at once, even in the middle of shutting down
            self.exit_code = 0 if self._was_told_to_shut_down else 1
            self.exiting.set()
        elif self._shutdown and method and hasattr(message, "id"):
            self._send_response(
                message.id, error=JsonRpcInvalidRequest("The server has shut down.").to_response_error()
            )
        else:
            super().handle_message(message)

    def _execute_handler(self, msg_id: Any, *args: Any, **kwargs: Any) -> None:
        """Forgets each handler's future once it is done; pygls would keep those of notifications for good."""
        super()._execute_handler(msg_id, *args, **kwargs)
        if future := self._request_futures.get(msg_id):
            future.add_done_callback(lambda _: self._forget(msg_id, future))

    def _forget(self, msg_id: Any, future: object) -> None:
        if self._request_futures.get(msg_id) is future:  # a client may use a request's id again
            del self._request_futures[msg_id]

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" in data and "method" in data and data["method"] not in types.METHOD_TO_TYPES:
            # Our own methods get plain dictionaries; pygls would make objects and rename some keys.
            fields = {"method": data["method"], "jsonrpc": data["jsonrpc"], "params": data.get("params") or {}}
            return JsonRPCRequestMessage(id=data["id"], **fields) if "id" in data else JsonRPCNotification(**fields)
        try:
            return super().structure_message(data)  # type: ignore[no-untyped-call, unused-ignore]
        except JsonRpcException:
            if "id" in data and "method" in data:
                error = JsonRpcInvalidParams(f"The parameters of {data['method']} do not follow the specification.")
                self._send_response(data["id"], error=error.to_response_error())
            raise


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
