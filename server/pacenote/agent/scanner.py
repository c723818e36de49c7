"""Finds what a command changed by comparing the workspace with a copy, where the command can have no overlay.

That is so outside the sandbox, for a job, and for an MCP server. A comparison cannot tell who made a change, so each
goes on record as uncertain, and undo asks about it.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from pacenote.agent.classifier import PathClassifier
from pacenote.agent.copies import Copies, Copy, Difference
from pacenote.agent.events import NOT_KEPT, Changed, FileVersion, Noticed, Record
from pacenote.agent.merge import listed
from pacenote.agent.trajectory import RecordingError, Trajectory, recording
from pacenote.workspace import disk
from pacenote.workspace.files import Files

HEARTBEAT_SECONDS = 0.1


class Scanner:
    def __init__(self, files: Files, trajectory: Trajectory, record: Callable[[Record], None]) -> None:
        self.is_sandboxed = False  # then what is protected is left to the quarantine, and must never be put back
        self._files = files
        self._trajectory = trajectory
        self._record = record
        self._copies = Copies(files, trajectory.folder)
        self._heartbeat = trajectory.folder / "pulse"  # exists while changes may be missing from the record
        self._beating: asyncio.Task[None] | None = None
        self._saves = Counter[Path]()

    @property
    def is_watching(self) -> bool:
        return self._beating is not None

    async def begin(self) -> list[Path]:
        """Copies the workspace and starts the heartbeat. Returns what could not be copied."""
        await (self.catch_up() if self.is_watching else self._scan())
        await asyncio.to_thread(self._copies.save)
        self._beat()
        self._beating = self._beating or asyncio.create_task(self._keep_beating())
        return await asyncio.to_thread(self._copies.not_kept)

    async def catch_up(self, known: Collection[Path] = ()) -> None:
        """Records what has changed since the last scan, except what is `known` or the user has saved."""
        if self.is_watching:
            await self._note([each for each in await self._scan() if each[0] not in known])
            await asyncio.to_thread(self._copies.save)

    async def end(self) -> None:
        if self._beating:
            beating = self._beating
            try:
                await self.catch_up()
            finally:
                beating.cancel()
                self._beating, self.is_sandboxed = None, False
            self._heartbeat.unlink(missing_ok=True)

    async def recover(self, known: Collection[Path]) -> None:
        """Records the changes of a command that a kill cut off. The last heartbeat says until when it ran."""
        try:
            beat, (_, saved) = self._heartbeat.stat().st_mtime_ns, json.loads(self._heartbeat.read_bytes())
            await asyncio.to_thread(self._copies.load)
        except (OSError, ValueError):  # none was cut off
            pass
        else:
            self.is_sandboxed, found = True, [each for each in await self._scan() if each[0] not in known]
            later = {path for path, _, new in found if new and max(new.stamp.changed, new.stamp.modified) >= beat}
            later |= set(map(Path, saved))
            await self._note([each for each in found if each[0] not in later])
            if names := listed(self._files, [path for path, old, new in found if path in later and _differ(old, new)]):
                self._record(Noticed(f"Changed as the run was cut off, or since, and left out of undo: {names}."))
        self.is_sandboxed = False
        self._heartbeat.unlink(missing_ok=True)
        await self.close()

    async def close(self) -> None:
        if not self._heartbeat.exists():
            await asyncio.to_thread(self._copies.discard)

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(RecordingError):
                self._beat()

    def _beat(self) -> None:
        """Writes the heartbeat file, which also lists the files that the user has saved."""
        temporary = self._heartbeat.with_suffix(".new")
        with recording(self._heartbeat):
            temporary.write_text(json.dumps([0, list(map(str, self._files.saves() - self._saves))]), "ascii")
            disk.move_over(temporary, self._heartbeat)

    async def _scan(self) -> list[Difference]:
        found, saves = await asyncio.to_thread(self._copies.refresh), self._files.saves()
        known, self._saves = {*(saves - self._saves), self._trajectory.copy}, saves
        return [each for each in found if each[0] not in known]

    async def _note(self, found: list[Difference]) -> None:
        def changes() -> list[Changed]:
            files, classifier = self._files, PathClassifier(self._files)
            return [
                Changed(files.name_of(path), self._kept(old), self._kept(new), True, classifier.is_excluded(path))
                for path, old, new in found
                if _differ(old, new) and not (self.is_sandboxed and files.is_protected(path))
            ]

        for change in await asyncio.to_thread(changes):
            self._record(change)

    def _kept(self, copy: Copy | None) -> FileVersion | None:
        if copy and copy.version != NOT_KEPT:
            with recording(self._trajectory.folder):
                self._trajectory.archive.take_from(self._copies.archive, copy.version)
        return copy and copy.version


def _differ(old: Copy | None, new: Copy | None) -> bool:
    if old and new and NOT_KEPT in (old.version, new.version):
        return old.stamp[1:] != new.stamp[1:]
    return (old and old.version) != (new and new.version)
