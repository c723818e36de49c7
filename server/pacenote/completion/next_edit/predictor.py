"""Next edit, top to bottom: the rules search in a thread, and if they find nothing a model may be asked."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from cachetools import LRUCache

from pacenote.completion.next_edit.checks import is_safe
from pacenote.completion.next_edit.explanation import Explanation
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.history import EditHistory, key_of
from pacenote.completion.next_edit.model import UNRATED, NextEditModel
from pacenote.completion.next_edit.model_prompt import ModelPrompt
from pacenote.completion.next_edit.offers import Offers
from pacenote.completion.next_edit.proposal import Proposal
from pacenote.completion.next_edit.search import Search
from pacenote.completion.request import Request
from pacenote.completion.services import Services
from pacenote.config.schema import NO_MODEL
from pacenote.context.languages import identify
from pacenote.context.libraries.reader import Libraries
from pacenote.errors import PacenoteError, SettingsError
from pacenote.models import providers
from pacenote.templates import Templates
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import Spending
from pacenote.workspace.document import Document, Point
from pacenote.workspace.exclusions import Exclusions

T = TypeVar("T")
SEARCH_SECONDS = 0.015
LONGEST_REST = 600  # seconds, after which going to another file brings up no old change
REMEMBERED_LINES, MOST_LINES = 60_000, 100_000  # of the files whose trees are kept; of the current file


class Predictor:
    def __init__(self, services: Services, history: EditHistory, recorder: Recorder) -> None:
        self.offers = Offers(history, recorder)
        self.explanation = Explanation("Nothing has been asked yet.")
        self._services, self._history, self._recorder = services, history, recorder
        # One thread does all the searching, so these two need no lock.
        self._thread = ThreadPoolExecutor(1, "next-edit")
        self._exclusions = Exclusions()
        self._known = LRUCache[str, File](REMEMBERED_LINES, lambda file: min(len(file.lines) + 200, REMEMBERED_LINES))
        self._model: NextEditModel | None = None
        self._parsed: Document | None = None
        self._is_closed = False
        self._work: asyncio.Task[tuple[Proposal | None, Explanation]] | None = None

    async def propose(self, request: Request, cursor: Point, *, other_files: bool) -> Proposal | None:
        """None also if an edit or a newer request overtakes it."""
        if reason := _why_off(request):
            self.explanation = Explanation(reason)
            return None
        try:
            return await self._propose(request, cursor, other_files)
        finally:
            # Clients ask when a file is entered, so its first edit need not wait for a whole parse.
            if self._parsed is not request.document and not self._is_closed:
                search, self._parsed = self._searcher(request, other_files), request.document
                self._thread.submit(lambda: search().leads.files.current.tree)

    async def _propose(self, request: Request, cursor: Point, other_files: bool) -> Proposal | None:
        if time.monotonic() - self._history.changed_at > LONGEST_REST:
            self.explanation = Explanation("Nothing has been edited lately.")
            return None
        standing = self.offers.standing
        if standing and standing.file.key == key_of(request.document) and standing.file.lines == request.document.lines:
            return standing  # the user has gone to it, and must find it there
        self.interrupt()
        self.offers.moved_on()
        started, work = time.monotonic(), asyncio.create_task(self._find(request, cursor, other_files))
        self._work = work
        try:
            await asyncio.wait([work])
        finally:
            work.cancel()
        if work.cancelled() or self._work is not work:
            return None
        proposal, explanation = work.result()
        milliseconds = 1000 * (time.monotonic() - started)
        self.explanation = explanation.about(proposal, milliseconds)
        if proposal:
            self.offers.offer(proposal, milliseconds, counted=request.settings.usage.enabled)
        return proposal

    async def all_places(self, request: Request, *, other_files: bool) -> list[Proposal]:
        """For the change that is on offer."""
        standing, revision = self.offers.standing, self._history.revision
        if standing is None or _why_off(request):
            return []
        search = self._searcher(request, other_files)
        found = await self._in_the_thread(
            lambda: search().all_like(standing, is_wanted=lambda: revision == self._history.revision)
        )
        return found if revision == self._history.revision else []

    def interrupt(self) -> None:
        if self._work:
            self._work.cancel()
        self._work = None

    def dismiss(self) -> None:
        self.interrupt()
        self.offers.dismiss()
        self.explanation = Explanation("The next edit was dismissed.")

    async def close(self) -> None:
        self.interrupt()
        self._is_closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._model:
            await self._model.close()

    async def _find(self, request: Request, cursor: Point, other_files: bool) -> tuple[Proposal | None, Explanation]:
        search = await self._in_the_thread(self._searcher(request, other_files))
        if proposal := await self._in_the_thread(partial(search.best, cursor)):
            return proposal, Explanation(proposal.reason)
        try:
            model = await self._model_for(request)
            return await self._ask(model, request, search, cursor) if model else (None, Explanation(search.why_none))
        except PacenoteError as error:
            return None, Explanation(f"{search.why_none} The next-edit model has failed. {error}")

    async def _ask(
        self, model: NextEditModel, request: Request, search: Search, cursor: Point
    ) -> tuple[Proposal | None, Explanation]:
        settings = request.settings
        prompt = ModelPrompt(settings.next_edit_format, search.leads, cursor, settings.completion.related_files)
        asked = (
            None if search.is_on_a_new_line(cursor) else await self._in_the_thread(lambda: prompt.request(Templates()))
        )
        if asked is None:
            return None, Explanation(search.why_none)
        text, chance = await model.answer(asked, self._services.scheduler.is_busy)
        found = await self._in_the_thread(lambda: next(filter(is_safe, prompt.proposals(text, chance)), None))
        if found and chance >= UNRATED:
            return found, Explanation(found.reason, asked.prompt, text)
        fate = f"is only {chance:.0%} likely" if found else "changes nothing, or fails the checks"
        return None, Explanation(f"{search.why_none} The model's rewrite {fate}.", asked.prompt, text)

    async def _model_for(self, request: Request) -> NextEditModel | None:
        completion = request.settings.completion
        name = completion.next_edit_model if completion.model.lower() != NO_MODEL else ""
        wanted = request.settings.model_named(name)
        if self._model and self._model.settings != wanted:
            retired, self._model = self._model, None
            await retired.close()
        if wanted and not self._model:
            spent = partial(self._spent, counted=request.settings.usage.enabled)
            self._model = NextEditModel(name, wanted, providers.connect, self._services.status.notice, spent)
        return self._model

    def _spent(self, spending: Spending, *, counted: bool) -> None:
        if counted:
            self._recorder.spend_on("next edit", spending)

    def _searcher(self, request: Request, other_files: bool) -> Callable[[], Search]:
        """Takes on the event loop what an edit could change, for the thread to build a search from."""
        cursor, document, past = request.cursor, request.document, self._history.past
        current = File(key_of(document), cursor.name, cursor.language, list(document.lines))
        buffers = {key_of(each): each for each in request.workspace.documents.values() if each.is_a_file}
        root, privacy = request.project.root if request.project else cursor.root, request.settings.privacy
        library_files = self._services.planner.library_files
        libraries = Libraries(library_files, root, cursor.path.parent, privacy) if root and cursor.path else None
        root_of = cache(lambda folder: request.workspace.root_of(folder / "any"))
        admits, corpus = partial(self._admits, request, buffers, root_of), request.corpus
        return lambda: Search(
            past,
            Files(current, root, corpus, buffers, admits, libraries, self._known),
            other_files=other_files,
            seconds=SEARCH_SECONDS,
        )

    def _admits(
        self, request: Request, buffers: dict[str, Document], root_of: Callable[[Path], Path | None], path: Path
    ) -> bool:
        """A project within this one has settings of its own, so it is left alone."""
        root, settings = request.cursor.root, request.settings
        language_id = buffers[str(path)].language_id.lower() if str(path) in buffers else ""
        if {identify(path.name).name, language_id} & set(settings.completion.disabled_languages):
            return False
        with suppress(SettingsError):
            is_its_own = root_of(path.parent) == root and not path.is_symlink()
            return is_its_own and not self._exclusions.reason(path, root, settings.privacy)
        return False

    async def _in_the_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


def _why_off(request: Request) -> str:
    completion = request.settings.completion
    if not (completion.next_edit and completion.automatic):
        return f"Next edit is off: completion.{'automatic' if completion.next_edit else 'next_edit'} is false."
    return f"This file is longer than the limit of {MOST_LINES:,} lines." * (len(request.document.lines) > MOST_LINES)
