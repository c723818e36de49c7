"""Ties the names in a file's diffs to the exclusions of the work tree that they belong to."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from pacenote.errors import PacenoteError
from pacenote.workspace import git
from pacenote.workspace.exclusions import PrivacyOf
from pacenote.workspace.paths import Paths
from pacenote.workspace.secrets import Origin


def origin_of(name: str, path: Path | None, root: Path | None, privacy_of: PrivacyOf) -> Origin:
    """Makes a text's origin, at no cost unless it holds a diff. Files that cannot be placed count as excluded."""

    @cache
    def paths() -> Paths | None:
        is_gits = path is not None and (path.parent / "HEAD").is_file() and (path.parent / "index").is_file()
        tree = _work_tree(path.parent) if path and is_gits else root or (path.parent if path else Path.cwd())
        return Paths(tree, privacy_of) if tree else None

    @cache
    def is_excluded(changed: str) -> bool:
        with suppress(PacenoteError, OSError, ValueError):
            if tree := paths():
                return bool(tree.why_excluded(Path(os.path.normpath(tree.root / changed))))
        return True

    return Origin(name, is_excluded)


def _work_tree(folder: Path) -> Path | None:
    """Finds the work tree of a git folder. A submodule's or a linked worktree's lies elsewhere."""
    if folder.name == ".git":
        return folder.parent
    if (folder / "gitdir").is_file():
        return (folder / os.fsdecode((folder / "gitdir").read_bytes().strip())).parent
    return git.path(folder, "config", "--file", "config", "core.worktree")
