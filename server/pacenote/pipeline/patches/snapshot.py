"""The project as it stood when a step began. Every edit and every command gets a copy, never the user's files."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from pacenote.agent.run import check_workspace
from pacenote.agent.sandbox.bubblewrap import WorkspaceMount, why_missing
from pacenote.agent.sandbox.survey import Surveyor
from pacenote.agent.stopping import to_the_end
from pacenote.config.schema import Settings
from pacenote.errors import ActionError, PacenoteError, trying_to
from pacenote.pipeline.scratch import scratch_folder
from pacenote.pipeline.step import Step
from pacenote.workspace import disk
from pacenote.workspace.files import Files

MOST_BYTES, MOST_BORROWED = 500_000_000, 1000
CACHES = (".git", "__pycache__", ".vite", ".vite-temp")
PACKAGES, ENVIRONMENT_MARKS = ("node_modules", "bower_components"), ("pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class ProjectSnapshot:
    root: Path
    names: frozenset[str]  # the project's own files: neither ignored nor excluded
    mount: WorkspaceMount
    settings: Settings


@asynccontextmanager
async def take_snapshot(files: Files, step: Step) -> AsyncIterator[ProjectSnapshot]:
    """Copies the project with its unsaved buffers, without .git, caches or excluded files. Dependencies are mounted."""
    check_workspace(files.root)
    if missing := await asyncio.to_thread(why_missing):
        raise ActionError(f"{missing} This step runs code that a model wrote, and never without one.")
    async with scratch_folder(files.root.name) as root:
        snapshot = await to_the_end(asyncio.to_thread(_take, files, root, step))
        for path in await files.unsaved():
            if files.name_of(path) in snapshot.names:
                buffer = await files.read(path)
                await to_the_end(asyncio.to_thread(disk.write, root, root / files.name_of(path), buffer))
        yield snapshot


def copy_files(source: Path, names: Sequence[str], target: Path) -> None:
    """Copies the named files. Links stay links, and a name that ends with a slash is a folder's."""
    for name in names:
        with trying_to(f"copy {name} to {target}", PacenoteError):
            if name.endswith("/"):
                (target / name).mkdir(parents=True, exist_ok=True)
            else:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source / name, target / name, follow_symlinks=False)


def walk(root: Path, skips: frozenset[Path] = frozenset(), borrowed: list[Path] | None = None) -> Iterator[str]:
    """Yields names for `copy_files`. Folders of dependencies go to `borrowed`, if given, and are not entered."""
    folders = [root]
    for folder in folders:
        for entry in list(os.scandir(folder)):
            path, name = Path(entry.path), Path(entry.path).relative_to(root).as_posix()
            if path in skips or entry.name in CACHES or not _can_be_copied(entry):
                continue
            if not entry.is_dir(follow_symlinks=False):
                yield name
            elif borrowed is not None and _is_borrowed(path, len(borrowed)):
                borrowed.append(path)
                yield f"{name}/"
            elif not (path / "CACHEDIR.TAG").exists():
                folders.append(path)
                yield f"{name}/"


def _can_be_copied(entry: os.DirEntry[str]) -> bool:
    """False for a socket or an unreadable folder, such as a database that runs in the project leaves there."""
    if entry.is_symlink():
        return True
    return os.access(entry, os.R_OK | os.X_OK) if entry.is_dir() else entry.is_file() and os.access(entry, os.R_OK)


def _is_borrowed(folder: Path, so_far: int) -> bool:
    """Whether to mount a folder in place of copying it. node_modules goes by package, as tools write caches there."""
    if folder.name in PACKAGES:
        return so_far + len(list(folder.iterdir())) > MOST_BORROWED
    return folder.parent.name in PACKAGES or any((folder / mark).exists() for mark in ENVIRONMENT_MARKS)


def _take(files: Files, root: Path, step: Step) -> ProjectSnapshot:
    def size(names: list[str]) -> int:
        return sum(os.lstat(files.root / name).st_size for name in names if os.path.lexists(files.root / name))

    hidden, borrowed = Surveyor(files, files.rules_in).survey().hidden, list[Path]()
    own, names = frozenset(map(files.name_of, files.listed())), list(walk(files.root, frozenset(hidden), borrowed))
    if size(names) > MOST_BYTES:
        step.notice(f"The copy has no file that git ignores, since with them it would pass {MOST_BYTES:,} bytes.")
        names = [name for name in names if name in own or name.endswith("/") or (files.root / name).is_symlink()]
    if size(names) > MOST_BYTES:
        raise ActionError(f"The project is larger than the limit of {MOST_BYTES:,} bytes for a copy.")
    copy_files(files.root, names, root)
    within = [path for path in hidden if not set(borrowed).isdisjoint(path.parents)]
    return ProjectSnapshot(root, own.intersection(names), WorkspaceMount(files.root, borrowed, within), step.settings)
