"""Gathers what is to be reviewed: two commits, or the working tree with its unsaved buffers."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pacenote.errors import ActionError
from pacenote.pipeline.repository import ORDINARY, Repository, TreeEntry, lines_in, shown
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.texts import CommitTexts, TextsWithout
from pacenote.workspace import disk, git
from pacenote.workspace.files import Files
from pacenote.workspace.texts import Texts, WorkingTexts

MOST_FILES = 3000  # as GitHub lists
MOST_CHARACTERS = 50_000_000  # in all the changed files, before and after, which are held in memory
MOST_COMMITS, LONGEST_MESSAGE = 30, 1000
BINARY_PROBE = 8000  # bytes, as git looks at
GENERATED = re.compile(
    r"(?:.*/)?(?:[^/]*\.(?:lock|min\.js|min\.css|js\.map)|package-lock\.json|pnpm-lock\.yaml|go\.sum)"
)
EntryPair = tuple[TreeEntry, TreeEntry]


@dataclass
class ChangeSet:
    title: str
    base: str | None = None  # the revision that its reviewer's instructions come from
    description: str = ""
    files: list[FileDiff] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # and why
    commits: list[str] = field(default_factory=list)  # their messages, oldest first
    texts: Texts | None = None  # the project after the change

    @property
    def description_key(self) -> str:
        """A hash of the description, which stays the same when a box is ticked."""
        return key_of(*re.sub(r"\[[ xX]\]", "", self.description).split())

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.skipped)


def key_of(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def of_commits(files: Files, base: str, head: str) -> ChangeSet:
    """What `head` has changed since it left `base`. It runs git, so call it in a thread."""
    repository = Repository(files.root)
    start, end = repository.fork_point(base, head), repository.commit(head)
    changes = ChangeSet(f"commit {head[:8]}", base, commits=_messages(files, start, end), texts=CommitTexts(files, end))
    return _read(changes, repository.differences("--find-renames", start, end), files, None)


async def of_working_tree(files: Files, base: str | None) -> ChangeSet:
    """The changes since `base`. With none, the uncommitted ones, or else what this branch adds to the default one."""

    def since(base: str | None) -> ChangeSet:
        repository = Repository(files.root)
        start = repository.fork_point(base, "HEAD") if base else repository.find("HEAD") or repository.empty_tree()
        changes = ChangeSet(f"the changes since {base}" if base else "the uncommitted changes", base, texts=texts)
        changes.commits = _messages(files, start, "HEAD") if base else []
        _read(changes, _working_differences(files, start, buffers), files, buffers)
        return since(default) if changes.is_empty and not base and (default := repository.default_branch()) else changes

    unsaved = await files.unsaved()
    texts = WorkingTexts.with_unsaved(files, unsaved)
    buffers = {files.name_of(path): document.text.encode(errors="replace") for path, document in unsaved.items()}
    return await asyncio.to_thread(since, base)


def _messages(files: Files, start: str, end: str) -> list[str]:
    asked = "-z", "--format=%B", "--no-merges", "--no-show-signature", f"--max-count={MOST_COMMITS}", "--reverse"
    logged = git.run(files.root, "log", *asked, f"{start}..{end}", "--").decode(errors="replace")
    return [message.strip()[:LONGEST_MESSAGE] for message in logged.split("\0") if message.strip()]


def _working_differences(files: Files, start: str, buffers: dict[str, bytes]) -> list[EntryPair]:
    """The working tree's differences from `start`. A scratch index takes untracked files, so that git finds renames."""
    repository, listed = Repository(files.root), set(map(files.name_of, files.listed()))
    others = git.run(files.root, "ls-files", "-z", "--others", "--exclude-standard").split(b"\0")
    with tempfile.TemporaryDirectory(prefix="pacenote-") as scratch:
        index, own = Path(scratch, "index"), git.own_path(files.root, "index")
        if own and own.exists():
            shutil.copy2(own, index)
        if untracked := b"\0".join(name for name in others if os.fsdecode(name) in listed):
            adding = ("add", "--intent-to-add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
            git.run(files.root, "--literal-pathspecs", *adding, given=untracked, index=index)
        pairs = repository.differences("--find-renames", start, index=index)
    unsaved = sorted(listed.intersection(buffers) - {new.name for _, new in pairs})
    blobs = repository.files_at(start) if unsaved else {}
    return pairs + [(TreeEntry(name, ORDINARY, blobs[name]),) * 2 for name in unsaved if name in blobs]


def _read(changes: ChangeSet, pairs: list[EntryPair], files: Files, buffers: dict[str, bytes] | None) -> ChangeSet:
    """Fills `changes` in with both sides of each file. With `buffers`, the new side is the working tree's."""

    def lines(entry: TreeEntry, *, is_working: bool = False, as_checked_out: bool = False) -> list[str] | None:
        if not entry.exists:
            return None
        if not is_working:
            content = Repository(files.root).content(entry.blob, entry.name, as_checked_out=as_checked_out)
        elif buffers and entry.name in buffers:
            content = buffers[entry.name]
        else:
            content = (disk.read(files.root, files.root / entry.name) or disk.Stored(b"")).content
        if b"\0" in content[:BINARY_PROBE]:
            raise ActionError("it is binary")
        return lines_in(content)

    if len(pairs) > MOST_FILES:
        raise ActionError(f"{len(pairs):,} files have changed, which is over the limit of {MOST_FILES:,} for a review.")
    diffs, size = [], 0
    # One that was renamed from an excluded name is not looked up either.
    excluded = {new.name for old, new in pairs if any(files.why_excluded(files.root / e.name) for e in (old, new))}
    changes.texts = changes.texts and TextsWithout(changes.texts, excluded)
    for old, new in pairs:
        try:
            if new.name in excluded:
                raise ActionError("it is excluded")
            if GENERATED.fullmatch(new.name):
                raise ActionError("it is generated")
            if not (new if new.exists else old).is_ordinary:
                raise ActionError("it is a link or a submodule")
            is_working = buffers is not None and (files.root / new.name).is_file()
            before = lines(old, as_checked_out=is_working) if old.is_ordinary else None
            after = lines(new, is_working=is_working)
        except ActionError as error:
            changes.skipped[shown(new.name)] = str(error).rstrip(".")
            continue
        diffs.append(FileDiff(new.name, old.name, before, after, files.is_excluded))
        size += sum(len(side) + sum(map(len, side)) for side in (before, after) if side)
        if size > MOST_CHARACTERS:
            raise ActionError(f"The changed files are over the limit of {MOST_CHARACTERS:,} characters for a review.")
    changes.files = [diff for diff in diffs if diff.changes or diff.old_name != diff.name]
    return changes
