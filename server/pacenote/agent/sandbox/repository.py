"""Mirrors of the workspace's git folders. They hold what git needs to read, and nothing of any excluded file."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pacenote.agent.classifier import PathClassifier
from pacenote.agent.sandbox.history import BareRepositories, FilteredHistory, Objects
from pacenote.agent.sandbox.survey import Survey, outermost
from pacenote.config import watched
from pacenote.workspace import git
from pacenote.workspace.files import Files
from pacenote.workspace.git import GitError

# The rest of a git folder can hold a file's content: a message with its diff, a patch, a large file's store.
NEEDED_FILE = re.compile(
    r"""(?!FETCH)[A-Z_]*HEAD|packed-refs|shallow|commondir|gitdir|index|sharedindex\.\w+|config(?:\.worktree)?
      | info/(?:exclude|attributes|sparse-checkout)|(?:refs|reftable|logs)/.*""",
    re.VERBOSE | re.DOTALL,
)
NEEDED_FOLDERS = ("refs", "reftable", "logs", "info")
# Other settings may hold a token, or name a program. Of a branch or a remote, only what says which is upstream.
SECTION = re.compile(rb"^\s*\[(core|extensions|branch|remote)\b.*?(?=^\s*\[|\Z)", re.MULTILINE | re.DOTALL | re.I)
UPSTREAM = re.compile(rb'^\s*(?:\[\w+ "[^\s:]+"\]|(?:fetch|merge) = \S+|remote = [\w.-]+)\r?\n', re.MULTILINE)


class WorkTree(NamedTuple):
    top: Path
    folder: Path  # its git folder
    common: Path  # the one with the objects, which linked work trees share


@dataclass
class GitMirrors:
    mounts: list[tuple[Path, Path]] = field(default_factory=list)  # each source with its place, the outer ones first
    problems: list[str] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)  # bare repositories that hold an excluded file


class Repositories:
    def __init__(self, files: Files, scratch: Path) -> None:
        self._files = files
        self._scratch = scratch
        self._histories: dict[Path, FilteredHistory] = {}
        self._bare = BareRepositories(scratch)
        self._last: tuple[object, GitMirrors] | None = None

    def mirrors(self, marks: list[Path], survey: Survey) -> GitMirrors:
        """Builds or reuses the mirrors of `marks`, the entries named .git. Slow at first, and after a commit."""
        trees = list(self._work_trees(marks))
        folders = sorted({folder for tree in trees for folder in (tree.folder, tree.common)})
        needed = [file for folder in folders for file in _needed_files(folder)]
        key = trees, needed, watched.stamp([*needed, *(f"{each}/objects/pack" for each in folders)]), survey.rules
        if self._last is None or self._last[0] != (key, survey.hidden):
            self._last = (key, survey.hidden), self._build(trees, folders, needed, survey)
        hidden = [each for each in outermost(survey.bare) if each not in folders and self._must_hide(each)]
        problems = [f"{self._files.name_of(each)} is hidden: its history may hold an excluded file." for each in hidden]
        return replace(self._last[1], problems=self._last[1].problems + problems, hidden=hidden)

    def _must_hide(self, bare: Path) -> bool:
        classifier, tops = PathClassifier(self._files), {self._files.root, bare.parent}
        try:
            return self._bare.holds(bare, lambda name: any(classifier.is_excluded(top / name) for top in tops))
        except (GitError, OSError):
            return True

    def _work_trees(self, marks: list[Path]) -> Iterator[WorkTree]:
        """Finds each work tree's git folders. Only the root's may lie outside: a .git file can point anywhere."""
        allowed = [self._files.root]
        for mark in sorted(marks, key=lambda mark: len(mark.parts)):
            folder = _pointed_at(mark, "gitdir: ") or Path(os.path.realpath(mark))
            tree = WorkTree(mark.parent, folder, _pointed_at(folder / "commondir", "") or folder)
            allowed += [tree.common, tree.folder] * (tree.top == self._files.root and (folder / "HEAD").is_file())
            if all(each.is_dir() and any(map(each.is_relative_to, allowed)) for each in (folder, tree.common)):
                yield tree

    def _build(self, trees: list[WorkTree], folders: list[Path], needed: list[Path], survey: Survey) -> GitMirrors:
        def copy_of(path: Path) -> Path:
            return mirror / path.relative_to(path.anchor)

        mirror, by_common = Path(tempfile.mkdtemp(dir=self._scratch)), defaultdict[Path, list[WorkTree]](list)
        for folder in folders:
            for name in ("objects", "refs"):
                (copy_of(folder) / name).mkdir(parents=True, exist_ok=True)
        for file in needed:
            with suppress(FileNotFoundError):
                copy_of(file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy_of(file), follow_symlinks=False)
                if file.name.startswith("config") and file.parent in folders:
                    copy_of(file).write_bytes(b"".join(_needed_settings(file.read_bytes())))
        for tree in trees:
            by_common[tree.common].append(tree)
            _skip(tree.top, survey.hidden, copy_of(tree.folder / "index"))
        found = GitMirrors([(copy_of(folder), folder) for folder in outermost(folders)])
        for common, own in by_common.items():
            if objects := self._objects(common, own, found.problems):
                found.mounts += [(objects.folder, common / "objects"), *((pack, pack) for pack in objects.packs)]
                if objects.shallow:
                    copy_of(common / "shallow").write_bytes(objects.shallow)
        return found

    def _objects(self, common: Path, trees: list[WorkTree], problems: list[str]) -> Objects | None:
        def is_excluded(name: str) -> bool:
            return any(classifier.is_excluded(tree.top / name) for tree in trees)

        classifier = PathClassifier(self._files)
        history = self._histories.setdefault(common, FilteredHistory(common, self._scratch))
        try:
            return history.objects([tree.folder for tree in trees], is_excluded) if (common / "HEAD").exists() else None
        except (GitError, OSError) as error:
            name = self._files.name_of(trees[0].top / ".git")
            problems.append(f"The history in {name} could not be checked for excluded files, so it is hidden: {error}")
        return None


def _pointed_at(file: Path, prefix: str) -> Path | None:
    with suppress(OSError, ValueError):
        if file.is_file():
            return Path(os.path.realpath(file.parent / os.fsdecode(file.read_bytes()).removeprefix(prefix).strip()))
    return None


def _needed_files(folder: Path) -> Iterator[Path]:
    folders = [folder]
    for each in folders:
        with suppress(OSError):
            for entry in sorted(os.scandir(each), key=lambda entry: entry.name):
                path = Path(entry.path)
                name = path.relative_to(folder).as_posix()
                if entry.is_dir(follow_symlinks=False) and (each != folder or entry.name in NEEDED_FOLDERS):
                    folders.append(path)
                elif entry.is_file(follow_symlinks=False) and NEEDED_FILE.fullmatch(name):
                    yield path


def _needed_settings(config: bytes) -> Iterator[bytes]:
    for section in SECTION.finditer(config):
        if section[1].lower() in (b"core", b"extensions"):
            yield section[0]
        elif UPSTREAM.match(section[0]):
            yield from UPSTREAM.findall(section[0])


def _skip(top: Path, hidden: list[Path], index: Path) -> None:
    """Marks hidden files as skipped in the mirror's index, or `git diff` would fail at one that it cannot read."""
    names = {os.fsencode(path.relative_to(top).as_posix()) for path in hidden if path.is_relative_to(top)}
    if not (names and index.is_file()):
        return
    folders = tuple(name + b"/" for name in names)
    tracked = (git.ask(top, "ls-files", "-z", index=index) or b"").split(b"\0")
    if skipped := [name for name in tracked if name in names or name.startswith(folders)]:
        marking = ("update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin")
        git.ask(top, *marking, given=b"\0".join(skipped), index=index)
