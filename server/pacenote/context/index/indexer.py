"""Keeps each project's index in step with its files and buffers. It works when something happens, and never polls."""

import asyncio
import logging
import pickle
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache

from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.worker import HEADER_BYTES, Batch, Order, Version, framed
from pacenote.context.languages import UNKNOWN, identify
from pacenote.status import StatusBoard
from pacenote.workspace.document import Document
from pacenote.workspace.exclusions import IGNORE_FILE
from pacenote.workspace.workspace import Workspace

MOST_PROJECTS = 8
# Not every editor reports changes on disk, so typing sets off a look at the whole project, at most this often.
RESCAN_SECONDS, RESCAN_SHARE = 10, 0.02  # the share is of the time
RULE_FILES = (".gitignore", IGNORE_FILE)
TELLTALES = (*RULE_FILES, ".git/HEAD", ".git/index")
EMPTY = Corpus()
logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Project:
    root: Path
    privacy: PrivacySettings
    corpora: dict[str, Corpus] = field(default_factory=dict)  # by family of languages
    versions: dict[str, Version] = field(default_factory=dict)
    changes: Counter[str] = field(default_factory=Counter)  # to each file; "" counts them all
    stale: set[Path] = field(default_factory=set)
    wants_scan: bool = True
    is_whole: bool = False
    next_scan: float = float("inf")
    stamp: watched.Stamp = ()

    def corpus(self, family: str) -> Corpus:
        return self.corpora.get(family, EMPTY)

    def changes_beside(self, name: str) -> int:
        return self.changes[""] - self.changes[name]

    def name_of(self, path: Path | None) -> str:
        return path.relative_to(self.root).as_posix() if path and path.is_relative_to(self.root) else ""


class Indexer:
    def __init__(self, workspace: Workspace, board: StatusBoard) -> None:
        self._workspace = workspace
        self._board = board
        self._projects: LRUCache[Path, Project] = LRUCache(MOST_PROJECTS)
        self._edited: Path | None = None  # indexed once the user leaves it; until then its buffer is read directly
        self._process: asyncio.subprocess.Process | None = None
        self._task: asyncio.Task[None] | None = None
        self._refreshed = asyncio.Event()
        self._refreshed.set()

    def project(self, root: Path | None, privacy: PrivacySettings) -> Project | None:
        """Starts or refreshes its index if need be. A home folder is no project, and holds much that is private."""
        if root is None:
            return None
        project = self._projects.get(root)
        if project is None or project.privacy != privacy:
            if Path.home().is_relative_to(root) or root == root.parent:
                return None
            project = self._projects[root] = Project(root, privacy)
        stamp = watched.stamp(f"{root}/{name}" for name in TELLTALES)
        if stamp != project.stamp or time.monotonic() > project.next_scan:
            project.stamp, project.wants_scan, project.next_scan = stamp, True, float("inf")
            self._wake()
        return project

    def visit(self, path: Path | None) -> None:
        if self._edited and self._edited != path:
            self.changed(self._edited)

    def edited(self, document: Document) -> None:
        self.visit(document.path)
        self._edited = document.path

    def changed(self, path: Path) -> None:
        """A file or folder was saved, closed, made, renamed or deleted."""
        self._edited = None if self._edited == path else self._edited
        for project in self._projects.values():
            if name := project.name_of(path):
                # A build's or git's own files come and go all the time, and must cost nothing.
                if identify(path.name) is not UNKNOWN and not path.is_dir():
                    project.stale.add(path)
                elif path.name in RULE_FILES or any(known.startswith(f"{name}/") for known in project.versions):
                    project.wants_scan = True
                else:
                    project.next_scan = 0 if path.is_dir() else project.next_scan  # at the next keystroke
                    continue
                self._refreshed.clear()
                self._wake()

    async def catch_up(self, seconds: float) -> None:
        """Waits a moment for the file that the user has just left, since a prompt is about to be frozen."""
        if all(project.is_whole for project in self._projects.values()):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._refreshed.wait(), seconds)

    async def settle(self, seconds: float | None = None) -> None:
        if self._task:
            await asyncio.wait([self._task], timeout=seconds)

    def report(self) -> None:
        self._board.report_indexing(not all(project.is_whole for project in self._projects.values()))

    async def close(self) -> None:
        self._projects.clear()
        if self._task:
            self._task.cancel()
        await self.settle()
        await self._stop_worker()

    def _wake(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        self.report()

    async def _work(self) -> None:
        while project := next((each for each in self._projects.values() if each.wants_scan or each.stale), None):
            only, started = None if project.wants_scan else frozenset(project.stale), time.monotonic()
            project.wants_scan, project.stale = False, set()
            try:
                await self._update(
                    project, Order(project.root, project.privacy, self._buffers(project), project.versions, only)
                )
            except (OSError, EOFError) as error:
                logger.error("The indexer stopped: %r", error)
                self._board.notice("The indexer stopped, and starts again as you type. The log has the cause.")
                await self._stop_worker()
                only = None
            if only is None:
                spent = time.monotonic() - started if project.is_whole else 0
                project.next_scan = time.monotonic() + max(RESCAN_SECONDS, spent / RESCAN_SHARE)
            project.is_whole = True
            self.report()
        self._refreshed.set()

    def _buffers(self, project: Project) -> dict[Path, str]:
        documents = (document for document in self._workspace.documents.values() if document.is_a_file)
        return {doc.path: "\n".join(doc.lines) for doc in documents if doc.path and project.name_of(doc.path)}

    async def _update(self, project: Project, order: Order) -> None:
        # -P keeps the working folder, which may be an untrusted repository, off the import path.
        self._process = self._process or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", "from pacenote.context.index.worker import main; main()"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            limit=2**22,
        )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(framed(order))
        gathered = Batch()
        while not gathered.is_last:
            length = int.from_bytes(await self._process.stdout.readexactly(HEADER_BYTES))
            batch: Batch = pickle.loads(await self._process.stdout.readexactly(length))
            gathered = Batch(gathered.digests + batch.digests, gathered.versions | batch.versions, batch.is_last)
            self._board.notice(batch.notice)
            # A merge costs as much as the index is large, so each waits for a fair share.
            if gathered.versions and (gathered.is_last or 3 * len(gathered.versions) > len(project.versions)):
                project.corpora = await asyncio.to_thread(_merged, project.corpora, gathered)
                versions = project.versions | gathered.versions
                project.versions = {name: version for name, version in versions.items() if version is not None}
                project.changes.update([*gathered.versions, *[""] * len(gathered.versions)])
                gathered = Batch(is_last=gathered.is_last)

    async def _stop_worker(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate(b"")


def _merged(corpora: dict[str, Corpus], batch: Batch) -> dict[str, Corpus]:
    merged = {}
    for family in {*corpora, *(digest.source.family for digest in batch.digests)}:
        corpus = corpora.get(family, EMPTY)
        digests = [digest for digest in batch.digests if digest.source.family == family]
        is_touched = digests or not corpus.sources.keys().isdisjoint(batch.versions)
        merged[family] = corpus.updated(batch.versions, digests) if is_touched else corpus
    return merged
