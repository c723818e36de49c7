"""Classifies a workspace's paths: disposable ones need no copy, and excluded ones are never shown."""

import os
import re
from functools import cached_property
from pathlib import Path

from pacenote.config.schema import PrivacySettings
from pacenote.errors import SettingsError
from pacenote.workspace import git
from pacenote.workspace.exclusions import Rule, judge
from pacenote.workspace.files import Files
from pacenote.workspace.listing import Listing, is_foreign

# These count only where git ignores them. Not out, data or tmp, where people also keep results.
BUILT = re.compile(
    r"""build|dist|target|obj|_build|htmlcov|cmake-build-\w+|.*\.egg-info|\.coverage|\.DS_Store|\.eslintcache
      | \.(?:cache|gradle|next|nuxt|parcel-cache|svelte-kit|turbo|tox|nox|hypothesis|dart_tool|terraform)
      | .*\.(?:pyc|o|class|tsbuildinfo)""",
    re.VERBOSE,
)
# People put their own files in a virtual environment's folder too.
IN_ENVIRONMENT = re.compile(
    r"bin|[Ll]ib|lib64|[Ii]nclude|share|etc|Scripts|pyvenv\.cfg|\.gitignore|CACHEDIR\.TAG|\.lock"
)


class PathClassifier:
    """Caches its answers, so make a new one for each pass. `overlay` holds folders that are not in place yet."""

    def __init__(self, files: Files, overlay: Path | None = None) -> None:
        self._files = files
        self._overlay = overlay
        self._foreign: dict[Path, bool] = {files.root: False}
        self._disposable: dict[Path, bool] = {files.root: False}
        self._rules: dict[Path, tuple[Rule, ...]] = {}
        self._tracked: dict[Path, set[Path]] = {}

    def is_foreign(self, folder: Path) -> bool:
        """Whether it holds, or lies within, other people's code or a cache."""
        if folder not in self._foreign:
            shown = self._shown(folder)
            is_own_mark = self._files.is_foreign(folder) if shown == folder else is_foreign(shown)
            self._foreign[folder] = self.is_foreign(folder.parent) or is_own_mark
        return self._foreign[folder]

    def is_disposable(self, path: Path, *, is_folder: bool) -> bool:
        """Whether it is a cache, a dependency or build output that git does not track."""
        is_remade = self._is_remade_folder(path) if is_folder else self._is_remade(path, "")
        return is_remade and path not in self._tracked_around(path.parent)

    def is_excluded(self, path: Path) -> bool:
        try:
            if path.parent not in self._rules:
                self._rules[path.parent] = self._files.rules_in(path.parent)
        except SettingsError:
            return True
        return bool(judge(self._rules[path.parent], path.name))

    def _is_remade_folder(self, folder: Path) -> bool:
        if folder not in self._disposable:
            is_cache = (
                self.is_foreign(folder) and not self.is_foreign(folder.parent) and not self._is_environment(folder)
            )
            self._disposable[folder] = is_cache or self._is_remade(folder, "/")
        return self._disposable[folder]

    def _is_remade(self, path: Path, ending: str) -> bool:
        if self._is_remade_folder(path.parent):
            return True
        if IN_ENVIRONMENT.fullmatch(path.name) and self._is_environment(path.parent):
            return True
        return bool(BUILT.fullmatch(path.name)) and self._listing.ignores(path, ending)

    def _is_environment(self, folder: Path) -> bool:
        return self.is_foreign(folder) and os.path.lexists(self._shown(folder) / "pyvenv.cfg")

    def _shown(self, folder: Path) -> Path:
        is_new = self._overlay and not os.path.isdir(folder)  # noqa: PTH112 - never raises
        return self._overlay / folder.relative_to(self._files.root) if self._overlay and is_new else folder

    @cached_property
    def _listing(self) -> Listing:
        return Listing(self._files.root, PrivacySettings(), self._files.exclusions, lambda _: False)

    def _tracked_around(self, folder: Path) -> set[Path]:
        """Returns what the nearest repository tracks. That may be a submodule."""
        if folder not in self._tracked:
            is_top = folder == self._files.root or (not self.is_foreign(folder) and os.path.lexists(folder / ".git"))
            self._tracked[folder] = _tracked_in(folder) if is_top else self._tracked_around(folder.parent)
        return self._tracked[folder]


def _tracked_in(top: Path) -> set[Path]:
    """Returns the tracked files and the folders above them."""
    tracked = set[Path]()
    for name in (git.ask(top, "ls-files", "-z") or b"").split(b"\0")[:-1]:
        path = top / os.fsdecode(name)
        while path not in tracked and path != top:
            tracked.add(path)
            path = path.parent
    return tracked
