"""A buffer to type in, with no editor."""

from pathlib import Path
from typing import Self

from pacenote.completion.session import EditorSession
from pacenote.lab.scenarios.holes import Hole
from pacenote.workspace.document import Dialect, Document, Point
from pacenote.workspace.workspace import Workspace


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


def first_line(text: str) -> str:
    return text.partition("\n")[0]
