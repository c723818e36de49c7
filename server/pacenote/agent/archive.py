"""Contents of files and links, each stored once under its SHA-256, whatever its size."""

import hashlib
import io
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pacenote.agent.events import FileVersion
from pacenote.errors import ActionError, trying_to
from pacenote.workspace import disk, entries

CHUNK_BYTES = 1 << 20


class Archive:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, root: Path, path: Path) -> FileVersion | None:
        """Stores a copy of what is at `path` now. Raises OSError if it cannot be read, or there is no room."""
        return version_of(root, path, self._store)

    def keep_bytes(self, content: bytes, mode: int | None) -> FileVersion:
        version = version_of_bytes(content, mode)
        if not self.has(version):
            self._store(io.BytesIO(content))
        return version

    def take_from(self, other: "Archive", version: FileVersion) -> None:
        if not self.has(version):
            with other._file(version).open("rb") as stream:
                self._store(stream)

    def has(self, version: FileVersion) -> bool:
        """Whether an intact copy of that version is stored."""
        with suppress(OSError), self._file(version).open("rb") as stream:
            return _sha256(stream) == version.sha256
        return version.kind == "folder"

    def read(self, version: FileVersion) -> bytes | None:
        """Returns the stored content, or None if it is missing, damaged or too large to hold in memory."""
        with suppress(OSError):
            if self._file(version).stat().st_size <= disk.MOST_BYTES and self.has(version):
                return self._file(version).read_bytes()
        return None

    def restore(self, root: Path, path: Path, version: FileVersion | None) -> None:
        name = path.relative_to(root).as_posix()
        if version and not self.has(version):
            raise ActionError(f"No copy of {name} was kept, so it was left alone.")
        with trying_to(f"write {name}"):
            if version is None:
                entries.remove(root, path)
            elif version.kind == "folder":
                entries.make_folder(root, path, version.mode or 0)
            elif version.kind == "link":
                entries.make_link(root, path, os.fsdecode(self._file(version).read_bytes()))
            else:
                entries.copy_in(root, path, self._file(version), version.mode)

    def _file(self, version: FileVersion) -> Path:
        return self.folder / (version.sha256 if version.sha256.isalnum() else "none")

    def _store(self, source: BinaryIO) -> str:
        digest, temporary = hashlib.sha256(), self.folder / "draft"
        try:
            with temporary.open("wb") as stream:
                for chunk in iter(partial(source.read, CHUNK_BYTES), b""):
                    digest.update(chunk)
                    if chunk.count(0) == CHUNK_BYTES:  # a disk image is mostly holes
                        stream.seek(CHUNK_BYTES, os.SEEK_CUR)
                    else:
                        stream.write(chunk)
                stream.truncate()
            disk.move_over(temporary, self.folder / digest.hexdigest())
        finally:
            temporary.unlink(missing_ok=True)
        return digest.hexdigest()


def _sha256(stream: BinaryIO) -> str:
    assert isinstance(stream, io.BufferedIOBase)
    return hashlib.file_digest(stream, "sha256").hexdigest()


def version_of(root: Path, path: Path, digest: Callable[[BinaryIO], str] = _sha256) -> FileVersion | None:
    """Identifies what is at `path` now. A socket or a pipe counts as nothing."""
    mode = found.st_mode if (found := entries.status(root, path)) else 0
    if stat.S_ISREG(mode):
        with entries.opened(root, path) as stream:
            return FileVersion(digest(stream), stat.S_IMODE(mode))
    if stat.S_ISLNK(mode):
        return FileVersion(digest(io.BytesIO(os.fsencode(entries.target_of(root, path)))), None, "link")
    return FileVersion("", stat.S_IMODE(mode), "folder") if stat.S_ISDIR(mode) else None


def version_of_bytes(content: bytes, mode: int | None = None) -> FileVersion:
    return FileVersion(hashlib.sha256(content).hexdigest(), mode)
