"""Answers the editor's requests from the model and from drafts. Only the newest request is ever answered."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pacenote.completion.alternatives import Alternatives
from pacenote.completion.answer import Answer
from pacenote.completion.choices import Choices
from pacenote.completion.cursor import Cursor, cursor_at
from pacenote.completion.drafts.desk import Desk, better_of
from pacenote.completion.drafts.drafter import Draft
from pacenote.completion.engine import Engine
from pacenote.completion.explanation import Explanation
from pacenote.completion.gate import Gate, RefusalError, why_silent
from pacenote.completion.model_slot import NO_MODEL, ModelSlot
from pacenote.completion.place import Place
from pacenote.completion.planner import Planner
from pacenote.completion.scheduler import Scheduler
from pacenote.config.layers import Configuration
from pacenote.config.projects import find_project
from pacenote.config.schema import Settings
from pacenote.context.index.indexer import Indexer
from pacenote.context.index.project import Project
from pacenote.errors import PacenoteError
from pacenote.models import providers
from pacenote.status import StatusBoard
from pacenote.usage.records import Spending
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace

REST_SECONDS = 0.25
DISMISSED = "You dismissed this suggestion. It stays away until you leave the line, or ask by hand."


@dataclass
class Asker:
    document: Document
    cursor: Cursor
    invoked: bool
    on_change: Callable[[Answer], None] | None = None
    temperature: float = 0
    place: Place | None = None
    draft: Draft | None = None
    reply: asyncio.Future[Answer] = field(default_factory=asyncio.Future)
    started: float = field(default_factory=time.monotonic)


class Session:
    def __init__(
        self,
        workspace: Workspace,
        configuration: Configuration,
        board: StatusBoard,
        connect: providers.Connect = providers.connect,
    ) -> None:
        self.latest = Answer(Explanation("Nothing has been asked yet."))
        self.place: Place | None = None  # the last one that was let through the gate
        self.indexer = Indexer(workspace, board)
        self.on_spent: Callable[[Spending], None] = lambda _: None
        self._workspace = workspace
        self._gate = Gate(configuration, board)
        self._model = ModelSlot(board, connect, self._schedule)
        self._desk = Desk()
        self._choices = Choices()
        self._alternatives: Alternatives | None = None
        self._asker: Asker | None = None
        self._shown: tuple[Cursor, Answer] | None = None
        self._current: Document | None = None
        self._resting: asyncio.TimerHandle | None = None
        self._waking: asyncio.TimerHandle | None = None

    async def suggest(
        self, document: Document, point: Point, *, invoked: bool, on_change: Callable[[Answer], None] | None = None
    ) -> Answer:
        """With `on_change`, the best answer so far at once and better ones through it; otherwise the whole answer."""
        self._alternatives = None
        return await self._answer(Asker(document, cursor_at(self._workspace, document, point), invoked, on_change))

    async def cycle(self, document: Document, point: Point, *, forwards: bool) -> Alternatives | None:
        """Steps to another suggestion, which `latest` then holds. None if there is none, or the user has moved on."""
        place = self.admitted(document, point)
        if place is None:
            return None
        cursor, known = place.cursor, self._alternatives
        if known is None or known.cursor != cursor:
            draft = self._desk.draft(place, None) if place.settings.completion.drafts else None
            shown = self._shown[1] if self._shown and self._shown[0] == cursor else None
            known = self._alternatives = Alternatives(cursor, shown, better_of(draft, Answer(Explanation(""))))

        async def ask(temperature: float) -> Answer | None:
            answer = await self._answer(asker := Asker(document, cursor, invoked=True, temperature=temperature))
            return answer if self._asker is asker else None

        if not (await known.step(forwards, ask) and known.answers):
            return None
        self._halt("Another suggestion was picked.")
        self.latest = replace(known.answers[known.index], place=place)
        self._shown = cursor, self.latest
        self._choices.pick(*self._shown)
        return known

    def admitted(self, document: Document, point: Point) -> Place | None:
        """None if nothing may be suggested there; `latest` and the status then say why."""
        try:
            return self._admit(document, cursor_at(self._workspace, document, point))
        except PacenoteError as error:
            if self._asker is None or self._asker.document is document:
                self._halt(str(error))
                self.latest = Answer(Explanation(str(error)))
            return None

    def folders_changed(self) -> None:
        for folder in self._workspace.folders:
            root = find_project(folder) or folder
            if settings := self._gate.settings_if_sound(root):
                self._project(root, settings)
        self.indexer.report()

    def opened(self, document: Document, *, focused: bool = True) -> None:
        if focused:
            self.focused(document)
        if document.path:
            self.indexer.changed(document.path)

    def focused(self, document: Document) -> None:
        """Reports on the file and the settings before the first keystroke."""
        earlier, place = self.place, self.admitted(document, Point(0, 0))
        if earlier and place and place.settings != earlier.settings:
            self._release_asker("The settings changed before the answer came.")

    def refresh(self) -> None:
        """After a change of settings."""
        self._gate.report_pause()
        if self._current:
            self.focused(self._current)

    def pause(self, seconds: float) -> None:
        """0 resumes, and infinity lasts until then."""
        self._gate.paused_until = time.time() + seconds
        if self._waking:
            self._waking.cancel()
        if 0 < seconds < math.inf:
            self._waking = asyncio.get_running_loop().call_later(seconds + 0.1, self.refresh)
        self.refresh()

    def edited(self, document: Document) -> None:
        self.indexer.edited(document)
        if self._asker is None or self._asker.document is document:
            self._overtake()

    def closed(self, document: Document) -> None:
        self.edited(document)
        self.indexer.visit(None)
        self._current = None if self._current is document else self._current

    def cursor_moved(self, document: Document, point: Point) -> None:
        if not (self._asker and self._asker.cursor == cursor_at(self._workspace, document, point)):
            self._overtake()
            self._resting = asyncio.get_running_loop().call_later(REST_SECONDS, self._rest, document, point)

    def dismiss(self, *, turned_down: bool = False) -> None:
        """Stops the model. A suggestion that is `turned_down` also stays away."""
        if turned_down and self._shown and self._shown[1].suggestion.text:
            self._choices.dismiss(self._shown[0], self._shown[1].suggestion.text)
        self._halt("The suggestion was dismissed.")
        self._shown = self._alternatives = None

    async def close(self) -> None:
        self.dismiss()
        self._current = None
        await asyncio.gather(self.indexer.close(), self._model.close())

    async def _answer(self, asker: Asker) -> Answer:
        self._release_asker("A newer request took its place.")
        self._asker = asker
        try:
            asker.place = self._admit(asker.document, asker.cursor)
            self._begin(asker, asker.place)
        except PacenoteError as error:
            self._model.stop()
            self._deliver(Answer(Explanation(str(error)), error=None if isinstance(error, RefusalError) else error))
        try:
            return await asker.reply
        except asyncio.CancelledError:
            if self._asker is asker:
                self._overtake()
            raise

    def _admit(self, document: Document, cursor: Cursor) -> Place:
        self._current = document
        settings = self._gate.admit(cursor, document)
        if self.place is None or settings != self.place.settings:
            self._shown = self._alternatives = None
            self._choices.forget()
            self._model.use(settings)
        self.indexer.visit(document.path)
        self.place = Place(self._workspace, document, cursor, settings, self._project(cursor.root, settings))
        return self.place

    def _project(self, root: Path | None, settings: Settings) -> Project | None:
        is_needed = settings.completion.drafts or settings.model_named(settings.completion.model)
        return self.indexer.project(root, settings.privacy) if is_needed else None

    def _schedule(self, engine: Engine) -> Scheduler:
        engine.on_starting, engine.meter.on_spent = self._stand_in, self.on_spent
        return Scheduler(engine, Planner(engine, self.indexer, self._gate), self._deliver)

    def _begin(self, asker: Asker, place: Place) -> None:
        if asker.invoked:
            self._choices.forget()
        elif picked := self._choices.rest_of_pick(place.cursor):
            self._model.stop()
            return self._deliver(picked)
        elif reason := why_silent(place):
            raise RefusalError(reason)
        standing, answer = self._standing_draft(place.cursor), Answer(Explanation(NO_MODEL))
        if self._model.scheduler:
            answer = self._model.scheduler.request(place, invoked=asker.invoked, temperature=asker.temperature)
        if place.settings.completion.drafts and (standing or not answer.suggestion.text):
            asker.draft = self._desk.draft(place, standing)
        return self._deliver(answer)

    def _standing_draft(self, cursor: Cursor) -> Draft | None:
        """The rest of the draft on screen, if the user is typing along it."""
        if self._shown is None or self._shown[1].source != "draft":
            return None
        origin, shown = self._shown
        rest = shown.suggestion.followed(origin, cursor)
        return Draft(rest.text, shown.explanation.confidence or 0) if rest and rest.text and not rest.replaces else None

    def _rest(self, document: Document, point: Point) -> None:
        if (place := self.admitted(document, point)) and self._model.scheduler:
            self._model.scheduler.rest(place)

    def _deliver(self, answer: Answer) -> None:
        asker = self._asker
        if asker is None:
            return
        if asker.draft and self._choices.is_dismissed(asker.cursor, asker.draft.text):
            asker.draft, answer = None, answer if answer.suggestion.text else _withheld(answer)
        if self._choices.is_dismissed(asker.cursor, answer.suggestion.text):
            answer = _withheld(answer)
        is_asked_for = asker.invoked and answer.suggestion.text
        answer = answer if is_asked_for else better_of(asker.draft, answer)
        if answer.source == "model":
            asker.draft = None  # it does not come back
        milliseconds = 1000 * (time.monotonic() - asker.started)
        self.latest = answer = replace(answer, milliseconds=milliseconds, place=asker.place)
        if asker.on_change or (answer.suggestion.final and not asker.reply.done()):
            self._show(asker, answer)
        elif self._model.scheduler and self._model.scheduler.engine.is_starting:
            self._stand_in()

    def _show(self, asker: Asker, answer: Answer) -> None:
        self._shown = asker.cursor, answer
        if asker.invoked and asker.place and why_silent(asker.place):  # where no automatic answer would carry it on
            self._choices.pick(asker.cursor, answer)
        if not asker.reply.done():
            asker.reply.set_result(answer)
        elif asker.on_change:
            asker.on_change(answer)

    def _stand_in(self) -> None:
        """A client that takes one answer gets the draft, rather than waiting for a download."""
        asker = self._asker
        if asker and asker.draft and not asker.invoked and not asker.reply.done():
            self._deliver(Answer(Explanation("The model is still on its way.")))

    def _overtake(self) -> None:
        self._release_asker("The text changed, or the cursor moved, before the answer came.")
        if self._model.scheduler:
            self._model.scheduler.edited()

    def _halt(self, reason: str) -> None:
        self._release_asker(reason)
        self._model.stop()

    def _release_asker(self, reason: str) -> None:
        if self._resting:
            self._resting.cancel()
        asker, self._asker = self._asker, None
        if asker and not asker.reply.done():
            self.latest = Answer(Explanation(reason))
            asker.reply.set_result(self.latest)


def _withheld(answer: Answer) -> Answer:
    told = replace(answer.explanation, reason=DISMISSED)
    return Answer(told, replace(answer.suggestion, text="", replaces=0), error=answer.error)
