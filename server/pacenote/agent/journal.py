"""Puts every change to a file on record, whether a tool or a command makes it."""

import asyncio
import os
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pacenote.agent.events import Changed, Noticed, Record, Undone, Version
from pacenote.agent.trajectory import Trajectory
from pacenote.errors import ActionError
from pacenote.workspace import disk
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

MOST_BYTES_HELD = 200_000_000  # compressed, in memory
CLOCK_TICK_NANOSECONDS = 20_000_000
MOST_NAMED = 30
NOT_KEPT = Version("")


class Copy(NamedTuple):
    stamp: tuple[int, ...]
    packed: Stored | None  # None if it is too large

    @property
    def modified(self) -> int:
        return self.stamp[1]


class Journal:
    def __init__(self, files: Files, trajectory: Trajectory, record: Callable[[Record], None]) -> None:
        self._files = files
        self._trajectory = trajectory
        self._record = record
        self._copies: dict[Path, Copy] = {}
        self._saves = Counter[Path]()
        self._written: set[Path] = set()

    async def write(self, path: Path, before: Stored | None, after: Stored) -> None:
        """On record first, so that a kill cannot leave a change that nobody knows of."""
        change = Changed(self._files.name_of(path), self._trajectory.keep(before), self._trajectory.keep(after))
        self._record(change)
        self._written.add(path)
        try:
            await asyncio.shield(self._files.write(path, before, after))  # a stop must not make the record untrue
        except ActionError:
            self._record(Changed(change.path, change.after, change.before))
            raise

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Around a command."""
        await self._look()
        started = time.time_ns() - CLOCK_TICK_NANOSECONDS
        try:
            yield
        finally:
            changes = [(path, self._kept(old), self._kept(new)) for path, old, new in await self._look()]
            gone = {old.sha256 for _, old, _ in changes if old}
            for path, old, new in changes:
                if new and not old and new.sha256 not in gone and self._copies[path].modified < started:
                    old = NOT_KEPT  # it was an ignored file until now, so undo must not delete it
                if old != new or old == NOT_KEPT:
                    self._record(Changed(self._files.name_of(path), old, new))

    async def catch_up(self) -> None:
        """While a job runs, its changes cannot be told from the user's, so they are named and never undone."""
        changed = [path for path, old, new in await self._look() if not (old and new and old.packed == new.packed)]
        if names := list(map(self._files.name_of, changed)):
            listed = ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
            self._record(Noticed(f"Changed while a job was running, by it or by you, and left out of undo: {listed}."))

    async def _look(self) -> list[tuple[Path, Copy | None, Copy | None]]:
        """What has changed since the last look, but for what a file tool has written or the user has saved."""
        before, after = self._copies, await asyncio.to_thread(self._copied)
        saves = self._files.saves()
        known = {*(saves - self._saves), *self._written, self._trajectory.copy}
        self._copies, self._saves, self._written = after, saves, set()
        changed = (path for path in before.keys() | after.keys() if before.get(path) is not after.get(path))
        return [(path, before.get(path), after.get(path)) for path in sorted(changed) if path not in known]

    def _copied(self) -> dict[Path, Copy]:
        """A file stays in view once it has been seen, or a command could hide it by making it an ignored one."""
        copies, held = {}, 0
        for path in dict.fromkeys([*self._copies, *self._files.listed()]):
            with suppress(OSError):
                status, last = os.lstat(path), self._copies.get(path)
                stamp = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
                copy = copies[path] = last if last and last.stamp == stamp else Copy(stamp, self._packed(path, held))
                held += len(copy.packed.content) if copy.packed else 0
        return copies

    def _packed(self, path: Path, held: int) -> Stored | None:
        with suppress(ActionError):
            stored = disk.read(self._files.root, path) if held < MOST_BYTES_HELD else None
            return stored and Stored(zlib.compress(stored.content, 1), stored.mode)
        return None

    def _kept(self, copy: Copy | None) -> Version | None:
        if copy is None or copy.packed is None:
            return copy and NOT_KEPT
        return self._trajectory.keep(Stored(zlib.decompress(copy.packed.content), copy.packed.mode))


def net_changes(records: list[Record]) -> dict[str, list[Changed]]:
    """By file. A file has more than one only if someone else changed it in between."""
    changes: defaultdict[str, list[Changed]] = defaultdict(list)
    for record in records:
        if isinstance(record, Undone):
            changes[record.path].clear()
        elif isinstance(record, Changed):
            own = changes[record.path]
            if own and _content(own[-1].after) == _content(record.before):
                record = replace(record, before=own.pop().before)
            if record.before != record.after or record.before == NOT_KEPT:
                own.append(record)
    return {path: own for path, own in sorted(changes.items()) if own}


def _content(version: Version | None) -> str | None:
    return version.sha256 if version else None
