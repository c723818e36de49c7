"""Answers the editor's requests from the model and from drafts. Only the newest request is ever answered."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pacenote.completion.answer import Answer
from pacenote.completion.cursor import Cursor, cursor_at
from pacenote.completion.drafts.desk import Desk, better_of
from pacenote.completion.drafts.drafter import Draft
from pacenote.completion.engine import Engine
from pacenote.completion.explanation import Explanation
from pacenote.completion.gate import Gate, RefusalError
from pacenote.completion.place import Place
from pacenote.completion.planner import Planner
from pacenote.completion.scheduler import Scheduler
from pacenote.config.layers import Configuration
from pacenote.config.schema import Settings
from pacenote.context.index.indexer import Indexer, Project
from pacenote.errors import PacenoteError
from pacenote.models import providers
from pacenote.status import StatusBoard
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace, find_project

REST_SECONDS = 0.25
NO_MODEL = 'completion.model is "none".'


@dataclass
class Asker:
    document: Document
    cursor: Cursor
    invoked: bool
    reply: asyncio.Future[Answer]
    on_change: Callable[[Answer], None] | None
    draft: Draft | None = None


class Session:
    def __init__(
        self,
        workspace: Workspace,
        configuration: Configuration,
        board: StatusBoard,
        connect: providers.Connect = providers.connect,
    ) -> None:
        self.explanation = Explanation("Nothing has been asked yet.")
        self.indexer = Indexer(workspace, board)
        self._workspace = workspace
        self._board = board
        self._connect = connect
        self._gate = Gate(configuration, board)
        self._desk = Desk()
        self._settings: Settings | None = None
        self._scheduler: Scheduler | None = None
        self._asker: Asker | None = None
        self._shown: tuple[Cursor, Answer] | None = None
        self._resting: asyncio.TimerHandle | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def suggest(
        self, document: Document, point: Point, *, invoked: bool, on_change: Callable[[Answer], None] | None = None
    ) -> Answer:
        """With `on_change`, the best answer so far at once and better ones through it; otherwise the whole answer."""
        self._release_asker("A newer request took its place.")
        cursor = cursor_at(self._workspace, document, point)
        asker = self._asker = Asker(document, cursor, invoked, asyncio.get_running_loop().create_future(), on_change)
        try:
            self._begin(asker, self._admit(document, cursor))
        except PacenoteError as error:
            self._stop_model()
            self._deliver(Answer(Explanation(str(error)), error=None if isinstance(error, RefusalError) else error))
        try:
            return await asker.reply
        except asyncio.CancelledError:
            if self._asker is asker:
                self._overtake()
            raise

    def folders_changed(self) -> None:
        for folder in self._workspace.folders:
            root = find_project(folder) or folder
            if settings := self._gate.settings_if_sound(root):
                self._project(root, settings)
        self.indexer.report()

    def opened(self, document: Document) -> None:
        """Reports on the file and the settings before the first keystroke."""
        settings = self._settings
        try:
            self._admit(document, cursor_at(self._workspace, document, Point(0, 0)))
        except PacenoteError as error:
            self.explanation = Explanation(str(error))
        if self._settings != settings:
            self._release_asker("The settings changed before the answer came.")
        if document.path:
            self.indexer.changed(document.path)

    def edited(self, document: Document) -> None:
        self.indexer.edited(document)
        if self._asker is None or self._asker.document is document:
            self._overtake()

    def closed(self, document: Document) -> None:
        self.edited(document)
        self.indexer.visit(None)

    def cursor_moved(self, document: Document, point: Point) -> None:
        if not (self._asker and self._asker.cursor == cursor_at(self._workspace, document, point)):
            self._overtake()
            self._resting = asyncio.get_running_loop().call_later(REST_SECONDS, self._rest, document, point)

    def accepted(self) -> None:
        self.explanation = replace(self.explanation, reason="The last suggestion was accepted.")

    def dismiss(self) -> None:
        self._release_asker("The suggestion was dismissed.")
        self._shown = None
        self._stop_model()

    async def close(self) -> None:
        self.dismiss()
        self._retire_engine()
        await asyncio.gather(self.indexer.close(), *self._closing)

    def _admit(self, document: Document, cursor: Cursor) -> Place:
        settings = self._gate.admit(cursor)
        self._use(settings)
        self.indexer.visit(document.path)
        return Place(self._workspace, document, cursor, settings, self._project(cursor.root, settings))

    def _project(self, root: Path | None, settings: Settings) -> Project | None:
        is_needed = settings.completion.drafts or settings.model_named(settings.completion.model)
        return self.indexer.project(root, settings.privacy) if is_needed else None

    def _begin(self, asker: Asker, place: Place) -> None:
        scheduler, standing = self._scheduler, self._standing_draft(place.cursor)
        answer = scheduler.request(place, invoked=asker.invoked) if scheduler else Answer(Explanation(NO_MODEL))
        if place.settings.completion.drafts and (standing or not answer.suggestion.text):
            asker.draft = self._desk.draft(place, standing)
        self._deliver(answer)

    def _standing_draft(self, cursor: Cursor) -> Draft | None:
        """The rest of the draft on screen, if the user is typing along it."""
        if self._shown is None or self._shown[1].source != "draft":
            return None
        origin, shown = self._shown
        rest = shown.suggestion.followed(origin, cursor)
        return Draft(rest.text, shown.explanation.confidence or 0) if rest and rest.text and not rest.replaces else None

    def _rest(self, document: Document, point: Point) -> None:
        try:
            place = self._admit(document, cursor_at(self._workspace, document, point))
        except PacenoteError:
            return  # the gate has put it in the status
        if self._scheduler:
            self._scheduler.rest(place)

    def _use(self, settings: Settings) -> None:
        if settings == self._settings:
            return
        self._settings, self._shown = settings, None
        name = settings.completion.model
        wanted = settings.model_named(name)
        if self._scheduler:
            self._scheduler.forget()
        if wanted != (self._scheduler and self._scheduler.engine.settings):
            self._retire_engine()
            self._board.report("answer", "ready")
            if wanted:
                engine = Engine(name, wanted, self._board, self._connect)
                engine.on_starting = self._stand_in
                self._scheduler = Scheduler(engine, Planner(engine, self.indexer, self._gate.may_send), self._deliver)
        self._board.name_model(name)
        if self._scheduler is None:
            self._board.report("engine", "ready" if settings.completion.drafts else "off", NO_MODEL)

    def _retire_engine(self) -> None:
        if self._scheduler:
            closing = asyncio.create_task(self._scheduler.engine.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self._scheduler = None
        self._board.report("engine", "ready")

    def _deliver(self, answer: Answer) -> None:
        asker = self._asker
        if asker is None:
            return
        is_asked_for = asker.invoked and answer.suggestion.text
        answer = answer if is_asked_for else better_of(asker.draft, answer)
        if answer.source == "model":
            asker.draft = None  # it does not come back
        self.explanation = answer.explanation
        if asker.on_change or (answer.suggestion.final and not asker.reply.done()):
            self._shown = asker.cursor, answer
            if not asker.reply.done():
                asker.reply.set_result(answer)
            elif asker.on_change:
                asker.on_change(answer)
        elif self._scheduler and self._scheduler.engine.is_starting:
            self._stand_in()

    def _stand_in(self) -> None:
        """A client that takes one answer gets the draft, rather than waiting for a download."""
        asker = self._asker
        if asker and asker.draft and not asker.invoked and not asker.reply.done():
            self._deliver(Answer(Explanation("The model is still on its way.")))

    def _overtake(self) -> None:
        self._release_asker("The text changed, or the cursor moved, before the answer came.")
        if self._scheduler:
            self._scheduler.edited()

    def _release_asker(self, reason: str) -> None:
        if self._resting:
            self._resting.cancel()
        asker, self._asker = self._asker, None
        if asker and not asker.reply.done():
            self.explanation = Explanation(reason)
            asker.reply.set_result(Answer(self.explanation))

    def _stop_model(self) -> None:
        if self._scheduler:
            self._scheduler.stop()
