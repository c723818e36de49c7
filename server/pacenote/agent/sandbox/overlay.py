"""An overlay on the workspace. A command's writes land in it, so they are known exactly, and none takes effect yet."""

import os
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pacenote import programs
from pacenote.workspace import entries
from pacenote.workspace.listing import DEEPEST

Mounter = Literal["bubblewrap", "unshare"]  # bubblewrap can mount one itself from 0.11
MOUNT = (
    'cd "$0" && mount -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay merged && exec "$@"'
)
CLOCK_TICK_SECONDS = 0.02  # by which a file's times may lag
ATTRIBUTES = "user.overlay."
OverlayEntry = tuple[Path, os.stat_result | None]  # a path in the workspace, and its new status; None if deleted


class Overlay:
    def __init__(self, root: Path, within: Path, mounter: Mounter) -> None:
        self.root = root
        self.mounter = mounter
        self.too_deep: list[Path] = []
        self._folder = Path(tempfile.mkdtemp(dir=within))
        self.upper = self._folder / "upper"
        for name in ("upper", "work", "merged"):
            (self._folder / name).mkdir()
        (self._folder / "lower").symlink_to(root)  # mount's options cannot hold every path
        self.upper.chmod(stat.S_IMODE(root.stat().st_mode))
        self.started = time.time_ns()  # a file in the workspace that has changed since, someone else has changed
        time.sleep(CLOCK_TICK_SECONDS)

    def mounting(self, place: Path) -> tuple[list[str], list[str]]:
        """Returns the arguments to put before bubblewrap, and its options that mount the overlay at `place`."""
        folder = self._folder
        if self.mounter == "bubblewrap" or sys.platform != "linux":
            return [], ["--overlay-src", str(self.root), "--overlay", str(self.upper), f"{folder}/work", str(place)]
        user = ["--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
        unshare = [programs.find_helper("unshare") or "unshare", "--map-root-user", "--mount", "/bin/sh", "-c", MOUNT]
        return [*unshare, str(folder)], [*user, "--bind", f"{folder}/merged", str(place)]

    def can_mark(self) -> bool:
        """Whether its file system takes the attribute that marks a replaced folder."""
        with suppress(OSError):
            if sys.platform == "linux":
                os.setxattr(self._folder, "user.pacenote", b"")
                return True
        return False

    def source_of(self, path: Path) -> Path:
        return self.upper / path.relative_to(self.root)

    def entries(self) -> Iterator[OverlayEntry]:
        """Yields the changes once the command has ended. Each is made readable, and loses the overlay's marks."""
        queue = [(self.root, False)]
        as_left: dict[int, os.stat_result] = {}  # by inode, since hard links share the mode that is changed here
        for folder, is_opaque in queue:
            source = self.source_of(folder)
            source.chmod(stat.S_IRWXU)
            is_opaque = _unmarked(source) or is_opaque
            written = {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(source)}
            for name in sorted(set(self._names_in(folder)) - written.keys()) if is_opaque else ():
                yield from self._deleted(folder / name)
            for name, now in sorted(written.items()):
                found = as_left.setdefault(now.st_ino, now)
                path, mode = folder / name, found.st_mode
                if stat.S_ISDIR(mode) and len(path.parts) > len(self.root.parts) + DEEPEST:
                    self.too_deep.append(path)
                elif stat.S_ISDIR(mode):
                    queue.append((path, is_opaque))
                    yield path, found
                elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                    if stat.S_ISREG(mode):
                        (source / name).chmod(stat.S_IRUSR | stat.S_IWUSR)
                        _unmarked(source / name)
                    yield from (each for inner in self._names_in(path) for each in self._deleted(path / inner))
                    yield path, found
                elif stat.S_ISCHR(mode):  # the overlay's sign for a deletion
                    yield from self._deleted(path)

    def discard(self) -> None:
        """Deletes it. Not by shutil, which gives up on deep folders and on those that a command has locked."""
        # Removing comes first: a file that is left may be a hard link to one that is now in the workspace.
        removing = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'
        subprocess.run(
            ["/bin/sh", "-c", removing, self._folder], capture_output=True, check=False, env=programs.for_helpers()
        )

    def _deleted(self, path: Path) -> Iterator[OverlayEntry]:
        paths = [path]
        for each in paths:
            if len(each.parts) <= len(self.root.parts) + DEEPEST:
                paths += (each / name for name in self._names_in(each))
            yield each, None

    def _names_in(self, folder: Path) -> list[str]:
        with suppress(OSError):
            if entries.is_folder(entries.status(self.root, folder)):
                return os.listdir(folder)  # noqa: PTH208 - only the names
        return []


def _unmarked(source: Path) -> bool:
    """Removes the overlay's marks, and returns whether this folder replaces the one beneath entirely."""
    if sys.platform != "linux":
        return False
    marks = {name: os.getxattr(source, name) for name in os.listxattr(source) if name.startswith(ATTRIBUTES)}
    for name in marks:
        os.removexattr(source, name)
    return marks.get(f"{ATTRIBUTES}opaque") == b"y"
