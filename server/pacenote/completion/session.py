"""Answers the editor's requests, with at most one generation in flight."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from pacenote.completion.anchor import Anchor, drop_anchor
from pacenote.completion.cache import Cache
from pacenote.completion.cursor import Cursor, cursor_at
from pacenote.completion.engine import Engine
from pacenote.completion.explanation import Explanation
from pacenote.completion.gate import Gate, RefusalError
from pacenote.completion.generation import Generation
from pacenote.completion.prompt import build_request
from pacenote.completion.suggestion import Suggestion
from pacenote.config.layers import Configuration
from pacenote.config.schema import Settings
from pacenote.errors import ModelError, PacenoteError, PromptTooLongError
from pacenote.status import StatusBoard
from pacenote.templates import Templates
from pacenote.workspace.document import Document, Point
from pacenote.workspace.workspace import Workspace

# After an edit, the request that may adopt the generation is on its way: Neovim's own client sends it 0.2 s later.
GRACE_SECONDS = 0.3
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    explanation: Explanation
    suggestion: Suggestion = field(default_factory=Suggestion)
    source: Literal["model", "draft", "none"] = "none"
    error: PacenoteError | None = None


@dataclass(frozen=True)
class Asker:
    """The newest request. Only it is ever given an answer."""

    document: Document
    cursor: Cursor
    reply: asyncio.Future[Answer]
    on_change: Callable[[Answer], None] | None


class Session:
    def __init__(self, workspace: Workspace, configuration: Configuration, board: StatusBoard) -> None:
        self.explanation = Explanation("Nothing has been asked yet.")
        self._workspace = workspace
        self._board = board
        self._gate = Gate(configuration, board)
        self._templates = Templates()
        self._cache = Cache()
        self._settings: Settings | None = None
        self._engine: Engine | None = None
        self._anchor: Anchor | None = None
        self._generation: Generation | None = None
        self._asker: Asker | None = None
        self._grace: asyncio.TimerHandle | None = None
        self._closing: set[asyncio.Task[None]] = set()

    async def suggest(
        self, document: Document, point: Point, *, invoked: bool, on_change: Callable[[Answer], None] | None = None
    ) -> Answer:
        """With `on_change`, the best answer so far at once and better ones through it; otherwise the whole answer."""
        self._release_asker("A newer request took its place.")
        cursor = cursor_at(self._workspace, document, point)
        asker = self._asker = Asker(document, cursor, asyncio.get_running_loop().create_future(), on_change)
        try:
            self._begin(asker, invoked=invoked)
        except PacenoteError as error:
            self._stop_generation()
            self._deliver(Answer(Explanation(str(error)), error=None if isinstance(error, RefusalError) else error))
        try:
            return await asker.reply
        except asyncio.CancelledError:
            if self._asker is asker:
                self.edited(document)
            raise

    def opened(self, document: Document) -> None:
        """Reports on the file and the settings before the first keystroke."""
        try:
            self._use(self._gate.admit(cursor_at(self._workspace, document, Point(0, 0))))
        except PacenoteError as error:
            self.explanation = Explanation(str(error))

    def edited(self, document: Document) -> None:
        if self._asker and self._asker.document is document:
            self._release_asker("The text changed before the answer came.")
            self._grace = asyncio.get_running_loop().call_later(GRACE_SECONDS, self._stop_generation)

    def accepted(self) -> None:
        self.explanation = replace(self.explanation, reason="The last suggestion was accepted.")

    def dismiss(self) -> None:
        self._release_asker("The suggestion was dismissed.")
        self._stop_generation()

    async def close(self) -> None:
        self.dismiss()
        self._retire_engine()
        await asyncio.gather(*self._closing)

    def _begin(self, asker: Asker, *, invoked: bool) -> None:
        self._use(self._gate.admit(asker.cursor))
        if self._engine is None:
            raise RefusalError('completion.model is "none".')
        if invoked:
            self._generate(asker)
        elif not self._serve_known(asker):
            if self._engine.pause:
                raise RefusalError(self._engine.pause)
            self._generate(asker)
        self._publish()

    def _serve_known(self, asker: Asker) -> bool:
        """From the generation in flight or from the cache, at no cost to the model."""
        if self._generation and self._generation.at(asker.cursor):
            return True
        self._stop_generation()
        found = self._cache.find(asker.cursor)
        if found:
            suggestion, told = found
            self._deliver(_from_model(suggestion, replace(told, reason=f"From the cache. {told.reason}")))
        return bool(found)

    def _use(self, settings: Settings) -> None:
        if settings == self._settings:
            return
        self._settings, self._anchor = settings, None
        self._stop_generation()
        self._cache.clear()
        name = settings.completion.model
        wanted = settings.model_named(name)
        if wanted != (self._engine and self._engine.settings):
            self._retire_engine()
            self._engine = Engine(name, wanted, self._board) if wanted else None
            self._board.report("answer", "ready")
        self._board.name_model(name)
        if self._engine is None:
            self._board.report("engine", "off", 'completion.model is "none".')

    def _retire_engine(self) -> None:
        if self._engine:
            closing = asyncio.create_task(self._engine.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self._engine = None
        self._board.report("engine", "ready")

    def _generate(self, asker: Asker) -> None:
        assert self._engine and self._settings
        self._stop_generation()
        generation = self._generation = Generation(asker.cursor)
        held = self._anchor if self._anchor and self._anchor.holds(asker.cursor) else None
        lines = None if held else self._workspace.all_lines(asker.document)
        generation.task = asyncio.create_task(self._run(generation, self._engine, self._settings, lines))

    async def _run(self, generation: Generation, engine: Engine, settings: Settings, lines: list[str] | None) -> None:
        try:
            await self._ask(generation, engine, settings, lines)
        except Exception as error:
            if self._generation is generation:
                self._generation = None
                self._fail(error, generation, engine)
            return
        if self._settings is settings:
            engine.succeeded()
            self._cache.store(generation.cursor, generation.suggestion, generation.explanation)
        if self._generation is generation:
            self._publish()
        if self._generation is generation:  # publishing may have started the next one
            self._generation = None

    async def _ask(self, generation: Generation, engine: Engine, settings: Settings, lines: list[str] | None) -> None:
        cursor = generation.cursor
        traits = await engine.model.traits()
        self._board.name_model(traits.name)
        generation.explanation.model, generation.explanation.format = traits.name, traits.format
        while True:
            if lines is not None:
                tokens = engine.budget(settings.completion, traits)
                self._anchor = await asyncio.to_thread(
                    drop_anchor, cursor, lines, tokens, with_suffix=traits.format != "prefix"
                )
            assert self._anchor
            anchor = self._anchor
            request = build_request(anchor, cursor, traits, self._templates, settings.completion.max_tokens)
            try:
                return await generation.stream(engine.model, request, anchor.site(cursor, traits.format), self._publish)
            except PromptTooLongError:
                self._anchor = None
                if not engine.shrink_below(anchor.tokens) or lines is None:
                    raise

    def _fail(self, error: Exception, generation: Generation, engine: Engine) -> None:
        if not isinstance(error, PacenoteError):
            logger.error("A generation failed", exc_info=error)
            error = ModelError(f"Pacenote hit a fault of its own ({type(error).__name__}). Its log has the details.")
        engine.failed(error if isinstance(error, ModelError) else ModelError(str(error)))
        self._deliver(Answer(replace(generation.explanation, reason=str(error)), error=error))

    def _publish(self) -> None:
        """Pass on what the generation now has for the asker."""
        generation, asker = self._generation, self._asker
        if generation is None or asker is None:
            return
        suggestion = generation.at(asker.cursor)
        used_up = suggestion and suggestion.final and not suggestion.text.strip() and asker.cursor != generation.cursor
        if suggestion is None or used_up:
            self._generate(asker)
            suggestion = Suggestion(final=False)
        self._deliver(_from_model(suggestion, generation.explanation))

    def _deliver(self, answer: Answer) -> None:
        asker = self._asker
        if asker is None:
            return
        self.explanation = answer.explanation
        if not asker.reply.done():
            if answer.suggestion.final or asker.on_change:
                asker.reply.set_result(answer)
        elif asker.on_change:
            asker.on_change(answer)

    def _release_asker(self, reason: str) -> None:
        if self._grace:
            self._grace.cancel()
        asker, self._asker = self._asker, None
        if asker and not asker.reply.done():
            self.explanation = Explanation(reason)
            asker.reply.set_result(Answer(self.explanation))

    def _stop_generation(self) -> None:
        generation, self._generation = self._generation, None
        if generation and generation.task and not generation.suggestion.final:
            generation.task.cancel()


def _from_model(suggestion: Suggestion, explanation: Explanation) -> Answer:
    return Answer(explanation, suggestion, "model" if suggestion.text else "none")
