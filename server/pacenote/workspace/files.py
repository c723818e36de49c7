"""A project's files as a model may reach them: unsaved buffers over the disk, behind the rules on paths."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.changes import Change, changes_between
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import Document
from pacenote.workspace.inventory import Inventory
from pacenote.workspace.origins import origin_of
from pacenote.workspace.paths import Paths
from pacenote.workspace.secrets import Origin


class Problem(NamedTuple):
    """An error or a warning that the editor shows."""

    row: int
    message: str


class Editor(Protocol):
    @property
    def saves(self) -> Counter[Path]:
        """How often the user has saved each file."""

    async def unsaved(self, *wanted: Path) -> dict[Path, Document]:
        """Returns unsaved buffers by real path. The editor also reloads the others if their files have changed.

        One that cannot list its buffers looks at those that are `wanted`, or else at all that ever were.
        """

    async def diagnostics(self, path: Path) -> list[Problem] | None:
        """None if the file is not open, or the editor cannot say."""

    async def apply(self, document: Document, changes: list[Change]) -> None:
        """Raises ActionError if the user types first."""

    async def save(self, documents: list[Document]) -> None: ...


class Files(Paths):
    def __init__(self, root: Path, privacy_of: Callable[[Path], PrivacySettings], editor: Editor | None = None) -> None:
        super().__init__(root, privacy_of)
        self.editor = editor
        self._inventory = Inventory(self)

    def saves(self) -> Counter[Path]:
        """How often the user has saved each file so far: a copy, to subtract from a later one."""
        return Counter(self.editor.saves if self.editor else ())

    def origin_of(self, path: Path) -> Origin:
        return origin_of(self.name_of(path), path, self.root, self._privacy_of)

    def listed(self) -> list[Path]:
        """Lists the files that are not ignored or excluded, shallowest first. Slow, so call it in a thread."""
        return self._inventory.listed()

    async def load_protected(self) -> None:
        """Asks git for the folder of hooks in a thread, or the first check of a write would ask on the event loop."""
        await asyncio.to_thread(lambda: self.protected_elsewhere)

    async def diagnostics(self, path: Path) -> list[Problem] | None:
        return await self.editor.diagnostics(path) if self.editor else None

    async def unsaved(self, *wanted: Path) -> dict[Path, Document]:
        documents = await self.editor.unsaved(*wanted) if self.editor else {}
        return {path: document for path, document in documents.items() if path.is_relative_to(self.root)}

    async def read(self, path: Path) -> Stored | None:
        buffer = (await self.unsaved(path)).get(path)
        return await asyncio.to_thread(self._current, path, buffer.text if buffer else None)

    async def text_of(self, name: str) -> str:
        """Reads a file as a model may see it, with its secrets masked."""
        stored = await self.read(path := self.resolve(name))
        if stored is None:
            raise ActionError(f"There is no file {name}.")
        return await asyncio.to_thread(text.visible, stored.content, name, self.origin_of(path))

    async def write(self, path: Path, expected: Stored | None, stored: Stored | None) -> None:
        """Writes the file if it still is as `expected`. An unsaved buffer takes the edit, and stays unsaved."""
        name, buffer = self.name_of(path), (await self.unsaved(path)).get(path)
        changed = ActionError(f"{name} has changed in the meantime, so it was left alone.")

        def check(unsaved: str | None) -> None:
            current = self._current(path, unsaved)
            if (current and current.content) != (expected and expected.content):
                raise changed

        def check_and_write() -> None:
            check(None)
            disk.write(self.root, path, stored)

        if buffer is None or self.editor is None:
            await asyncio.to_thread(check_and_write)
            await self.unsaved(path)
            return
        lines = list(buffer.lines)
        await asyncio.to_thread(check, buffer.text)
        if stored is None:
            raise ActionError(f"{name} has unsaved changes, so it was left alone.")
        changes = await asyncio.to_thread(changes_between, lines, text.lines_of(stored.content, name))
        if buffer.lines != lines:
            raise changed
        await self.editor.apply(buffer, changes)

    def _current(self, path: Path, unsaved: str | None) -> Stored | None:
        if unsaved is None:
            return disk.read(self.root, path)
        saved = Stored(b"")
        with suppress(ActionError):
            saved = disk.read(self.root, path) or saved
        return Stored(text.bom_of(saved.content) + unsaved.encode(errors="replace"), saved.mode)
