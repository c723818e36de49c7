"""The workspace's files as they were before a command. They are on the disk too, so that they outlast a kill."""

import base64
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pacenote.agent.trajectory import recording
from pacenote.errors import ActionError
from pacenote.workspace import disk
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

MOST_BYTES_HELD = 200_000_000  # compressed


class Stamp(NamedTuple):
    changed: int
    modified: int
    size: int
    inode: int


class Copy(NamedTuple):
    stamp: Stamp
    packed: Stored | None  # None if it is too large

    @property
    def stored(self) -> Stored | None:
        return self.packed and Stored(zlib.decompress(self.packed.content), self.packed.mode)


Difference = tuple[Path, Copy | None, Copy | None]


class Copies:
    def __init__(self, files: Files, file: Path) -> None:
        self._files = files
        self._file = file  # a line for each copy, of which a path's last counts
        self._copies: dict[Path, Copy] = {}
        self._saved: dict[Path, Copy] = {}

    def refresh(self) -> list[Difference]:
        """A file stays in view once it has been seen, or a command could hide it by making it an ignored one."""
        before, copies, held = self._copies, {}, 0
        for path in dict.fromkeys([*before, *self._files.listed()]):
            with suppress(OSError):
                status, last = os.lstat(path), before.get(path)
                stamp = Stamp(status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
                copy = copies[path] = last if last and last.stamp == stamp else Copy(stamp, self._packed(path, held))
                held += len(copy.packed.content) if copy.packed else 0
        self._copies = copies
        return _differences(before, copies)

    def save(self) -> None:
        with recording(self._file), self._file.open("a", encoding="ascii") as stream:
            for path, _, copy in _differences(self._saved, self._copies):
                packed = copy and copy.packed and (base64.b64encode(copy.packed.content).decode(), copy.packed.mode)
                print(json.dumps([str(path), copy and copy.stamp, packed]), file=stream)
        self._saved = self._copies

    def load(self) -> None:
        with self._file.open(encoding="ascii") as stream:
            latest = {name: (stamp, packed) for name, stamp, packed in map(json.loads, stream)}
        self._copies = {
            Path(name): Copy(Stamp(*stamp), packed and Stored(base64.b64decode(packed[0]), packed[1]))
            for name, (stamp, packed) in latest.items()
            if stamp
        }

    def discard(self) -> None:
        self._copies, self._saved = {}, {}
        self._file.unlink(missing_ok=True)

    def _packed(self, path: Path, held: int) -> Stored | None:
        with suppress(ActionError):
            stored = disk.read(self._files.root, path) if held < MOST_BYTES_HELD else None
            return stored and Stored(zlib.compress(stored.content, 1), stored.mode)
        return None


def _differences(before: dict[Path, Copy], after: dict[Path, Copy]) -> list[Difference]:
    changed = (path for path in before.keys() | after.keys() if before.get(path) is not after.get(path))
    return [(path, before.get(path), after.get(path)) for path in sorted(changed, key=str)]
