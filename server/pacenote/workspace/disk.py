"""Reads and writes files beneath a root without following links, which a running command could put in the way."""

import os
import re
import secrets
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pacenote.errors import ActionError, trying_to

MOST_BYTES = 2_000_000
NO_LINK = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)  # nor waiting at a named pipe
BINARY = getattr(os, "O_BINARY", 0)
TEMPORARY = re.compile(r"\.pacenote-[0-9a-f]{12}")  # a file's new content, until it is whole
WAITS_FOR_READERS = (0.01, 0.05, 0.25, 1.0) if sys.platform == "win32" else ()  # seconds


class Stored(NamedTuple):
    content: bytes
    mode: int | None = None  # None leaves the permissions as they are, or as usual for a new file


def read(root: Path, path: Path, most: int = MOST_BYTES) -> Stored | None:
    """Reads a regular file, or returns None if there is no such file."""
    name = path.relative_to(root).as_posix()
    with (
        trying_to(f"read {name}"),
        suppress(FileNotFoundError),
        folder_of(root, path) as (folder, entry),
        ExitStack() as stack,
    ):
        descriptor = os.open(entry, os.O_RDONLY | NO_LINK | BINARY, dir_fd=folder)
        stack.callback(os.close, descriptor)
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise ActionError(f"{name} is {'a folder' if stat.S_ISDIR(status.st_mode) else 'no ordinary file'}.")
        if status.st_size > most:
            raise ActionError(f"{name} is larger than the limit of {most:,} bytes.")
        with os.fdopen(descriptor, "rb", closefd=False) as stream:
            return Stored(stream.read(most), stat.S_IMODE(status.st_mode))
    return None


def write(root: Path, path: Path, stored: Stored | None) -> None:
    """Writes the file atomically, or deletes it if `stored` is None."""
    name = path.relative_to(root).as_posix()
    with trying_to(f"write {name}"), folder_of(root, path, create=stored is not None) as (folder, entry):
        if stored is None:
            os.unlink(entry, dir_fd=folder)
        else:
            replace(folder, entry, lambda stream: stream.write(stored.content), stored.mode)


def replace(folder: int | None, entry: Path, fill: Callable[[BinaryIO], object], mode: int | None) -> None:
    """Replaces an entry from `folder_of` atomically. With no `mode`, the file keeps its own."""
    temporary, old = entry.with_name(f".pacenote-{secrets.token_hex(6)}"), None
    with suppress(FileNotFoundError):
        old = os.lstat(entry, dir_fd=folder)
    mode = stat.S_IMODE(old.st_mode) if old and mode is None else mode
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, mode or 0o666, dir_fd=folder)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            fill(stream)
            stream.flush()
            if old and sys.platform != "win32":
                with suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            if mode is not None and sys.platform != "win32":
                os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        move_over(temporary, entry, folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary, dir_fd=folder)


def move_over(new: Path, old: Path, folder: int | None = None) -> None:
    """Windows refuses this while anyone reads either file, as the index or a virus scanner does for a moment."""
    for seconds in WAITS_FOR_READERS:
        with suppress(PermissionError):
            return os.replace(new, old, src_dir_fd=folder, dst_dir_fd=folder)
        time.sleep(seconds)
    return os.replace(new, old, src_dir_fd=folder, dst_dir_fd=folder)


@contextmanager
def folder_of(root: Path, path: Path, *, create: bool = False) -> Iterator[tuple[int | None, Path]]:
    """The open folder and the name within it; on Windows, which cannot open a folder, None and the whole path."""
    if sys.platform == "win32":
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield None, path
        return
    *folders, name = path.relative_to(root).parts or (".",)
    with ExitStack() as stack:
        folder = None
        for part in (str(root), *folders):
            if create and folder is not None:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            folder = os.open(part, os.O_RDONLY | os.O_DIRECTORY | NO_LINK, dir_fd=folder)
            stack.callback(os.close, folder)
        yield folder, Path(name)
