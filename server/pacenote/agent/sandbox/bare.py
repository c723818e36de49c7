"""Git folders under another name than .git, such as a bare clone or a backup. They hold a history too.

A command can write to one, so it gets no mirror, and git never reads its settings: they could name a program.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pacenote.agent.sandbox.history import all_objects
from pacenote.config import watched
from pacenote.workspace import git


class BareRepositories:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._names: dict[Path, tuple[object, set[str]]] = {}

    def holds(self, folder: Path, is_excluded: Callable[[str], bool]) -> bool:
        """Whether any commit has an excluded file. Raises GitError or OSError if that cannot be found out."""
        stamp = watched.stamp(sorted((folder / "objects").iterdir()))
        if folder not in self._names or self._names[folder][0] != stamp:
            self._names[folder] = stamp, self._committed(folder)
        return any(map(is_excluded, self._names[folder][1]))

    def _committed(self, folder: Path) -> set[str]:
        is_sha256 = (folder / "config").is_file() and b"sha256" in (folder / "config").read_bytes()
        with tempfile.TemporaryDirectory(dir=self._scratch) as empty:
            git.plain(Path(empty), "init", "--quiet", "--bare", *["--object-format=sha256"] * is_sha256)
            env = git.clean_environment() | {"GIT_DIR": empty, "GIT_OBJECT_DIRECTORY": str(folder / "objects")}
            ask = partial(git.run, Path(empty), env=env)
            commits = [own + b"\n" for own, kind in all_objects(ask) if kind == b"commit"]
            diff = ("diff-tree", "--stdin", "-r", "-c", "--root", "--name-only", "-z", "--no-commit-id", "--no-renames")
            return set(map(os.fsdecode, ask(*diff, given=b"".join(commits)).split(b"\0")[:-1]))
