"""A fresh copy of the snapshot, to edit or to run commands in."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pacenote.agent import leaks
from pacenote.agent.process import Process
from pacenote.agent.sandbox import environment
from pacenote.agent.sandbox.bubblewrap import Sandbox
from pacenote.agent.sandbox.survey import Surveyor
from pacenote.agent.shell import through_a_shell
from pacenote.errors import ActionError
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.snapshot import Snapshot, copy_files, scratch_like, walk
from pacenote.workspace import disk
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import mask


@dataclass(frozen=True)
class Output:
    text: str  # with no secret in it
    result: str  # such as "exit 1"
    seconds: float

    @property
    def ok(self) -> bool:
        return self.result == "exit 0"

    def __str__(self) -> str:
        return f"{self.text.rstrip()}\n[{self.result}]".lstrip()


class Workcopy:
    def __init__(self, snapshot: Snapshot, root: Path) -> None:
        self.root = root
        self.files = Files(root, lambda _: snapshot.settings.privacy)
        self._snapshot = snapshot
        self._sandbox = Sandbox(self.files, snapshot.settings.agent.readable, snapshot.guise)
        self._prefix: list[str] = []
        self._stamps: dict[str, tuple[int, int] | None] = {}

    async def run(self, command: str, seconds: float | None = None) -> Output:
        """In the sandbox, with no network and no keys. A mutant must not be met by an older one's bytecode."""
        if not self._prefix:  # once only: after a command, any path in the copy may be a link
            survey = await asyncio.to_thread(Surveyor(self.files, self.files.rules_in).survey)
            self._prefix = self._sandbox.prefix(survey, is_busy=False)
        env = environment.keyless() | {"PYTHONDONTWRITEBYTECODE": "1"}
        seconds = seconds or self._snapshot.settings.agent.command_seconds
        return await self._finish(self._prefix + through_a_shell(command), env, seconds)

    async def run_outside(self, command: str, env: Mapping[str, str], seconds: float) -> Output:
        """Only for a command that the user has named."""
        return await self._finish(through_a_shell(command), env, seconds)

    def touched(self) -> set[str]:
        """The files that have been written since the copy was made, even if they were put back afterwards."""
        return {name for name, stamp in self._stamps.items() if stamp != _stamp(self.root / name)}

    def changes(self) -> list[FileChange]:
        """Against the snapshot. What git ignores is left out. Slow, so call it in a thread."""
        snapshot, found = self._snapshot, []
        new = {name for name in map(self.files.name_of, self.files.listed()) if not (snapshot.root / name).is_file()}
        for name in sorted(self.touched() | new):
            try:
                before = disk.read(snapshot.root, snapshot.root / name) if name in snapshot.names else None
                after = disk.read(self.root, self.root / name)
                found += [FileChange(name, before, after)] * (before != after)
            except ActionError as error:
                found.append(FileChange(name, None, None, str(error)))
        return found

    def fill(self, changes: Sequence[FileChange]) -> None:
        snapshot = self._snapshot
        copy_files(snapshot.root, list(walk(snapshot.root)), self.root)
        for change in changes:
            disk.write(self.root, self.root / change.name, change.after)
        self._stamps = {name: _stamp(self.root / name) for name in {*snapshot.names, *(each.name for each in changes)}}

    async def close(self) -> None:
        await self._sandbox.close()

    async def _finish(self, arguments: list[str], env: Mapping[str, str], seconds: float) -> Output:
        started, process = time.monotonic(), await Process.start(arguments, self.root, env)
        try:
            await process.wait(seconds)
        finally:
            await process.end(f"killed after {seconds:.0f} s")
        text = leaks.scrubbed(process.take(), "", self.files, [], environment.secret_values(self._snapshot.settings))
        # The model's tools take paths from the project's root, which is elsewhere for them.
        text = mask(text).replace(f"{self._snapshot.guise.root}{os.sep}", "")
        return Output(text, process.result, time.monotonic() - started)


@asynccontextmanager
async def copy_of(snapshot: Snapshot, changes: Sequence[FileChange] = ()) -> AsyncIterator[Workcopy]:
    async with scratch_like(snapshot.root) as root:
        copy = Workcopy(snapshot, root)
        try:
            await asyncio.to_thread(copy.fill, changes)
            yield copy
        finally:
            await copy.close()


def _stamp(path: Path) -> tuple[int, int] | None:
    """No program can set a file's change time back."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino
