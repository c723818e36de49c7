"""Changes to files, and the patch that carries them from one job to the next. git both writes and reads it."""

import os
import re
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pacenote.errors import ActionError
from pacenote.pipeline.repository import EXECUTABLE, ORDINARY, Repository, TreeEntry
from pacenote.workspace import disk, git
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files
from pacenote.workspace.git import GitError


@dataclass(frozen=True)
class FileChange:
    name: str
    before: Stored | None  # None where there is no such file
    after: Stored | None
    fault: str = ""  # why it cannot be read as a change to an ordinary file


def git_mode(stored: Stored) -> str:
    return EXECUTABLE if (stored.mode or 0) & stat.S_IXUSR else ORDINARY


def written(changes: list[FileChange], project: Path) -> bytes:
    """The patch as `git diff` would give it there: named from the repository's top, with git's own line breaks."""

    def tree(files: dict[str, Stored | None]) -> str:
        for name, stored in sorted(files.items(), key=lambda pair: pair[1] is not None):
            if stored and name in converted:
                stored = stored._replace(content=stored.content.replace(b"\r\n", b"\n"))
            if stored or (root / prefix / name).is_file():
                disk.write(root, root / prefix / name, stored)
        git.plain(root, "add", "--all", "--force")
        return git.plain(root, "write-tree").decode().strip()

    prefix = os.fsdecode(git.ask(project, "rev-parse", "--show-prefix") or b"").removesuffix("\n")
    endings = git.ask(project, "--literal-pathspecs", "ls-files", "-z", "--eol", "--", *(each.name for each in changes))
    converted = set(map(os.fsdecode, re.findall(rb"i/lf +w/crlf +attr/[^\t]*\t([^\0]+)", endings or b"")))
    with tempfile.TemporaryDirectory(prefix="pacenote-") as scratch:
        root = Path(scratch).resolve()
        git.plain(root, "init", "--quiet")
        before = tree({change.name: change.before for change in changes})
        after = tree({change.name: change.after for change in changes})
        return git.plain(root, "diff", "--binary", "--no-renames", before, after)


def applied(repository: Repository, commit: str, patch: bytes) -> list[FileChange]:
    """What the patch does to that commit. It is applied to a scratch index, so no file is written and none is run."""

    def stored(entry: TreeEntry) -> Stored | None:
        mode = int(entry.mode, 8) & 0o777
        return Stored(repository.content(entry.blob, entry.name), mode) if entry.exists else None

    with tempfile.TemporaryDirectory(prefix="pacenote-") as scratch:
        index = Path(scratch, "index")
        git.run(repository.root, "read-tree", commit, index=index)
        try:
            git.run(repository.root, "apply", "--cached", "--whitespace=nowarn", given=patch, index=index)
        except GitError as error:
            raise ActionError(f"The patch does not apply to commit {commit[:8]}; {error}") from None
        pairs = repository.differences("--cached", "--no-renames", "--ignore-submodules=none", commit, index=index)
    return [
        FileChange(new.name, stored(old), stored(new))
        if all(each.is_ordinary or not each.exists for each in (old, new))
        else FileChange(new.name, None, None, f"{new.name} is a link or a submodule.")
        for old, new in pairs
    ]


async def apply(files: Files, changes: list[FileChange]) -> None:
    """Applies the changes to the user's own files, but only if none of those has been edited since."""
    paths = [files.resolve(change.name, writing=True) for change in changes]
    for path, change in zip(paths, changes, strict=True):
        if await files.read(path) != change.before:
            raise ActionError(f"{change.name} has changed in the meantime, so nothing was applied.")
    for count, (path, change) in enumerate(zip(paths, changes, strict=True)):
        try:
            await files.write(path, change.before, change.after)
        except ActionError as error:
            done = ", ".join(each.name for each in changes[:count])
            ending = f"The patch was applied only to {done}." if done else "Nothing was applied."
            raise ActionError(f"{error} {ending}") from None
