"""Takes back a run's changes to files."""

from contextlib import suppress
from dataclasses import dataclass, field

from pacenote import inert
from pacenote.agent.events import Changed, Noticed, Record, Undone, Version
from pacenote.agent.journal import Journal, net_changes
from pacenote.agent.trajectory import RecordingError, Trajectory
from pacenote.errors import ActionError
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files


@dataclass
class Undoing:
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # and why
    notices: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        return {"restored": self.restored, "removed": self.removed, "refused": self.refused}

    def __str__(self) -> str:
        lines = [f"Restored {name}." for name in self.restored] + [f"Removed {name}." for name in self.removed]
        lines += [*self.refused.values(), *self.notices]
        return inert.plain("\n".join(lines)) or "There is nothing to undo."


async def undo(trajectory: Trajectory, files: Files) -> Undoing:
    """Each file is put back whole, or left as it is."""

    def record(each: Record) -> None:
        trajectory.add(each)
        if isinstance(each, Noticed):
            undoing.notices.append(each.text)

    if trajectory.started.root != str(files.root):
        raise ActionError(f"That run was in {trajectory.started.root}. Undo it from there.")
    undoing = Undoing()
    with trajectory.held():
        await Journal(files, trajectory, record).recover()
        # New files go first, since one may stand where a deleted file's folder was.
        for name, changes in sorted(net_changes(trajectory.records).items(), key=lambda own: bool(own[1][0].before)):
            try:
                await _restore(changes, trajectory, files)
            except ActionError as error:
                undoing.refused[name] = str(error)
            else:
                with suppress(RecordingError):  # a full disk must not stop it halfway, and a second undo does no harm
                    trajectory.add(Undone(name))
                (undoing.restored if changes[0].before else undoing.removed).append(name)
    return undoing


async def _restore(changes: list[Changed], trajectory: Trajectory, files: Files) -> None:
    def stored(version: Version | None) -> Stored | None:
        if version is None:
            return None
        if (content := trajectory.content_of(version)) is None:
            raise ActionError(f"No copy of {name} was kept, so it was left alone.")
        return Stored(content, version.mode)

    name, path = changes[0].path, files.root / changes[0].path
    before, after = stored(changes[0].before), stored(changes[-1].after)
    if files.resolve(name) != path:
        raise ActionError(f"{name} is now a link, so it was left alone.")
    if files.is_protected(path):  # the copy may be of one that a job had just made
        raise ActionError(f"{name} is protected, so it was left alone.")
    current = await files.read(path)
    if (current and current.content) == (after and after.content) and len(changes) == 1:
        await files.write(path, current, before)
    elif (current and current.content) != (before and before.content):
        raise ActionError(f"{name} has been edited since, so it was left alone.")
