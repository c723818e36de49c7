"""Copies of the workspace's files from before a command that writes to it directly. They survive a kill."""

import base64
import json
import os
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

from pacenote.agent.archive import Archive
from pacenote.agent.classifier import PathClassifier
from pacenote.agent.events import NOT_KEPT, FileVersion
from pacenote.agent.sandbox.survey import outermost
from pacenote.agent.trajectory import recording
from pacenote.workspace.files import Files
from pacenote.workspace.listing import DEEPEST

MOST_BYTES = 1_000_000_000
LEAST_BYTES_A_FILE = 10_000  # what a small one counts for, which bounds the time too


class FileStat(NamedTuple):
    changed: int
    modified: int
    size: int
    inode: int


class Copy(NamedTuple):
    stamp: FileStat
    version: FileVersion


Difference = tuple[Path, Copy | None, Copy | None]


class Copies:
    def __init__(self, files: Files, folder: Path) -> None:
        self.archive = Archive(folder / "contents")
        self._files = files
        self._file = folder / "copies"  # a line for each copy, of which a path's last counts
        self._copies: dict[Path, Copy] = {}
        self._saved: dict[Path, Copy] = {}

    def refresh(self) -> list[Difference]:
        """Copies what has changed, and lists it. A file stays watched even if a command disguises it as a cache."""
        before, stamps = self._copies, {}
        for path in dict.fromkeys([*before, *self._watched()]):
            with suppress(OSError):
                status = os.lstat(path)
                if not os.path.isdir(path) or os.path.islink(path):  # noqa: PTH112, PTH114 - these never raise
                    stamps[path] = FileStat(status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
        with recording(self.archive.folder):
            self.archive.folder.mkdir(exist_ok=True)
        self._copies, room = {}, MOST_BYTES
        for path in _by_worth(stamps):
            last, stamp = before.get(path), stamps[path]
            room -= (cost := max(stamp.size, LEAST_BYTES_A_FILE))
            copy = last if last and last.stamp == stamp else Copy(stamp, self._kept(path) if room >= 0 else NOT_KEPT)
            self._copies[path], room = copy, room + cost * (copy.version == NOT_KEPT)
        return _differences(before, self._copies)

    def not_kept(self) -> list[Path]:
        """Lists the files that have no copy. A folder that holds only such files is listed in their place."""

        def widened(path: Path) -> Path:
            return next((each for each in reversed(path.parents) if root in each.parents and each not in mixed), path)

        root, lost = self._files.root, [path for path, copy in self._copies.items() if copy.version == NOT_KEPT]
        with_copies = {path.parent for path, copy in self._copies.items() if lost and copy.version != NOT_KEPT}
        mixed = {folder for parent in with_copies for folder in (parent, *parent.parents)}
        return outermost(list(map(widened, lost)))

    def save(self) -> None:
        with recording(self._file), self._file.open("a", encoding="ascii") as stream:
            for path, _, copy in _differences(self._saved, self._copies):
                print(json.dumps([str(path), copy and copy.stamp, copy and astuple(copy.version)]), file=stream)
        self._saved = self._copies

    def load(self) -> None:
        with self._file.open(encoding="ascii") as stream:
            latest = {name: (stamp, kept) for name, stamp, kept in map(json.loads, stream)}
        self._copies = {
            Path(name): Copy(FileStat(*stamp), self._migrated(kept)) for name, (stamp, kept) in latest.items() if stamp
        }

    def discard(self) -> None:
        self._copies, self._saved = {}, {}
        self._file.unlink(missing_ok=True)
        shutil.rmtree(self.archive.folder, ignore_errors=True)

    def _migrated(self, kept: list[Any] | None) -> FileVersion:
        """Reads a stored version. Version 1 of the format holds the compressed content and its mode instead."""
        if kept and len(kept) == 2:
            self.archive.folder.mkdir(exist_ok=True)
            return self.archive.keep_bytes(zlib.decompress(base64.b64decode(kept[0])), kept[1])
        return FileVersion(*kept) if kept else NOT_KEPT

    def _watched(self) -> Iterator[Path]:
        """Yields the files to copy. That includes ignored and excluded ones, which git could not bring back."""
        classifier, folders = PathClassifier(self._files), [self._files.root]
        for folder in folders:
            with suppress(OSError), os.scandir(folder) as found:
                for entry in found:
                    path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
                    is_records = entry.name == ".git" or path == self._file.parent.parent
                    if is_records or classifier.is_disposable(path, is_folder=is_folder):
                        continue
                    if is_folder and len(path.parts) <= len(self._files.root.parts) + DEEPEST:
                        folders.append(path)
                    elif entry.is_symlink() or entry.is_file():
                        yield path

    def _kept(self, path: Path) -> FileVersion:
        with suppress(OSError):
            return self.archive.keep(self._files.root, path) or NOT_KEPT
        return NOT_KEPT


def _by_worth(stamps: dict[Path, FileStat]) -> list[Path]:
    """Sorts small folders and small files first, so that only a few large folders of data go without a copy."""
    costs, weights = {path: max(stamp.size, LEAST_BYTES_A_FILE) for path, stamp in stamps.items()}, Counter[Path]()
    for path, cost in costs.items():
        weights[path.parent] += min(cost, 100 * LEAST_BYTES_A_FILE)
    return sorted(costs, key=lambda path: (max(weights[path.parent], costs[path]), str(path)))


def _differences(before: dict[Path, Copy], after: dict[Path, Copy]) -> list[Difference]:
    changed = (path for path in before.keys() | after.keys() if before.get(path) is not after.get(path))
    return [(path, before.get(path), after.get(path)) for path in sorted(changed, key=str)]
