"""Files of any size, links and folders beneath a root. As in `disk`, no link on the way is followed."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pacenote.workspace import disk

PERMISSIONS = 0o777  # never set-user-ID
ENTERING = stat.S_IRUSR | stat.S_IXUSR


def status(root: Path, path: Path) -> os.stat_result | None:
    """Returns its lstat, or None if it is missing or a link or a file has replaced a folder above it."""
    try:
        with disk.folder_of(root, path) as (folder, entry):
            return os.lstat(entry, dir_fd=folder)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            raise
    return None


def is_folder(found: os.stat_result | None) -> bool:
    return found is not None and stat.S_ISDIR(found.st_mode)


def opened(root: Path, path: Path) -> BinaryIO:
    with disk.folder_of(root, path) as (folder, entry):
        descriptor = os.open(entry, os.O_RDONLY | disk.NO_LINK | disk.BINARY, dir_fd=folder)
    return os.fdopen(descriptor, "rb")


def target_of(root: Path, path: Path) -> str:
    with disk.folder_of(root, path) as (folder, entry):
        return os.readlink(entry, dir_fd=folder)


def remove(root: Path, path: Path) -> None:
    """Removes a file, a link or an empty folder. A folder that still holds something stays."""
    with suppress(FileNotFoundError, NotADirectoryError), _writable_folder_of(root, path) as (folder, entry):
        if not is_folder(os.lstat(entry, dir_fd=folder)):
            os.unlink(entry, dir_fd=folder)
            return
        try:
            os.rmdir(entry, dir_fd=folder)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise


def make_folder(root: Path, path: Path, mode: int) -> None:
    """Makes a folder that its owner can always enter, or what is in it could not be checked or undone."""
    if not is_folder(status(root, path)):
        remove(root, path)
        with _writable_folder_of(root, path, create=True) as (folder, entry):
            os.mkdir(entry, dir_fd=folder)
    with disk.folder_of(root, path / "inside") as (folder, _):
        os.chmod(path if folder is None else folder, mode & PERMISSIONS | ENTERING)  # noqa: PTH101 - a descriptor


def make_link(root: Path, path: Path, target: str) -> None:
    remove(root, path)
    with _writable_folder_of(root, path, create=True) as (folder, entry):
        os.symlink(target, entry, dir_fd=folder)


def copy_in(root: Path, path: Path, source: Path, mode: int | None) -> None:
    """Copies `source` to `path` atomically."""
    if is_folder(status(root, path)):
        remove(root, path)
    with _writable_folder_of(root, path, create=True) as (folder, entry), source.open("rb") as content:
        disk.replace(folder, entry, lambda stream: shutil.copyfileobj(content, stream), mode and mode & PERMISSIONS)


def move_in(root: Path, path: Path, source: Path, like: os.stat_result) -> None:
    """Moves `source` to `path`, with the mode and the times of `like`, on which build tools depend."""
    if is_folder(status(root, path)):
        remove(root, path)
    with _writable_folder_of(root, path, create=True) as (folder, entry), source.open("rb") as content:
        source.chmod(like.st_mode & PERMISSIONS)
        try:
            os.replace(source, entry, dst_dir_fd=folder)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            disk.replace(folder, entry, lambda stream: shutil.copyfileobj(content, stream), like.st_mode & PERMISSIONS)
    set_times(root, path, like)


def set_times(root: Path, path: Path, like: os.stat_result) -> None:
    with disk.folder_of(root, path) as (folder, entry):
        os.utime(entry, ns=(like.st_atime_ns, like.st_mtime_ns), dir_fd=folder, follow_symlinks=False)


def working_order(path: Path, *, is_gone: bool, is_folder: bool) -> tuple[int, int, Path]:
    """A key for sorting changes. What is in a folder goes before the folder does, and comes after it."""
    return (0, -len(path.parts), path) if is_gone else (1 if is_folder else 2, len(path.parts), path)


@contextmanager
def _writable_folder_of(root: Path, path: Path, *, create: bool = False) -> Iterator[tuple[int | None, Path]]:
    """Opens the folder and unlocks it for a moment, since a command can change files in a read-only one."""
    with disk.folder_of(root, path, create=create) as (folder, entry), ExitStack() as stack:
        if folder is not None and not (mode := stat.S_IMODE(os.fstat(folder).st_mode)) & stat.S_IWUSR:
            with suppress(PermissionError):  # someone else's
                os.chmod(folder, mode | stat.S_IWUSR)  # noqa: PTH101 - a descriptor
                stack.callback(os.chmod, folder, mode)
        yield folder, entry
