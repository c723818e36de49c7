"""Records every change to a file, whether a tool or a command makes it."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from pacenote.agent.archive import version_of_bytes
from pacenote.agent.events import Changed, Noticed, Observed, Record, Redone, Undone
from pacenote.agent.merge import Merge
from pacenote.agent.sandbox.overlay import Overlay
from pacenote.agent.scanner import Scanner
from pacenote.agent.tally import is_same
from pacenote.agent.trajectory import Trajectory, recording
from pacenote.errors import ActionError
from pacenote.workspace import disk
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

STEP_SECONDS, SILENT_STEPS = 0.05, 60  # of the wait for the lock


class Journal:
    def __init__(self, files: Files, trajectory: Trajectory, record: Callable[[Record], None]) -> None:
        self.scanner = Scanner(files, trajectory, record)
        self._files = files
        self._trajectory = trajectory
        self._record = record

    @asynccontextmanager
    async def lock(self) -> AsyncIterator[None]:
        """Lets only one run at a time change a workspace, or one's undo would take back another's work."""
        workspace = hashlib.sha256(os.fsencode(self._trajectory.started.root)).hexdigest()[:16]
        file = self._trajectory.folder.with_name(f".{workspace}.lock")
        lock = FileLock(file)
        for step in count():
            with recording(file), suppress(Timeout):
                lock.acquire(blocking=False)
                break
            if step == SILENT_STEPS:
                self._record(Noticed("Another run has a command going in this workspace, and this one waits for it."))
            await asyncio.sleep(STEP_SECONDS)
        try:
            yield
        finally:
            lock.release()

    async def write(self, path: Path, before: Stored | None, after: Stored) -> None:
        """Records an edit and then makes it, so that a kill cannot leave a change that is not on record."""
        archive = self._trajectory.archive
        async with self.lock():
            await self.scanner.catch_up()
            with recording(archive.folder):
                old = await asyncio.to_thread(archive.keep_bytes, *before) if before else None
                new = await asyncio.to_thread(archive.keep_bytes, *after)
            self._record(change := Changed(self._files.name_of(path), old, new))
            try:
                await asyncio.shield(self._files.write(path, before, after))  # a stop must not make the record untrue
            except ActionError:
                self._record(_reversed(change))
                raise
            await self.scanner.catch_up({path})

    async def merge(self, overlay: Overlay) -> list[str]:
        """Records and applies a command's changes, and returns remarks on what was left out. Hold `lock` for it."""
        merge = Merge(overlay, self._files, self._trajectory.archive)
        await self.scanner.catch_up()
        await asyncio.to_thread(merge.plan)
        for change in merge.changes:
            self._record(change)
        for change in await asyncio.to_thread(merge.carry_out):
            self._record(_reversed(change))
        await self.scanner.catch_up(merge.steps.keys())
        for remark in merge.remarks():
            self._record(Noticed(remark))
        return merge.remarks()

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Records the changes of work that writes to the workspace directly. A job stays watched afterwards."""
        async with self.lock():
            is_beside_a_job = self.scanner.is_watching
            await self.scanner.begin()
            try:
                yield
            finally:
                await (self.scanner.catch_up() if is_beside_a_job else self.scanner.end())

    async def recover(self, listed: Iterable[Path] = ()) -> None:
        """Corrects the record after a kill or a full disk, and removes temporary files, among `listed` too."""
        changes, paths = (each for each in self._trajectory.records if isinstance(each, Changed)), set(listed)
        for folder in {(self._files.root / change.path).parent for change in changes}:
            with suppress(OSError):
                paths.update(folder.iterdir())
        await self._remove_temporary_files(paths)
        await self._recover_write()
        await self.scanner.recover({self._files.root / change.path for change in self._unconfirmed()})

    def _unconfirmed(self) -> list[Changed]:
        """Lists the changes of a tool call that never returned, the last first."""
        records = reversed(self._trajectory.records)
        since = takewhile(lambda each: not isinstance(each, Observed | Undone | Redone), records)
        return [each for each in since if isinstance(each, Changed)]

    async def _remove_temporary_files(self, paths: Iterable[Path]) -> None:
        for file in (path for path in paths if disk.TEMPORARY.fullmatch(path.name)):
            async with self.lock():  # or it may be one that another run is writing
                with suppress(ActionError):
                    disk.write(self._files.root, file, None)

    async def _recover_write(self) -> None:
        """Takes the last edit off the record if it was never made: an edit is recorded first."""
        for last in self._unconfirmed()[:1]:
            with suppress(ActionError):
                current = await self._files.read(self._files.resolve(last.path))
                if is_same(current and version_of_bytes(current.content), last.before):
                    self._record(_reversed(last))


def _reversed(change: Changed) -> Changed:
    return replace(change, before=change.after, after=change.before)
