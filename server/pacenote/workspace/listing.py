"""Which of a project's files may be read in the background."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from pacenote.config.patterns import Patterns
from pacenote.config.projects import is_project
from pacenote.config.schema import PrivacySettings
from pacenote.config.watched import MAX_BYTES
from pacenote.workspace import git, windows_names
from pacenote.workspace.exclusions import Exclusions, Rule, judge

MOST_FOLDERS, DEEPEST = 1_000_000, 100
# Other people's code, which projects without a .gitignore leave lying about.
FOREIGN = frozenset({"node_modules", "site-packages", "__pycache__", "bower_components"})
FOREIGN_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")
IgnoreRules = list[tuple[Path, Patterns]]  # weakest first, each with the folder that its patterns start at
Skips = Callable[[Path], bool]


class Listing:
    """Reads git's ignore files itself: there may be no repository, and `git ls-files` runs a repository's hooks."""

    def __init__(
        self, root: Path, privacy: PrivacySettings, exclusions: Exclusions, skips: Skips | None = None
    ) -> None:
        self.root = root
        self._skips = skips or _is_apart
        self.is_whole = True
        self._privacy = privacy
        self._exclusions = exclusions
        self._rules: dict[Path, IgnoreRules | None] = {root: _rules_down_to(root)}
        self._real_root = Path(os.path.realpath(windows_names.plain(root)))
        self._excluding: dict[Path, tuple[Rule, ...]] = {}

    def candidates(self, is_wanted: Callable[[str], bool] = bool) -> Iterator[Path]:
        """Files with a wanted name in the folders that are not ignored, shallowest first. Links are not followed."""
        folders = [self.root]
        for folder in folders:
            if len(folders) > MOST_FOLDERS:
                self.is_whole = False
                return
            with suppress(OSError), os.scandir(folder) as entries:
                useful = [entry for entry in entries if entry.is_dir(follow_symlinks=False) or is_wanted(entry.name)]
                for entry in sorted(useful, key=lambda entry: entry.name):
                    if entry.is_file(follow_symlinks=False):
                        yield Path(entry.path)
                    elif entry.is_dir(follow_symlinks=False) and self._rules_in(Path(entry.path)) is not None:
                        folders.append(Path(entry.path))

    def admits(self, file: Path) -> bool:
        return not (self.ignores(file) or self._exclusions.reason(file, self.root, self._privacy))

    def excludes_candidate(self, file: Path) -> bool:
        """Whether one of the `candidates` is excluded. None is a link, so each folder's rules are found only once."""
        if (folder := file.parent) not in self._excluding:
            places = {(folder, self.root), (self._real_root / folder.relative_to(self.root), self._real_root)}
            each = (self._exclusions.rules_in(*place, self._privacy) for place in places)
            self._excluding[folder] = tuple(rule for rules in each for rule in rules)
        return bool(judge(self._excluding[folder], file.name))

    def ignores(self, file: Path, ending: str = "") -> bool:
        """Whether git would ignore it. For a folder, `ending` is a slash."""
        rules = self._rules_in(file.parent) if file.parent.is_relative_to(self.root) else None
        return rules is None or _is_ignored(file, rules, ending)

    def _rules_in(self, folder: Path) -> IgnoreRules | None:
        """Returns the ignore rules in a folder, or None if the folder is left out."""
        if len(folder.parts) - len(self.root.parts) > DEEPEST:
            self.is_whole = False
            return None
        if folder not in self._rules:
            above = self._rules_in(folder.parent)
            is_link = os.path.islink(folder)  # noqa: PTH114 - pathlib's raises in an unreadable folder
            is_link = is_link or windows_names.is_junction(folder)
            if above is None or is_link or self._skips(folder) or _is_ignored(folder, above, "/"):
                self._rules[folder] = None
            else:
                self._rules[folder] = above + _read(folder / ".gitignore", folder)
        return self._rules[folder]


def is_foreign(folder: Path) -> bool:
    return folder.name in FOREIGN or any(os.path.lexists(f"{folder}/{mark}") for mark in FOREIGN_MARKS)


def _is_apart(folder: Path) -> bool:
    """Whether it is hidden, other people's code, or an inner project, which has its own settings and index."""
    return folder.name.startswith(".") or is_foreign(folder) or is_project(folder)


def _is_ignored(path: Path, rules: IgnoreRules, ending: str) -> bool:
    """Whether the last pattern that matches the path itself ignores it. Its folder has been judged already."""
    for base, patterns in reversed(rules):
        if (verdict := patterns.verdict(path.relative_to(base).as_posix() + ending)) is not None:
            return verdict
    return False


def _rules_down_to(root: Path) -> IgnoreRules:
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    own = git.own_path(top, "info/exclude")  # a worktree shares it
    users = git.path(top, "config", "--path", "core.excludesFile")
    users = users or Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    rules = _read(users, top) + _read(own or top / ".git/info/exclude", top)
    for folder in (*reversed(root.parents), root):
        if folder.is_relative_to(top):
            rules += _read(folder / ".gitignore", folder)
    return rules


def _read(file: Path, base: Path) -> IgnoreRules:
    try:
        if not file.is_file():
            return []
        is_too_large = file.stat().st_size > MAX_BYTES  # what it would ignore is unknown, so everything is
        lines = ["*"] if is_too_large else file.read_text("utf-8-sig", errors="replace").split("\n")
    except OSError:
        return []
    return [(base, Patterns(lines))]
