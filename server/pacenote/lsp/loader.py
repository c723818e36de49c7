"""Loads the backend in a thread, so that neither `initialize` nor an edit waits for its imports."""

import asyncio
import gc
from typing import TYPE_CHECKING, Any

from pacenote.completion.next_edit.history import EditHistory
from pacenote.lsp.client import ClientState
from pacenote.status import StatusBoard
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.completion.prompt.lookups import LookUp
    from pacenote.lsp.backend import Backend


class BackendLoader:
    """A request awaits `get`. A notification uses `loaded` if it is there; otherwise loading catches up with it."""

    def __init__(
        self, workspace: Workspace, client: ClientState, history: EditHistory, status: StatusBoard, look_up: "LookUp"
    ) -> None:
        self.loaded: Backend | None = None
        self._workspace = workspace
        self._client = client
        self._history = history
        self._status = status
        self._look_up = look_up
        self._overrides: dict[str, tuple[dict[str, Any], bool]] = {}
        self._loading: asyncio.Task[Backend] | None = None

    def start(self) -> "asyncio.Task[Backend]":
        self._loading = self._loading or asyncio.create_task(self._load())
        return self._loading

    async def get(self) -> "Backend":
        return self.loaded or await asyncio.shield(self.start())

    def override_settings(self, origin: str, values: dict[str, Any], *, trusted: bool) -> None:
        self._overrides[origin] = values, trusted
        if self.loaded:
            self.loaded.services.configuration.override(origin, values, trusted=trusted)
            self.loaded.session.refresh()

    async def _load(self) -> "Backend":
        def build() -> "Backend":
            from pacenote.lsp.backend import Backend

            look_up = self._look_up if self._client.looks_up else None
            gc.freeze()  # what the imports have made never dies, and would lengthen each full collection
            return Backend(self._workspace, self._history, self._status, look_up, restricted=self._client.restricted)

        backend = self.loaded = await asyncio.to_thread(build)
        for origin, (values, trusted) in self._overrides.items():
            backend.services.configuration.override(origin, values, trusted=trusted)
        backend.services.index_folders()
        documents = self._workspace.documents
        if current := documents.get(self._client.focus or "") or next(reversed(documents.values()), None):
            backend.session.opened(current)
        self._status.announce()
        return backend
