"""What one editor has in view: its focus, its pause, the suggestion on screen, and what the user has decided."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pacenote.completion.admission import NotAdmittedError, why_manual
from pacenote.completion.candidate import Candidate
from pacenote.completion.choose import choose
from pacenote.completion.completer import Completer
from pacenote.completion.cursor import Cursor, cursor_at
from pacenote.completion.feedback.alternatives import Alternatives
from pacenote.completion.feedback.dismissals import Dismissals
from pacenote.completion.feedback.pause import Pause
from pacenote.completion.request import Request
from pacenote.completion.result import Completion
from pacenote.completion.services import Services
from pacenote.errors import PacenoteError
from pacenote.workspace.document import Document, Point

REST_SECONDS = 0.25  # after which a cursor that has not moved has the model read its prompt


@dataclass
class Subscriber:
    """Whoever made the newest request. Only that request is ever answered."""

    document: Document
    cursor: Cursor
    on_change: Callable[[Completion], None] | None
    assumed: str = ""
    reply: asyncio.Future[Completion] = field(default_factory=asyncio.Future)
    started: float = field(default_factory=time.monotonic)
    task: asyncio.Task[None] | None = None  # passes on the completions after the first


class EditorSession:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.latest = Completion.empty("Nothing has been asked yet.")  # what "why" explains
        self.request: Request | None = None  # the latest that was admitted
        self._completer = Completer(services)
        self._pause = Pause(services.status, self.refresh)
        self._focus: Document | None = None
        self._subscriber: Subscriber | None = None
        self._rest_timer: asyncio.TimerHandle | None = None
        self._shown: Completion | None = None
        self._picked: Completion | None = None  # it stays for as long as the user types along it
        self._alternatives: Alternatives | None = None
        self._dismissals = Dismissals()

    async def suggest(
        self,
        document: Document,
        point: Point,
        *,
        invoked: bool,
        on_change: Callable[[Completion], None] | None = None,
        assumed: str = "",
    ) -> Completion:
        """With `on_change`, gives the best so far at once, and better ones through it. Otherwise waits for the last.

        `assumed` is what the entry selected in the editor's completion menu would insert. The suggestion follows it.
        """
        self._alternatives = None
        subscriber = Subscriber(document, self._cursor(document, point), on_change, assumed)
        return await self._serve(subscriber, invoked=invoked)

    async def cycle(self, document: Document, point: Point, *, forwards: bool) -> Alternatives | None:
        """Steps to another suggestion, which `latest` then holds. None if there is none, or the user has moved on."""
        request = self.admit(document, point)
        if request is None:
            return None
        known = self._alternatives
        if known is None or known.cursor != request.cursor:
            draft = choose(request, self.services.drafts.propose(request), Candidate(), Dismissals())
            known = self._alternatives = Alternatives(request.cursor, self._shown, draft)

        async def sample(temperature: float) -> Completion | None:
            subscriber = Subscriber(document, request.cursor, None)
            completion = await self._serve(subscriber, invoked=True, temperature=temperature)
            return completion if self._subscriber is subscriber else None

        if not (await known.step(forwards, sample) and known.completions):
            return None
        self._stop("Another suggestion was picked.")
        self.latest = self._shown = self._picked = replace(known.completions[known.index], request=request)
        return known

    def admit(self, document: Document, point: Point) -> Request | None:
        """None if nothing may be suggested there; `latest` and the status then say why."""
        try:
            return self._admit(document, self._cursor(document, point))
        except PacenoteError as error:
            if self._subscriber is None or self._subscriber.document is document:
                self._stop(str(error))
                self.latest = Completion.empty(str(error))
            return None

    def opened(self, document: Document, *, focused: bool = True) -> None:
        if focused:
            self.focused(document)
            self.services.indexer.focused(document)
        elif document.path:
            self.services.indexer.changed(document.path)

    def focused(self, document: Document) -> None:
        """Brings the status up to date for that file, before the first keystroke."""
        self.admit(document, Point(0, 0))

    def edited(self, document: Document) -> None:
        self.services.indexer.edited(document)
        if self._subscriber is None or self._subscriber.document is document:
            self._overtake()

    def closed(self, document: Document) -> None:
        if document.path:
            self.services.indexer.changed(document.path)
        if self._subscriber is None or self._subscriber.document is document:
            self._overtake()
        self._focus = None if self._focus is document else self._focus

    def cursor_moved(self, document: Document, point: Point) -> None:
        if not (self._subscriber and self._subscriber.cursor == self._cursor(document, point)):
            self._overtake()
            self._rest_timer = asyncio.get_running_loop().call_later(REST_SECONDS, self._rest, document, point)

    def dismiss(self, *, turned_down: bool = False) -> None:
        """Stops the model. A suggestion that is `turned_down` also stays away."""
        if turned_down and (shown := self._shown) and shown.request and shown.suggestion.text:
            self._dismissals, self._picked = self._dismissals.adding(shown.request.cursor, shown.suggestion.text), None
        self._stop("The suggestion was dismissed.")
        self._shown = self._alternatives = None

    def pause(self, seconds: float) -> None:
        """0 resumes, and infinity lasts until then."""
        self._pause.start(seconds)
        self.refresh()

    def refresh(self) -> None:
        """Brings the status up to date after a change of settings."""
        self._pause.report()
        if self._focus:
            self.focused(self._focus)

    async def close(self) -> None:
        self.dismiss()
        self._focus = None
        await self.services.close()

    async def _serve(self, subscriber: Subscriber, *, invoked: bool, temperature: float = 0) -> Completion:
        self._unsubscribe("A newer request took its place.")
        self._dismissals = Dismissals() if invoked else self._dismissals.at(subscriber.cursor)
        completions = self._completions(subscriber, invoked, temperature)
        first = await anext(completions)  # which never waits, so no edit can come in between
        self._subscriber = subscriber
        self._deliver(subscriber, first)
        subscriber.task = asyncio.create_task(self._deliver_all(subscriber, completions))
        try:
            return await subscriber.reply
        except asyncio.CancelledError:
            if self._subscriber is subscriber:
                self._overtake()
            raise

    async def _completions(
        self, subscriber: Subscriber, invoked: bool, temperature: float
    ) -> AsyncIterator[Completion]:
        """From the completer, unless the request is refused or the user's own pick still stands."""
        try:
            request = self._admit(subscriber.document, subscriber.cursor)
        except PacenoteError as error:
            self.services.scheduler.stop()
            yield Completion.empty(str(error), None if isinstance(error, NotAdmittedError) else error)
            return
        request = replace(request, invoked=invoked, streams=bool(subscriber.on_change), temperature=temperature)
        if subscriber.assumed:
            request = request.after_typing(subscriber.assumed)
        rest = self._picked.continued(request) if self._picked and not invoked else None
        if not (rest and rest.suggestion.text.strip()):
            rest = self._picked = None
        if rest or (reason := "" if invoked else why_manual(request)):
            self.services.scheduler.stop()
            yield rest or Completion.empty(reason)
            return
        async for completion in self._completer.suggest(request, self._shown, self._dismissals):
            yield completion

    async def _deliver_all(self, subscriber: Subscriber, completions: AsyncIterator[Completion]) -> None:
        # A cancelled task would keep the error, and with it these frames and their copy of the index.
        with suppress(asyncio.CancelledError):
            async for completion in completions:
                self._deliver(subscriber, completion)

    def _deliver(self, subscriber: Subscriber, completion: Completion) -> None:
        earlier, request = self.latest, completion.request
        self.latest = completion = replace(completion, milliseconds=1000 * (time.monotonic() - subscriber.started))
        if subscriber.reply.done():
            if subscriber.on_change:
                self._shown = completion
                if completion.error or completion.suggestion != earlier.suggestion:
                    subscriber.on_change(completion)
        elif subscriber.on_change or completion.suggestion.final:
            self._shown = completion
            if request and request.invoked and why_manual(request):  # or the next keystroke would remove it
                self._picked = completion
            subscriber.reply.set_result(completion)

    def _admit(self, document: Document, cursor: Cursor) -> Request:
        self._focus = document
        earlier, self.request = self.request, self._completer.admit(document, cursor, self._pause.report())
        if earlier and earlier.settings != self.request.settings:
            self._unsubscribe("The settings changed before the answer came.")
            self._shown = self._picked = self._alternatives = None
            self._dismissals = Dismissals()
        return self.request

    def _cursor(self, document: Document, point: Point) -> Cursor:
        return cursor_at(self.services.workspace, document, point)

    def _rest(self, document: Document, point: Point) -> None:
        if request := self.admit(document, point):
            self.services.scheduler.warm(request)

    def _overtake(self) -> None:
        """Ends the request. Its generation goes on for a moment, in case the next request can use it."""
        self._unsubscribe("The text changed, or the cursor moved, before the answer came.")
        self.services.scheduler.stop_soon()

    def _stop(self, reason: str) -> None:
        self._unsubscribe(reason)
        self.services.scheduler.stop()

    def _unsubscribe(self, reason: str) -> None:
        """Every request gets exactly one reply, so one that is still waiting gets an empty one."""
        if self._rest_timer:
            self._rest_timer.cancel()
        subscriber, self._subscriber = self._subscriber, None
        if subscriber and subscriber.task:
            subscriber.task.cancel()
        if subscriber and not subscriber.reply.done():
            self.latest = Completion.empty(reason)
            subscriber.reply.set_result(self.latest)
