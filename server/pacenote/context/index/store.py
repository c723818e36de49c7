"""A project's segments in the user's cache.

There is no list of them that could be out of step: each says which versions of which files it holds, and appears whole
or not at all. So any process may add or delete one at any time, and the lock only saves doing the same work twice.
"""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Collection, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from pacenote.build import fingerprint
from pacenote.context.index import packing
from pacenote.context.index.packing import Parts
from pacenote.context.index.segment import Segment

MOST_BYTES, MOST_IDLE_DAYS = 2 * 10**9, 30  # for all projects together, and for each
SUFFIX, UNFINISHED = ".segment", ".part"
CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"  # which backup programs pass over


def new_name() -> str:
    """Later ones sort later."""
    return f"{time.time_ns():020}-{secrets.token_hex(4)}"


class Store:
    def __init__(self, root: Path, checked: Collection[str] = ()) -> None:
        """The segments named in `checked` are known to be sound."""
        self._root = os.fsencode(os.path.realpath(root))
        self.home = platformdirs.user_cache_path("pacenote") / "index"
        self._project = hashlib.sha256(self._root).hexdigest()[:24]
        # Another build may mask, parse or pack differently.
        self._folder = self.home / f"{self._project}-{fingerprint('context', 'workspace')}"
        self._checked = set(checked)

    def file_of(self, name: str) -> Path:
        return self._folder / f"{name}{SUFFIX}"

    def segments(self) -> list[Segment]:
        """The sound ones, oldest first. The others are deleted."""
        found = []
        for file in self._files(SUFFIX):
            with suppress(OSError):  # another process has just deleted it
                segment = self._opened(file)
                found += [segment] if segment else []
                if segment is None:
                    file.unlink()
        return found

    def add(self, parts: Parts) -> Segment:
        """Raises OSError. There is no fsync, since the checksum shows what a power cut has left."""
        self._make_folder()
        file = self.file_of(name := new_name())
        try:
            with file.with_suffix(UNFINISHED).open("xb") as stream:
                stream.writelines(parts)
            file.with_suffix(UNFINISHED).replace(file)
        finally:
            file.with_suffix(UNFINISHED).unlink(missing_ok=True)
        self._checked.add(name)
        return Segment(name, packing.mapped(file))

    def delete(self, name: str) -> None:
        with suppress(OSError):  # Windows refuses while it is mapped; a later scan tries again
            self.file_of(name).unlink()

    @contextmanager
    def turn(self, seconds: float) -> Iterator[bool | None]:
        """Waits that long at most for another writer. Yields whether it has finished, or None if there is no lock."""
        lock, is_alone = FileLock(self._folder / "lock"), None
        with suppress(OSError):
            self._make_folder()
            try:
                lock.acquire(seconds)
            except Timeout:
                is_alone = False
            else:
                is_alone = True
                for left_by_a_kill in self._files(UNFINISHED):
                    left_by_a_kill.unlink()
        try:
            yield is_alone
        finally:
            lock.release()

    def touch(self) -> None:
        """Notes that the project is in use."""
        with suppress(OSError):
            os.utime(self._folder)

    def erase(self) -> None:
        for folder in self.home.glob(f"{self._project}-*"):
            shutil.rmtree(folder, ignore_errors=True)

    def erase_from_other_builds(self, allowed: Set[str]) -> None:
        """Deletes their segments that may hold any file but those. Another editor may still be using the rest."""
        for file in self.home.glob(f"{self._project}-*/*{SUFFIX}"):
            if file.parent != self._folder and not _holds_only(file, allowed):
                with suppress(OSError):
                    file.unlink()

    def prune(self) -> None:
        """Deletes other indexes: those whose project is gone, idle ones, and the oldest of what is over the limit."""
        folders = []
        for folder in self.home.glob("*/"):
            with suppress(OSError):
                size = sum(file.stat().st_size for file in folder.iterdir())
                folders.append((folder == self._folder, folder.stat().st_mtime, size, folder))
        total = 0
        for is_own, used, size, folder in sorted(folders, reverse=True):
            is_idle = time.time() - used > MOST_IDLE_DAYS * 86_400
            if is_own or not (is_idle or total + size > MOST_BYTES or _has_no_project(folder)):
                total += size
            else:
                shutil.rmtree(folder, ignore_errors=True)

    def _files(self, suffix: str) -> list[Path]:
        try:
            return sorted(file for file in self._folder.iterdir() if file.suffix == suffix)
        except OSError:
            return []

    def _opened(self, file: Path) -> Segment | None:
        if file.stem not in self._checked and not packing.is_sound(file):
            return None
        self._checked.add(file.stem)
        with suppress(ValueError, LookupError):  # it was damaged after it was checked
            return Segment(file.stem, packing.mapped(file))
        return None

    def _make_folder(self) -> None:
        self.home.mkdir(0o700, parents=True, exist_ok=True)
        self._folder.mkdir(0o700, exist_ok=True)
        for file, content in ((self.home / "CACHEDIR.TAG", CACHE_TAG.encode()), (self._folder / "root", self._root)):
            if not (file.exists() and file.stat().st_size):
                file.write_bytes(content)


def _holds_only(file: Path, names: Set[str]) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return Segment("", packing.mapped(file)).versions.keys() <= names
    return False


def _has_no_project(folder: Path) -> bool:
    with suppress(OSError):
        root = (folder / "root").read_bytes()
        return bool(root) and not os.path.isdir(root)  # noqa: PTH112 - it is bytes
    return False
