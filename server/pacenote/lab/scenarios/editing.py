"""A completion session with no editor, and a buffer to type in. Experiments and the benchmarks share them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

from pacenote.completion.services import Services
from pacenote.completion.session import EditorSession
from pacenote.config.layers import Configuration
from pacenote.lab.scenarios.holes import Hole
from pacenote.models import providers
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.workspace import Workspace


@asynccontextmanager
async def session_for(
    root: Path,
    settings: dict[str, Any],
    connect: providers.Connect = providers.connect,
    on_spent: Callable[[Spending], None] = lambda _: None,
) -> AsyncIterator[tuple[EditorSession, Workspace, Configuration]]:
    """Opens a session with `settings` laid over the user's own, and with the project indexed."""
    configuration, workspace = Configuration(), Workspace([root.resolve()])
    configuration.override("the benchmark", settings, trusted=True)
    session = EditorSession(Services(workspace, configuration, StatusBoard(lambda _: None, print), on_spent, connect))
    try:
        session.services.index_folders()
        await session.services.indexer.settle()
        yield session, workspace, configuration
    finally:
        await session.close()


class SimulatedBuffer:
    def __init__(self, session: EditorSession, workspace: Workspace, path: Path, before: str, after: str) -> None:
        self._session, self._workspace = session, workspace
        self.document = Document(path.as_uri(), path, before + after, "", Dialect())
        workspace.documents[self.document.uri] = self.document
        self.point = Point(before.count("\n"), len(before.rpartition("\n")[2]))
        session.opened(self.document)

    @classmethod
    def at_hole(cls, session: EditorSession, workspace: Workspace, hole: Hole) -> Self:
        return cls(session, workspace, workspace.folders[0] / hole.name, hole.before, hole.after)

    @property
    def line(self) -> str:
        return self.document.lines[self.point.row][: self.point.column]

    def close(self) -> None:
        del self._workspace.documents[self.document.uri]
        self._session.closed(self.document)

    def type(self, text: str, closers: str = "", deleting: int = 0, replacing: int = 0) -> None:
        row, column = self.point
        self.point = self.document.replace((row, column - deleting), (row, column + replacing), text)
        self.document.replace(self.point, self.point, closers)
        self.document.version += 1
        self._session.edited(self.document)
