"""A project's files as a model may reach them: unsaved buffers over the disk, behind the rules on paths."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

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


class Editor(Protocol):
    saves: Counter[Path]  # how often the user has saved each file

    async def unsaved(self) -> dict[Path, Document]:
        """By real path. The editor also reloads its other buffers, where their files have changed."""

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
        """Those that git does not ignore and no rule excludes, shallowest first. Slow, so call it in a thread."""
        return self._inventory.listed()

    async def unsaved(self) -> dict[Path, Document]:
        documents = await self.editor.unsaved() if self.editor else {}
        return {path: document for path, document in documents.items() if path.is_relative_to(self.root)}

    async def read(self, path: Path) -> Stored | None:
        return self._current(path, (await self.unsaved()).get(path))

    async def text_of(self, name: str) -> str:
        """As a model may see it."""
        stored = await self.read(path := self.resolve(name))
        if stored is None:
            raise ActionError(f"There is no file {name}.")
        return await asyncio.to_thread(text.visible, stored.content, name, self.origin_of(path))

    async def write(self, path: Path, expected: Stored | None, stored: Stored | None) -> None:
        """Only if the file still is as `expected`. An unsaved buffer takes the edit, and stays unsaved."""
        name, buffer = self.name_of(path), (await self.unsaved()).get(path)
        current = self._current(path, buffer)
        if (current and current.content) != (expected and expected.content):
            raise ActionError(f"{name} has changed in the meantime, so it was left alone.")
        if buffer and self.editor:
            if stored is None:
                raise ActionError(f"{name} has unsaved changes, so it was left alone.")
            await self.editor.apply(buffer, changes_between(buffer.lines, text.lines_of(stored.content, name)))
        else:
            disk.write(self.root, path, stored)
            await self.unsaved()

    def _current(self, path: Path, buffer: Document | None) -> Stored | None:
        if buffer is None:
            return disk.read(self.root, path)
        saved = Stored(b"")
        with suppress(ActionError):
            saved = disk.read(self.root, path) or saved
        return Stored(text.bom_of(saved.content) + buffer.text.encode(errors="replace"), saved.mode)
