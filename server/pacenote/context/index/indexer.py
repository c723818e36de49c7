"""Keeps each project's index in step with its files and buffers. It works when something happens, and never polls."""

import asyncio
import logging
import os
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache

from pacenote import children
from pacenote.children import Child
from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.context.index.files import LARGEST_FILE
from pacenote.context.index.messages import HEADER_BYTES, IndexJob, IndexUpdate, framed
from pacenote.context.index.project import Project
from pacenote.context.index.refresh import Refresh
from pacenote.context.languages import UNKNOWN, identify
from pacenote.status import StatusBoard
from pacenote.workspace.document import Document
from pacenote.workspace.exclusions import IGNORE_FILE, Exclusions
from pacenote.workspace.workspace import Workspace

MOST_PROJECTS = 8
# Not every editor reports changes on disk, so typing sets off a look at the whole project, at most this often.
RESCAN_SECONDS, RESCAN_SHARE = 10, 0.02  # the share is of the time
# A save makes a segment in memory, and a scan stores and merges those. Past these, one is due at once.
MOST_STALE, MOST_LAYERS = 50, 24
LONG_JOB_SECONDS, IDLE_WORKER_SECONDS = 3, 120
RULE_FILES = (".gitignore", IGNORE_FILE)
WATCHED_FILES = (*RULE_FILES, ".git/HEAD", ".git/index")
TOO_WIDE = "is not indexed, since it holds your home folder or the whole disk. Open a project's own folder."
logger = logging.getLogger(__name__)


