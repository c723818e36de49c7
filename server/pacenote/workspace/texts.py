"""A project's files for reading alone: the working tree, or in a review a commit."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from pacenote.workspace import disk, text
from pacenote.workspace.document import Document
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import Origin


class Texts(Protocol):
    """Every call may block."""

    def names(self) -> list[str]:
        """None of them is excluded."""

    def text(self, name: str) -> str:
        """With LF breaks, and not yet masked. Empty if it is binary. Raises ActionError if it cannot be read."""

    def origin(self, name: str) -> Origin: ...


@dataclass(frozen=True)
class WorkingTexts:
    files: Files
    buffers: Mapping[Path, str]

    @classmethod
    async def of(cls, files: Files) -> Self:
        return cls.with_unsaved(files, await files.unsaved())

    @classmethod
    def with_unsaved(cls, files: Files, unsaved: Mapping[Path, Document]) -> Self:
        return cls(files, {path: "\n".join(document.lines) for path, document in unsaved.items()})

    def names(self) -> list[str]:
        return list(map(self.files.name_of, self.files.listed()))

    def text(self, name: str) -> str:
        if (path := self.files.root / name) in self.buffers:
            return self.buffers[path]
        stored = disk.read(self.files.root, path)
        return decoded(stored.content, name) if stored else ""

    def origin(self, name: str) -> Origin:
        return self.files.origin_of(self.files.root / name)


def decoded(content: bytes, name: str) -> str:
    return "" if b"\0" in content else "\n".join(text.lines_of(content, name))
