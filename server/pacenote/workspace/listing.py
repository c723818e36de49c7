"""Which of a project's files may be read in the background."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from pacenote.config.schema import PrivacySettings
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.workspace import is_project

MOST_ENTRIES = 200_000
# Other people's code, which projects without a .gitignore leave lying about.
FOREIGN = frozenset({"node_modules", "site-packages", "__pycache__", "bower_components"})
Rules = list[tuple[Path, GitIgnoreSpec]]  # each with the folder that it is relative to, weakest first


class Listing:
    """Reads git's ignore files itself: the folder may be no repository, and git runs what a repository tells it to."""

    def __init__(self, root: Path, privacy: PrivacySettings, exclusions: Exclusions) -> None:
        self.root = root
        self.is_whole = True
        self._privacy = privacy
        self._exclusions = exclusions
        self._rules: dict[Path, Rules | None] = {root: _rules_down_to(root)}

    def candidates(self) -> Iterator[Path]:
        """Files in the folders that are not ignored, shallowest first. Links are not followed."""
        folders, seen = [self.root], 0
        for folder in folders:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in sorted(entries, key=lambda entry: entry.name):
                    seen += 1
                    if seen > MOST_ENTRIES:
                        self.is_whole = False
                        return
                    if entry.is_file(follow_symlinks=False):
                        yield Path(entry.path)
                    elif entry.is_dir(follow_symlinks=False) and self._rules_in(Path(entry.path)) is not None:
                        folders.append(Path(entry.path))

    def admits(self, file: Path) -> bool:
        rules = self._rules_in(file.parent) if file.parent.is_relative_to(self.root) else None
        if rules is None or _is_ignored(file, rules):
            return False
        return not self._exclusions.reason(file, self.root, self._privacy)

    def _rules_in(self, folder: Path) -> Rules | None:
        """None for a folder that is left out. A project within the project has its own settings, and its own index."""
        if folder not in self._rules:
            above = self._rules_in(folder.parent)
            foreign = folder.name in FOREIGN or folder.name.startswith(".") or os.path.lexists(folder / "pyvenv.cfg")
            if above is None or foreign or is_project(folder) or _is_ignored(folder, above, "/"):
                self._rules[folder] = None
            else:
                self._rules[folder] = above + _read(folder / ".gitignore", folder)
        return self._rules[folder]


def _is_ignored(path: Path, rules: Rules, ending: str = "") -> bool:
    for base, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(base).as_posix() + ending).include
        if verdict is not None:
            return verdict
    return False


def _rules_down_to(root: Path) -> Rules:
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    rules = _read(_users_ignore_file(), top) + _read(top / ".git/info/exclude", top)
    for folder in (*reversed(root.parents), root):
        if folder.is_relative_to(top):
            rules += _read(folder / ".gitignore", folder)
    return rules


def _users_ignore_file() -> Path:
    chosen = b""
    with suppress(OSError):
        command = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
        chosen = subprocess.run(command, capture_output=True, cwd=Path.home(), stdin=subprocess.DEVNULL).stdout.strip()
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    return Path(os.fsdecode(chosen)) if chosen else default


def _read(file: Path, base: Path) -> Rules:
    try:
        lines = file.read_text("utf-8-sig", errors="replace").split("\n") if file.is_file() else []
    except OSError:
        return []
    return [(base, GitIgnoreSpec.from_lines(filter(_is_a_pattern, lines)))] if lines else []


def _is_a_pattern(line: str) -> bool:
    """git passes over a faulty line."""
    with suppress(ValueError):
        return bool(GitIgnoreSpec.from_lines([line]))
    return False
