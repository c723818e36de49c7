"""Stand-ins for parts of .git, so that git can read the repository while excluded files are hidden."""

import os
import re
import shutil
from pathlib import Path

from pacenote.workspace import git

# Other sections may hold a token, or name a program.
NEEDED_SECTION = re.compile(rb"^\s*\[(?:core|extensions)\].*?(?=^\s*\[|\Z)", re.MULTILINE | re.DOTALL | re.IGNORECASE)


def folders_elsewhere(root: Path) -> list[Path]:
    """A linked worktree's or a submodule's, where .git is only a file that points there."""
    common = (root / ".git").is_file() and git.path(root, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return [common] if common else []


def stand_ins(root: Path, folders: list[Path], hidden: list[Path], scratch: Path) -> dict[Path, Path]:
    """For each file in these .git folders that needs one, the file in `scratch` to show instead."""
    found = {}
    configs = [
        file for folder in folders for pattern in ("config", "modules/**/config") for file in folder.glob(pattern)
    ]
    for number, config in enumerate(file for file in configs if file.is_file() and not file.is_symlink()):
        found[config] = scratch / f"config{number}"
        found[config].write_bytes(b"".join(NEEDED_SECTION.findall(config.read_bytes())))
    index = git.own_path(root, "index") if hidden and os.path.lexists(root / ".git") else None
    if index and index.is_file():
        found[index] = Path(shutil.copy2(index, scratch / "index"))
        _skip(root, hidden, found[index])
    return found


def _skip(root: Path, hidden: list[Path], index: Path) -> None:
    """Or `git diff` would fail at a tracked file that it cannot read."""
    names = {os.fsencode(path.relative_to(root).as_posix()) for path in hidden}
    folders = tuple(name + b"/" for name in names)
    tracked = (git.ask(root, "ls-files", "-z", index=index) or b"").split(b"\0")
    if skipped := [name for name in tracked if name in names or name.startswith(folders)]:
        git.ask(root, "update-index", "--skip-worktree", "-z", "--stdin", given=b"\0".join(skipped), index=index)
