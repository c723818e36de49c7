"""What the benchmarks share: a completion session with no editor, and a buffer to type in."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from pacenote.completion.session import Session
from pacenote.config.layers import Configuration
from pacenote.status import StatusBoard
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.workspace import Workspace


@asynccontextmanager
async def session_for(root: Path, settings: dict[str, Any]) -> AsyncIterator[tuple[Session, Workspace]]:
    configuration, workspace = Configuration(), Workspace([root])
    configuration.override("the benchmark", settings, trusted=True)
    session = Session(workspace, configuration, StatusBoard(lambda _: None, print))
    try:
        yield session, workspace
    finally:
        await session.close()


class Buffer:
    def __init__(self, session: Session, workspace: Workspace, path: Path, before: str, after: str) -> None:
        self._session = session
        self.document = workspace.documents[path.as_uri()] = Document(
            path.as_uri(), path, before + after, "", Dialect()
        )
        self.point = Point(before.count("\n"), len(before.rpartition("\n")[2]))
        session.opened(self.document)

    def type(self, text: str, closers: str = "", deleting: int = 0, replacing: int = 0) -> None:
        row, column = self.point
        self.point = self.document.replace((row, column - deleting), (row, column + replacing), text)
        self.document.replace(self.point, self.point, closers)
        self.document.version += 1
        self._session.edited(self.document)
