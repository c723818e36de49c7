"""Undoes and redoes a run's changes to files."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pacenote import inert
from pacenote.agent.archive import Archive, version_of, version_of_bytes
from pacenote.agent.events import NOT_KEPT, Changed, FileVersion, Noticed, Record, Redone, Undone
from pacenote.agent.journal import Journal
from pacenote.agent.merge import listed
from pacenote.agent.tally import NetChanges, is_same, tally
from pacenote.agent.trajectory import LAST, RecordingError, Trajectory
from pacenote.errors import ActionError, trying_to
from pacenote.workspace import entries
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

# Takes a question and its answers by key, of which the last is the safe one. Gives a key, or None if nobody is there.
Choose = Callable[[str, dict[str, str]], Awaitable[str | None]]


@dataclass
class Undoing:
    verb: Literal["undo", "redo"] = "undo"
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # and why
    notices: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, object]:
        return {"restored": self.restored, "removed": self.removed, "refused": self.refused}

    def __str__(self) -> str:
        lines = [f"Restored {name}." for name in self.restored] + [f"Removed {name}." for name in self.removed]
        lines += [*self.refused.values(), *self.notices]
        return inert.plain("\n".join(lines)) or f"There is nothing to {self.verb}."


async def undo(trajectory: Trajectory, files: Files, choose: Choose | None = None, message: int = 0) -> Undoing:
    """Restores each file wholly or not at all. `choose` asks about changes that may be the user's own.

    It takes back one `message`, counted from 1, or else the whole run.
    """

    def record(each: Record) -> None:
        trajectory.add(each)
        if isinstance(each, Noticed):
            undoing.notices.append(each.text)

    undoing = Undoing()
    await _prepare(trajectory, files, undoing)
    with trajectory.held():
        await Journal(files, trajectory, record).recover()
        changes = (found := tally(trajectory.records)).standing(message)
        for name in sorted(changes.keys() & found.changed_after(message)) if message else ():
            undoing.refused[name] = f"{name} has been edited since, by a later message. Undo that one first."
            del changes[name]
        unsaved = await files.unsaved(*(files.root / name for name in changes))
        doubtful = [name for name, own in changes.items() if own[-1].uncertain and await _stands(own, files, unsaved)]
        for name in await _held_back(doubtful, files, choose, undoing):
            del changes[name]
        await _put(changes, trajectory, files, undoing, message)
    return undoing


async def redo(trajectory: Trajectory, files: Files) -> Undoing:
    """Takes back the latest undo. One that can no longer be taken back does not bar the way to the one before."""
    undoing = Undoing("redo")
    await _prepare(trajectory, files, undoing)
    with trajectory.held():
        for changes in tally(trajectory.records).undos:
            await _put(changes, trajectory, files, undoing)
            if undoing.restored or undoing.removed:
                break
    return undoing


def last_undone(root: Path) -> Trajectory:
    """The latest run with something to redo, or else the last."""
    runs = (each for each in Trajectory.all_in(root) if isinstance(each, Trajectory))
    return next((each for each in runs if tally(each.records).undos), None) or Trajectory.find(LAST, root)


async def _prepare(trajectory: Trajectory, files: Files, undoing: Undoing) -> None:
    trajectory.require_root(files.root, undoing.verb.capitalize())
    await files.load_protected()


async def _stands(changes: list[Changed], files: Files, unsaved: Collection[Path]) -> bool:
    """Whether undo could take the change back, and so whether it is worth asking about."""
    with suppress(ActionError):
        current = await _current(_path(changes[0], files), files, unsaved)
        return len(changes) == 1 and changes[0].before != NOT_KEPT and is_same(current, changes[0].after)
    return False


async def _held_back(names: list[str], files: Files, choose: Choose | None, undoing: Undoing) -> list[str]:
    if not names:
        return []
    doubt = "changed while a command was running, by that command or by you"
    question = f"{listed(files, [files.root / name for name in names])} {doubt}. Undo that too?"
    answers = {"y": "yes", **({"e": "ask for each"} if names[1:] else {}), "n": "no"}
    if choose is None or (answer := await choose(question, answers)) is None:
        remedy = "`pacenote undo --all` takes that back too."
        undoing.refused |= {name: f"{name} {doubt}, so it was left alone. {remedy}" for name in names}
        return names
    if answer == "e":
        names = [name for name in names if await choose(f"Undo {name}?", {"y": "yes", "n": "no"}) != "y"]
    undoing.notices += [f"Kept {name}." for name in names if answer != "y"]
    return [] if answer == "y" else names


async def _put(changes: NetChanges, trajectory: Trajectory, files: Files, undoing: Undoing, message: int = 0) -> None:
    def ends(own: list[Changed]) -> tuple[FileVersion | None, FileVersion | None]:
        """What should be there now, and what is wanted."""
        return (own[-1].after, own[0].before) if undoing.verb == "undo" else (own[0].before, own[-1].after)

    def order(own: list[Changed]) -> tuple[int, int, Path]:
        wanted = ends(own)[1]
        return entries.working_order(Path(own[0].path), is_gone=wanted is None, is_folder=_is_folder(wanted))

    unsaved = await files.unsaved(*(files.root / name for name in changes))
    for own in sorted(changes.values(), key=order):
        name, (expected, wanted) = own[0].path, ends(own)
        try:
            await _replace(own, expected, wanted, trajectory.archive, files, unsaved)
        except ActionError as error:
            undoing.refused[name] = str(error)
            continue
        with suppress(RecordingError):  # a full disk must not stop it halfway, and a second try does no harm
            trajectory.add(Undone(name, message) if undoing.verb == "undo" else Redone(name))
        if not own[0].is_of_a_folder:
            (undoing.restored if wanted and not _is_folder(wanted) else undoing.removed).append(name)
    await files.unsaved()  # the editor reloads what has changed
    undoing.restored.sort()
    undoing.removed.sort()


async def _replace(
    changes: list[Changed],
    expected: FileVersion | None,
    wanted: FileVersion | None,
    archive: Archive,
    files: Files,
    unsaved: Collection[Path],
) -> None:
    name, path = changes[0].path, _path(changes[0], files)
    if NOT_KEPT in (expected, wanted) or (wanted and not await asyncio.to_thread(archive.has, wanted)):
        raise ActionError(f"No copy of {name} was kept, so it was left alone.")
    current = await _current(path, files, unsaved)
    if _is_folder(current) and expected is None and not _is_folder(wanted):  # a scan puts no folder on record
        current = None
    if not is_same(current, expected) or len(changes) > 1:
        if not is_same(current, wanted):
            raise ActionError(f"{name} has been edited since, so it was left alone.")
    elif path in unsaved:
        if (content := await asyncio.to_thread(archive.read, wanted) if wanted else None) is None:
            raise ActionError(f"{name} has unsaved changes, so it was left alone.")
        await files.write(path, await files.read(path), Stored(content))
    else:
        with trying_to(f"keep a copy of {name}"):  # so that this can be taken back in turn
            if current and not await asyncio.to_thread(archive.has, current):
                await asyncio.to_thread(archive.keep, files.root, path)
        await asyncio.to_thread(archive.restore, files.root, path, wanted)


def _path(change: Changed, files: Files) -> Path:
    """Checks and returns the change's path. A trajectory that the user names may have been written by anyone."""
    path = files.root / change.path
    if files.root not in path.parents or {"..", ".git"} & set(Path(change.path).parts):
        raise ActionError(f"{change.path} is outside the workspace.")
    if path.parent.resolve() != path.parent:
        raise ActionError(f"{change.path} now lies behind a link, so it was left alone.")
    if files.is_protected(path) and not (change.uncertain or files.is_git_ignore(path)):
        raise ActionError(f"{change.path} is protected, so it was left alone.")
    return path


async def _current(path: Path, files: Files, unsaved: Collection[Path]) -> FileVersion | None:
    if path in unsaved and (stored := await files.read(path)):
        return version_of_bytes(stored.content)
    with trying_to(f"read {files.name_of(path)}"):
        return await asyncio.to_thread(version_of, files.root, path)


def _is_folder(version: FileVersion | None) -> bool:
    return version is not None and version.kind == "folder"
