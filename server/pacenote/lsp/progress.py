"""Reports long work with `$/progress`, which an editor shows with no plugin of ours."""

import secrets
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TypeAlias

from lsprotocol import types

from pacenote.lsp.server import Server

DOWNLOADING, INDEXING = "Pacenote: downloading", "Pacenote: indexing"
Step: TypeAlias = types.WorkDoneProgressBegin | types.WorkDoneProgressReport | types.WorkDoneProgressEnd


@dataclass
class Progress:
    """One kind of work, which may begin again after it has ended."""

    server: Server
    title: str
    _token: str = field(default="", init=False)  # empty between an end and the next beginning
    _created: Future[None] = field(default_factory=Future, init=False)
    _shown: tuple[str | None, int | None] = field(default=(None, None), init=False)

    def show(self, message: str | None = None, percent: int | None = None) -> None:
        window = self.server.client_capabilities.window
        if not (window and window.work_done_progress):
            return
        if not self._token:
            self._token = secrets.token_hex(8)
            self._created = self.server.window_work_done_progress_create(
                types.WorkDoneProgressCreateParams(self._token)
            )
            self._send(types.WorkDoneProgressBegin(self.title, message=message, percentage=percent))
        elif (message, percent) != self._shown:
            self._send(types.WorkDoneProgressReport(message=message, percentage=percent))
        self._shown = message, percent

    def end(self) -> None:
        if self._token:
            self._send(types.WorkDoneProgressEnd())
            self._token = ""

    def _send(self, step: Step) -> None:
        """A token may be used only once the editor has agreed to it."""

        def send(created: Future[None]) -> None:
            if not (created.cancelled() or created.exception()):
                self.server.progress(params)

        params = types.ProgressParams(self._token, step)
        self._created.add_done_callback(send)
