"""Finds all that a command must not read or write in the workspace, in ignored folders too."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pacenote.errors import ActionError
from pacenote.workspace.exclusions import Rule, judge
from pacenote.workspace.files import Files
from pacenote.workspace.listing import DEEPEST, FOREIGN
from pacenote.workspace.protection import GIT_IGNORE, RULE_FILES, is_protected_name

MOST_FOLDERS = 200_000
SETTLED_NANOSECONDS = 2e9  # a folder that changed since may change again within one tick of its clock


@dataclass
class Survey:
    hidden: list[Path] = field(default_factory=list)
    own_hidden: list[Path] = field(default_factory=list)  # the excluded ones that are not among other people's code
    protected: dict[Path, str] = field(default_factory=dict)  # for a link, with its target
    locked: list[Path] = field(default_factory=list)  # folders that cannot be looked into, or are too deep
    rules: dict[Path, tuple[Rule, ...]] = field(default_factory=dict)  # in each folder that has some of its own
    bare: list[Path] = field(default_factory=list)  # git folders under another name than .git


class SurveyedFolder(NamedTuple):
    stamp: tuple[int, int]
    has_rules: bool
    is_bare: bool
    rules: tuple[Rule, ...]
    hidden: list[str]
    sockets: list[str]  # and the like: each is a way out
    protected: list[str]
    folders: list[str]


class Surveyor:
    """Walks the workspace. It reads a folder again only if that has changed, as node_modules can take seconds."""

    def __init__(self, files: Files, rules_in: Callable[[Path], tuple[Rule, ...]]) -> None:
        self.files = files
        self._rules_in = rules_in
        self._folders: dict[Path, SurveyedFolder] = {}

    def survey(self) -> Survey:
        root, found = self.files.root, Survey()
        protected = [path for path in self.files.protected_elsewhere if os.path.lexists(path)]
        queue = [(root, self._rules_in(root), False)]
        for path, rules, is_foreign in queue:
            if len(queue) > MOST_FOLDERS:
                raise ActionError(f"The workspace has more than {MOST_FOLDERS:,} folders, too many for the sandbox.")
            if len(path.parts) > len(root.parts) + DEEPEST:
                found.locked.append(path)
                continue
            try:
                folder = self._read(path, rules)
            except OSError as error:  # a command could lift the permissions that keep us out, so it must not see in
                found.locked += [path] * (not isinstance(error, FileNotFoundError | NotADirectoryError))
                continue
            is_foreign = is_foreign or self.files.is_foreign(path)
            hidden = [target for name in folder.hidden for target in _target(path / name, root)]
            found.hidden += [*hidden, *(path / name for name in folder.sockets)]
            found.rules |= {path: folder.rules} if folder.has_rules or path == root else {}
            found.bare += [path] * (folder.is_bare and not is_foreign and path != root)
            found.own_hidden += [] if is_foreign else hidden
            protected += [path / name for name in folder.protected if not (is_foreign and is_theirs(path / name, root))]
            for name in folder.folders:
                queue.append((path / name, tuple(rule.below(name) for rule in folder.rules), is_foreign))
        for path in protected:
            with suppress(OSError):
                found.protected[path] = os.readlink(path) if path.is_symlink() else ""  # noqa: PTH115 - as written
        found.hidden = outermost([*found.hidden, *found.locked])
        return found

    def _read(self, path: Path, inherited: tuple[Rule, ...]) -> SurveyedFolder:
        status, last = os.stat(f"{path}/."), self._folders.get(path)  # noqa: PTH116 - the dot needs the right to enter
        stamp = status.st_ctime_ns, status.st_ino
        if last and last.stamp == stamp and last.rules == (self._rules_in(path) if last.has_rules else inherited):
            return last
        with os.scandir(path) as scan:
            entries = list(scan)
        has_rules = any(entry.name in RULE_FILES for entry in entries)
        is_bare = sum(entry.name in ("HEAD", "objects", "refs") for entry in entries) == 3
        rules = self._rules_in(path) if has_rules else inherited
        folder = SurveyedFolder(stamp, has_rules, is_bare, rules, [], [], [], [])
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_protected_name(entry.name):
                folder.protected.append(entry.name)
            if not (is_folder or entry.is_symlink() or entry.is_file()):
                folder.sockets.append(entry.name)
            elif judge(folder.rules, entry.name + "/" * os.path.isdir(entry)):  # noqa: PTH112
                folder.hidden.append(entry.name)
            elif is_folder and entry.name != ".git":
                folder.folders.append(entry.name)
        if time.time_ns() - stamp[0] > SETTLED_NANOSECONDS:
            self._folders[path] = folder
        return folder


def _target(path: Path, root: Path) -> list[Path]:
    """Returns the real path if it is in the workspace. A link cannot be hidden, so its target is."""
    real = Path(os.path.realpath(path))
    return [real] if root in real.parents and os.path.lexists(real) and not real.is_symlink() else []


def is_theirs(path: Path, root: Path) -> bool:
    """Whether a protected name is only part of a cache or a package, such as a cache's own .gitignore."""
    is_in_a_package = not FOREIGN.isdisjoint(path.relative_to(root).parts)
    return path.name == GIT_IGNORE or (is_in_a_package and path.name not in RULE_FILES)


def outermost(paths: list[Path]) -> list[Path]:
    known = set(paths)
    return [path for path in sorted(known) if known.isdisjoint(path.parents)]
