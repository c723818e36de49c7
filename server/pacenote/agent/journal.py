"""Puts every change to a file on record, whether a tool or a command makes it."""

import asyncio
import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from pacenote.agent.copies import Copies, Copy, Difference
from pacenote.agent.events import Changed, Noticed, Observed, Record, Undone, Version
from pacenote.agent.trajectory import RecordingError, Trajectory, recording
from pacenote.agent.turns import turn
from pacenote.errors import ActionError
from pacenote.workspace import disk
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

CLOCK_TICK_NANOSECONDS = 20_000_000
PULSE_SECONDS = 0.1
MOST_NAMED = 30
NOT_KEPT = Version("")


class Journal:
    def __init__(self, files: Files, trajectory: Trajectory, record: Callable[[Record], None]) -> None:
        self._files = files
        self._trajectory = trajectory
        self._record = record
        self._copies = Copies(files, trajectory.folder / "copies")
        self._pulse = trajectory.folder / "pulse"  # there from a command's start until its changes are on record
        self._saves = Counter[Path]()
        self._written: set[Path] = set()

    async def write(self, path: Path, before: Stored | None, after: Stored) -> None:
        """On record first, so that a kill cannot leave a change that nobody knows of."""
        async with turn(self._trajectory, self._record):
            change = Changed(self._files.name_of(path), self._trajectory.keep(before), self._trajectory.keep(after))
            self._record(change)
            self._written.add(path)
            try:
                await asyncio.shield(self._files.write(path, before, after))  # a stop must not make the record untrue
            except ActionError:
                self._record(Changed(change.path, change.after, change.before))
                raise

    @asynccontextmanager
    async def watching(self, *, beside_a_job: bool = False) -> AsyncIterator[None]:
        """Around a command."""
        async with turn(self._trajectory, self._record):
            await (self.catch_up() if beside_a_job else self._look())
            await asyncio.to_thread(self._copies.save)
            started = time.time_ns() - CLOCK_TICK_NANOSECONDS
            self._beat(started)
            beating = asyncio.create_task(self._keep_beating(started))
            try:
                yield
            finally:
                beating.cancel()
                with suppress(RecordingError):
                    self._beat(started)
                self._note(await self._look(), started)
                self._pulse.unlink(missing_ok=True)

    async def catch_up(self) -> None:
        """While a job runs, its changes cannot be told from the user's, so they are named and never undone."""
        self._name(await self._look(), "Changed while a job was running, by it or by you")

    async def recover(self, listed: Iterable[Path] = ()) -> None:
        """Makes the record true again after a kill or a full disk. Its drafts go, and any that are `listed`."""
        changes, paths = (each for each in self._trajectory.records if isinstance(each, Changed)), set(listed)
        for folder in {(self._files.root / change.path).parent for change in changes}:
            with suppress(OSError):
                paths.update(folder.iterdir())
        await self._clear_drafts(paths)
        await self._recover_write()
        await self._recover_command()
        self._pulse.unlink(missing_ok=True)
        self.close()

    def close(self) -> None:
        if not self._pulse.exists():
            self._copies.discard()

    def _unconfirmed(self) -> list[Changed]:
        """The changes of a call that never returned, the last first."""
        since = takewhile(lambda each: not isinstance(each, Observed | Undone), reversed(self._trajectory.records))
        return [each for each in since if isinstance(each, Changed)]

    async def _clear_drafts(self, paths: Iterable[Path]) -> None:
        for draft in (path for path in paths if disk.DRAFT.fullmatch(path.name)):
            async with turn(self._trajectory, self._record):  # or it may be one that another run is writing
                with suppress(ActionError):
                    disk.write(self._files.root, draft, None)

    async def _recover_write(self) -> None:
        """An edit is on record before it is made, so the last may never have been."""
        for last in self._unconfirmed()[:1]:
            with suppress(ActionError):
                current = await self._files.read(self._files.resolve(last.path))
                if (current and hashlib.sha256(current.content).hexdigest()) == _content(last.before):
                    self._record(Changed(last.path, last.after, last.before))

    async def _recover_command(self) -> None:
        try:
            beat, (started, saved) = self._pulse.stat().st_mtime_ns, json.loads(self._pulse.read_bytes())
            await asyncio.to_thread(self._copies.load)
        except (OSError, ValueError):  # none was cut off
            return
        own, later = list[Difference](), list[Difference]()
        self._written = {self._files.root / change.path for change in self._unconfirmed()}
        for path, old, new in await self._look():
            is_later = str(path) in saved or (new and max(new.stamp.changed, new.stamp.modified) >= beat)
            (later if is_later else own).append((path, old, new))
        self._note(own, started)
        self._name(later, "Changed as the run was cut off, or since")

    async def _keep_beating(self, started: int) -> None:
        while True:
            await asyncio.sleep(PULSE_SECONDS)
            with suppress(RecordingError):
                self._beat(started)

    def _beat(self, started: int) -> None:
        """The pulse's time says until when changes were the command's. It names the files that the user has saved."""
        draft = self._pulse.with_suffix(".new")
        with recording(self._pulse):
            draft.write_text(json.dumps([started, list(map(str, self._files.saves() - self._saves))]), "ascii")
            draft.replace(self._pulse)

    async def _look(self) -> list[Difference]:
        """What has changed since the last look, but for what a file tool has written or the user has saved."""
        found, saves = await asyncio.to_thread(self._copies.refresh), self._files.saves()
        known = {*(saves - self._saves), *self._written, self._trajectory.copy}
        self._saves, self._written = saves, set()
        return [each for each in found if each[0] not in known]

    def _note(self, found: list[Difference], started: int) -> None:
        changes = [Changed(self._files.name_of(path), self._kept(old), self._kept(new)) for path, old, new in found]
        gone = {change.before.sha256 for change in changes if change.before}
        for change, (_, old, new) in zip(changes, found, strict=True):
            if new and not old and _content(change.after) not in gone and new.stamp.modified < started:
                # It was an ignored file until now, so undo must not delete it.
                change = replace(change, before=NOT_KEPT)
            if change.before != change.after or change.before == NOT_KEPT:
                self._record(change)

    def _name(self, found: list[Difference], cause: str) -> None:
        changed = [path for path, old, new in found if not (old and new and old.packed == new.packed)]
        if names := list(map(self._files.name_of, changed)):
            listed = ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
            self._record(Noticed(f"{cause}, and left out of undo: {listed}."))

    def _kept(self, copy: Copy | None) -> Version | None:
        return copy and (self._trajectory.keep(copy.stored) or NOT_KEPT)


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
