"""Finds all that a command must not read or write in the workspace, in ignored folders too."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pacenote.config import REPOSITORY_FILE
from pacenote.errors import ActionError
from pacenote.workspace.exclusions import IGNORE_FILE, Rule
from pacenote.workspace.files import Files
from pacenote.workspace.listing import FOREIGN, FOREIGN_MARKS
from pacenote.workspace.protection import is_protected_name

MOST_FOLDERS = 200_000
SETTLED_NANOSECONDS = 2e9  # a folder that changed since may change again within one tick of its clock
RULE_FILES = (".git", IGNORE_FILE, REPOSITORY_FILE)  # protected even among other people's code, and in caches


@dataclass
class Survey:
    hidden: list[Path] = field(default_factory=list)
    own_hidden: list[Path] = field(default_factory=list)  # those that are not among other people's code
    protected: dict[Path, str] = field(default_factory=dict)  # for a link, with its target


class Folder(NamedTuple):
    stamp: tuple[int, int]
    marks: frozenset[str]
    rules: tuple[Rule, ...]
    hidden: list[str]
    protected: list[str]
    folders: list[str]


class Surveyor:
    """Reads a folder again only when it has changed, since node_modules alone can take seconds."""

    def __init__(self, files: Files, rules_in: Callable[[Path], tuple[Rule, ...]]) -> None:
        self._files = files
        self._rules_in = rules_in
        self._folders: dict[Path, Folder] = {}

    def survey(self) -> Survey:
        root, found = self._files.root, Survey()
        protected = [path for path in self._files.protected_elsewhere if os.path.lexists(path)]
        queue = [(root, self._rules_in(root), False)]
        for path, rules, is_foreign in queue:
            if len(queue) > MOST_FOLDERS:
                raise ActionError(f"The workspace has more than {MOST_FOLDERS:,} folders, too many for the sandbox.")
            folder = self._read(path, rules)
            is_foreign |= path != root and (path.name in FOREIGN or not folder.marks.isdisjoint(FOREIGN_MARKS))
            found.hidden += [path / name for name in folder.hidden]
            found.own_hidden += [] if is_foreign else [path / name for name in folder.hidden]
            protected += [path / name for name in folder.protected if name in RULE_FILES or not is_foreign]
            for name in folder.folders:
                queue.append((path / name, tuple(rule.below(name) for rule in folder.rules), is_foreign))
        for path in protected:
            with suppress(OSError):
                found.protected[path] = os.readlink(path) if path.is_symlink() else ""  # noqa: PTH115 - as written
        return found

    def _read(self, path: Path, rules: tuple[Rule, ...]) -> Folder:
        try:
            status, last = os.lstat(path), self._folders.get(path)
            stamp = status.st_ctime_ns, status.st_ino
            if last and last.stamp == stamp and last.rules == self._own_rules(path, last.marks, rules):
                return last
            with os.scandir(path) as scan:
                entries = list(scan)
        except FileNotFoundError:
            return Folder((0, 0), frozenset(), rules, [], [], [])
        except OSError:  # a command could lift the permissions that keep us out, so it must not see in either
            return Folder((0, 0), frozenset(), rules, ["."], [], [])
        marks = frozenset(entry.name for entry in entries if entry.name in (*RULE_FILES, *FOREIGN_MARKS))
        folder = Folder(stamp, marks, self._own_rules(path, marks, rules), [], [], [])
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_protected_name(entry.name):
                folder.protected.append(entry.name)
            if not entry.is_symlink() and self._files.exclusions.judge(folder.rules, entry.name + "/" * is_folder):
                folder.hidden.append(entry.name)
            elif is_folder and entry.name != ".git":
                folder.folders.append(entry.name)
            elif not (is_folder or entry.is_symlink() or entry.is_file()):  # a socket is a way out
                folder.hidden.append(entry.name)
        if time.time_ns() - stamp[0] > SETTLED_NANOSECONDS:
            self._folders[path] = folder
        return folder

    def _own_rules(self, path: Path, marks: frozenset[str], inherited: tuple[Rule, ...]) -> tuple[Rule, ...]:
        return inherited if marks.isdisjoint(RULE_FILES) else self._rules_in(path)
