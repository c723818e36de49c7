"""A git repository's commits and files. Names and contents are read apart, so no name needs unquoting."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pacenote import inert
from pacenote.errors import ActionError
from pacenote.workspace import disk, git
from pacenote.workspace.git import GitError

ORDINARY, EXECUTABLE, LINK, ABSENT = "100644", "100755", "120000", "000000"
DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
DEEPER = "The clone is shallow: fetch its history (fetch-depth: 0)."


@dataclass(frozen=True)
class TreeEntry:
    """A file on one side of a diff."""

    name: str
    mode: str
    blob: str  # all zeros for a file that is only in the working tree

    @property
    def exists(self) -> bool:
        return self.mode != ABSENT

    @property
    def is_ordinary(self) -> bool:
        """Whether it is a file, and not a link or a submodule."""
        return self.mode in (ORDINARY, EXECUTABLE)


@dataclass(frozen=True)
class Repository:
    root: Path  # may be a folder within the repository; names then start from that folder

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        try:
            return cls(Path(os.fsdecode(git.run(folder, "rev-parse", "--show-toplevel")[:-1])).resolve())
        except GitError as error:
            raise ActionError(f"This needs a git repository, and {error}") from None

    @property
    def is_shallow(self) -> bool:
        return git.ask(self.root, "rev-parse", "--is-shallow-repository") == b"true\n"

    def text(self, *arguments: str) -> str:
        return git.run(self.root, *arguments).decode(errors="replace").strip()

    def find(self, revision: str) -> str | None:
        """The SHA of the commit that `revision` names, or None."""
        found = git.ask(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return found.decode().strip() if found and not found.startswith(b"^") else None

    def commit(self, revision: str) -> str:
        if found := self.find(revision):
            return found
        remedy = f"Fetch it, or name another. {DEEPER * self.is_shallow}".strip()
        raise ActionError(f'There is no commit "{revision}" here. {remedy}')

    def default_branch(self) -> str | None:
        return next(filter(self.find, DEFAULT_BRANCHES), None)

    def fork_point(self, base: str, head: str) -> str:
        commits = self.commit(base), self.commit(head)
        try:
            return self.text("merge-base", *commits)
        except GitError:
            raise ActionError(f"{base} and {head} share no history here. {DEEPER * self.is_shallow}".strip()) from None

    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    def files_at(self, revision: str, modes: tuple[str, ...] = (ORDINARY, EXECUTABLE)) -> dict[str, str]:
        """The blob of each file in that revision that has one of `modes`, by name."""
        rows = git.run(self.root, "ls-tree", "-r", "-z", self.commit(revision)).split(b"\0")[:-1]
        entries = ((about.decode().split(), os.fsdecode(name)) for about, name in (row.split(b"\t", 1) for row in rows))
        return {name: blob for (mode, _, blob), name in entries if mode in modes}

    def content(self, blob: str, name: str, *, as_checked_out: bool = False) -> bytes:
        if int(self.text("cat-file", "-s", blob)) > disk.MOST_BYTES:
            raise ActionError(f"{name} is larger than the limit of {disk.MOST_BYTES:,} bytes.")
        return git.run(self.root, "cat-file", *(("--filters", f"--path={name}") if as_checked_out else ("blob",)), blob)

    def differences(self, *arguments: str, index: Path | None = None) -> list[tuple[TreeEntry, TreeEntry]]:
        """Each file's entry before and after, for what `git diff` would show with those arguments."""
        raw = git.run(self.root, "diff", "--raw", "-z", "--no-abbrev", "--relative", *arguments, "--", index=index)
        fields, found = map(os.fsdecode, raw.split(b"\0")[:-1]), []
        for about in fields:
            old_mode, new_mode, old_blob, new_blob, status = about.removeprefix(":").split()
            old_name = next(fields)
            new_name = next(fields) if status[0] in "RC" else old_name
            found.append((TreeEntry(old_name, old_mode, old_blob), TreeEntry(new_name, new_mode, new_blob)))
        return found


def shown(name: str) -> str:
    """A name as one line of text for a model, whatever bytes it holds."""
    return inert.plain(name).replace("\n", "\\n")


def lines_in(content: bytes) -> list[str]:
    """Splits content into lines as git does. Bytes that are not UTF-8 are replaced, as the rest is worth reading."""
    lines = re.split(r"\r?\n", content.decode("utf-8-sig", "replace"))
    return lines if lines[-1] else lines[:-1]