class Indexer:
    def __init__(self, workspace: Workspace, status: StatusBoard) -> None:
        self._workspace = workspace
        self._status = status
        self._projects: LRUCache[Path, Project] = LRUCache(MOST_PROJECTS)
        self._edited: Path | None = None  # indexed once the user leaves it; until then its buffer is read directly
        self._child: Child | None = None
        self._task: asyncio.Task[None] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._refreshed = asyncio.Event()
        self._refreshed.set()

    def project(self, root: Path | None, privacy: PrivacySettings) -> Project | None:
        """Returns the project at `root`, and starts or refreshes its index if need be."""
        project = self._projects.get(root) if root else None
        is_too_wide = root and not project and _is_too_wide(root)
        self._status.report("index", "ready", f"{root} {TOO_WIDE}" if is_too_wide else "")
        if root is None or is_too_wide:
            return None
        if project is None or project.privacy != privacy:
            project = self._projects[root] = Project(root, privacy)
        stamp = watched.stamp(f"{root}/{name}" for name in WATCHED_FILES)
        if stamp != project.stamp or time.monotonic() > project.next_scan:
            project.stamp, project.wants_scan, project.next_scan = stamp, True, float("inf")
            self._wake()
        return project

    def visit(self, path: Path | None) -> None:
        if self._edited and self._edited != path:
            self.changed(self._edited)

    def focused(self, document: Document) -> None:
        """Its buffer may differ from the disk, so it is looked at once the user leaves it."""
        self.visit(document.path)
        self._edited = document.path

    def edited(self, document: Document) -> None:
        self.focused(document)
        for project in self._projects.values():
            if self._child is None and project.fatal is None and project.name_of(document.path):
                project.next_scan = 0  # the next request then starts the worker, in time for the save

    def changed(self, path: Path) -> None:
        """Notes that a file or folder was saved, closed, made, renamed or deleted."""
        self._edited = None if self._edited == path else self._edited
        for project in self._projects.values():
            if name := project.name_of(path):
                # A build's or git's own files come and go all the time, and must cost nothing.
                if identify(path.name) is not UNKNOWN and not path.is_dir():
                    project.stale.add(path)
                elif path.name in RULE_FILES or any(known.startswith(f"{name}/") for known in project.files):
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
        self._status.report_indexing(not all(project.is_whole for project in self._projects.values()))

    async def close(self) -> None:
        self._projects.clear()
        if self._task:
            self._task.cancel()
        await self.settle()
        if self._idle:
            self._idle.cancel()
        await self._stop_worker()

    def _wake(self) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._work())
        self.report()

    async def _work(self, *, retiring: bool = False) -> None:
        if self._idle:
            self._idle.cancel()
        if retiring:
            await self._stop_worker()
        while project := next((each for each in self._projects.values() if each.wants_scan or each.stale), None):
            layers = max((len(corpus.layers) for corpus in project.corpora.values()), default=0)
            scans = project.wants_scan or len(project.stale) > MOST_STALE or layers > MOST_LAYERS
            only, started = None if scans else frozenset(project.stale), time.monotonic()
            project.wants_scan, project.stale = False, set()
            try:
                needs_no_worker = self._child is None and (only is not None or not project.is_whole)
                if not (needs_no_worker and await self._update_in_a_thread(project, only)):
                    await self._update(project, self._job(project, only))
            except (OSError, EOFError) as error:
                logger.error("The indexer stopped: %r", error)
                self._status.notice("The indexer stopped, and starts again as you type. The log has the cause.")
                await self._stop_worker()
                only, project.fatal = None, project.fatal or {}
            if only is None:
                if time.monotonic() - started > LONG_JOB_SECONDS and not project.is_whole:
                    await self._stop_worker()  # which gives back its memory
                spent = time.monotonic() - started if project.is_whole else 0
                project.next_scan = time.monotonic() + max(RESCAN_SECONDS, spent / RESCAN_SHARE)
            project.is_whole = True
            self.report()
        self._refreshed.set()
        if self._child:
            self._idle = asyncio.get_running_loop().call_later(IDLE_WORKER_SECONDS, self._retire_worker)

    def _job(self, project: Project, only: frozenset[Path] | None) -> IndexJob:
        buffers = {
            path: "\n".join(document.lines[:LARGEST_FILE])  # more lines than that are too many bytes either way
            for document in self._workspace.documents.values()
            if (path := document.path) and document.is_a_file and (only is None or path in only)
            if project.name_of(path)
        }
        return project.job(buffers, only)

    async def _update_in_a_thread(self, project: Project, only: frozenset[Path] | None) -> bool:
        """Whether that was enough. A window in which nothing changes never starts the worker."""
        job, updates = self._job(project, only), list[IndexUpdate]()
        await asyncio.to_thread(lambda: Refresh(job, Exclusions(), updates.append).run_without_parsing())
        for update in updates:
            self._status.notice(update.notice)
            await project.apply(update)
        return any(update.is_last for update in updates)

    async def _update(self, project: Project, job: IndexJob) -> None:
        worker = await self._worker()
        worker.send(framed(job))
        update = IndexUpdate()
        while not update.is_last:
            try:
                length = int.from_bytes(await worker.output.readexactly(HEADER_BYTES))
                update = pickle.loads(await worker.output.readexactly(length))
            except EOFError:
                project.fatal = (project.fatal or {}) | update.reading
                raise
            self._status.notice(update.notice)
            await project.apply(update)

    async def _worker(self) -> Child:
        self._child = self._child or await Child.start(children.python("pacenote.context.index.worker"), stderr=None)
        return self._child

    def _retire_worker(self) -> None:
        if self._task and self._task.done():
            self._task = asyncio.create_task(self._work(retiring=True))

    async def _stop_worker(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.end()


async def index_once(
    root: Path, privacy: PrivacySettings, seconds: float, tell: Callable[[str], None]
) -> Project | None:
    """For a command with no editor: as much of the index as is there within `seconds`. It is not kept up to date."""
    indexer = Indexer(Workspace(), StatusBoard(lambda _: None, tell))
    try:
        project = indexer.project(root, privacy)
        await indexer.settle(seconds)
        return project
    finally:
        await indexer.close()


def _is_too_wide(root: Path) -> bool:
    """Whether it holds the home folder or the whole disk. That is no project, and much in it is private."""
    real = Path(os.path.realpath(root))
    return real == real.parent or Path(os.path.realpath(Path.home())).is_relative_to(real)
