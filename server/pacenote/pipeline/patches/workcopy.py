"""A fresh copy of the snapshot, to edit or to run commands in."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from pacenote.agent.command_runner import CommandRunner
from pacenote.agent.stopping import to_the_end
from pacenote.errors import ActionError
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.snapshot import ProjectSnapshot, copy_files, walk
from pacenote.pipeline.scratch import scratch_folder
from pacenote.workspace import disk
from pacenote.workspace.files import Files


class Workcopy(CommandRunner):
    def __init__(self, snapshot: ProjectSnapshot, root: Path) -> None:
        super().__init__(Files(root, lambda _: snapshot.settings.privacy), snapshot.settings, snapshot.mount)
        self.root = root
        self._snapshot = snapshot
        self._stamps: dict[str, tuple[int, int] | None] = {}

    def touched(self) -> set[str]:
        """The files that have been written since the copy was made, even if they were put back afterwards."""
        return {name for name, stamp in self._stamps.items() if stamp != _stamp(self.root / name)}

    def changes(self) -> list[FileChange]:
        """How the copy differs from the snapshot, apart from what git ignores. Slow, so call it in a thread."""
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


@asynccontextmanager
async def copy_of(snapshot: ProjectSnapshot, changes: Sequence[FileChange] = ()) -> AsyncIterator[Workcopy]:
    async with scratch_folder(snapshot.root.name) as root:
        copy = Workcopy(snapshot, root)
        try:
            await to_the_end(asyncio.to_thread(copy.fill, changes))
            yield copy
        finally:
            await copy.close()


def _stamp(path: Path) -> tuple[int, int] | None:
    """The file's change time, which no program can set back, and its inode."""
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino
