"""One chat in an editor, from the first message to the agent's report. It does one thing at a time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from pacenote import inert
from pacenote.agent.events import Question
from pacenote.agent.report import report
from pacenote.agent.run import AgentRun, check_workspace
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.undo import redo, undo
from pacenote.chat.brief import gaps
from pacenote.chat.conversation import Conversation
from pacenote.chat.proposal import Proposal
from pacenote.chat.slash import UserMessage
from pacenote.config.schema import Purpose, Settings
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.project import EMPTY
from pacenote.errors import ActionError, PacenoteError
from pacenote.lsp.chat.review import ProposalView
from pacenote.lsp.chat.steps import Steps
from pacenote.lsp.chat.transcript import Action, Transcript, TranscriptEntry
from pacenote.lsp.server import Server
from pacenote.models.chat_choice import ChatModels
from pacenote.models.chat_model import ChatModel
from pacenote.pipeline import slash
from pacenote.pipeline.step import Step

INDEXING_SECONDS = 2
logger = logging.getLogger(__name__)


class Thread:
    def __init__(
        self, ls: Server, models: ChatModels, root: Path, conversation: Conversation, board: Transcript
    ) -> None:
        self.conversation = conversation
        self.board = board
        self.task: asyncio.Task[None] | None = None
        self._ls = ls
        self._models = models
        self._root = root
        self._review: ProposalView | None = None
        self._offer: TranscriptEntry | None = None  # a brief or a report, whose actions end when the chat moves on
        self._run: Trajectory | None = None  # once there is one, a plain message goes to the agent

    def say(self, message: str) -> None:
        """Raises ActionError, and draws nothing, if the message cannot be taken: the client then still has it."""
        request = self.conversation.parse(message) if not self._run or message.lstrip().startswith("/") else None
        if request and (request.command.name or not self._run):
            self.start("Thinking", partial(self._answer, request))
        else:
            self.start("Working", partial(self._work, message))
        self.board.add(inert.markdown(message), author="You")

    def start(self, status: str, work: Callable[[], Awaitable[None]]) -> None:
        if self.task:
            raise ActionError("This chat is busy. Wait, or stop it.")
        self.board.tell(status)
        self.task = asyncio.create_task(self._guarded(work))
        self.task.add_done_callback(self._finished)

    def stop(self) -> None:
        if self.task and not self.task.cancelling():  # a second stop would cut the clearing up short
            self.task.cancel()

    async def _guarded(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except PacenoteError as error:
            self.board.note(str(error))
        except Exception:
            logger.exception("A chat failed")
            self.board.note("Pacenote itself failed. The log has the cause.")

    def _finished(self, _: object) -> None:
        self.task = None
        self.board.tell("")

    async def _answer(self, request: UserMessage) -> None:
        self._close_offer()
        if request.command.yields == "agent":
            return self._offer_brief(self.conversation.brief(request))
        self._run, settings = None, self._settings()
        if request.command.yields == "step":
            return await self._step(request, settings)
        model, corpus = await self._model(settings, "chat"), await self._corpus(settings)
        entry = self.board.add("")
        try:
            turn = await self.conversation.say(
                request, model, settings, corpus, lambda text: self.board.set(entry, partial(inert.markdown, text))
            )
        except asyncio.CancelledError:
            self.board.set(entry, f"{entry.text}\n\n*Stopped.*".strip())
            raise
        self.board.set(entry, f"{inert.markdown(turn.words)}\n\n*{turn.spent}*".strip())
        for notice in turn.notices:
            self.board.note(notice)
        self._propose(turn.proposal)
        return None if turn.hand_off is None else self._offer_brief(self.conversation.hand_off(turn.hand_off))

    async def _step(self, request: UserMessage, settings: Settings) -> None:
        if self._ls.restricted:  # git runs a repository's filters to compare its files, and tests are its code
            raise ActionError(f"{request.command} works only in a workspace that the editor trusts.")
        step = Step(
            settings, partial(self._model, settings, "pipeline"), lambda text: self.board.tell(inert.plain(text))
        )
        reply = await slash.carry_out(request, self.conversation, step)
        self.board.add(f"{reply.markdown}\n\n*{step.budget.spent}*")
        for notice in step.notices:
            self.board.note(notice)
        if reply.review:
            self._ls.findings.show(self.conversation.files.root, reply.review)
        self._propose(reply.proposal)

    def _propose(self, proposal: Proposal | None) -> None:
        if proposal:
            if self._review:
                self._review.withdraw()
            self._review = ProposalView(self.board, proposal, self.start)

    def _offer_brief(self, brief: str) -> None:
        def begin(edited: str) -> None:
            self.start("Working", partial(self._begin, entry, edited if edited.strip() else brief))

        brief = inert.plain(brief)
        lacks = "\n".join(f"- {gap}" for gap in gaps(brief))
        if not self._ls.draws_chat:
            self.board.add(f"To go on, give this brief to `pacenote agent`.\n\n{inert.code(brief)}\n\n{lacks}")
            return
        self.board.add(f"Edit this brief, then start the agent.\n\n{lacks}".strip())
        actions = Action("start", "Start the agent", begin), Action("discard", "Discard", lambda _: self._close_offer())
        entry = self._offer = self.board.add(inert.code(brief), *actions, author="Brief")
        entry.draft = brief

    def _close_offer(self) -> None:
        if self._offer:
            self._offer.draft = None
            self.board.set(self._offer)

    async def _begin(self, entry: TranscriptEntry, brief: str) -> None:
        entry.draft = brief  # kept as edited, should the run not start
        self.board.set(entry, inert.code(brief), *entry.actions)
        self._run = None
        await self._work(brief)

    async def _work(self, task: str) -> None:
        files, settings, steps = self.conversation.files, self._settings(), Steps(self.board)
        if self._ls.restricted:
            raise ActionError("The agent works only in a workspace that the editor trusts.")
        check_workspace(files.root)
        model = await self._model(settings, "agent")
        run = AgentRun(self._run or Trajectory.begin(files.root), files, settings, model, steps)
        run.check(task)
        self._close_offer()
        try:
            await run.work(task)
        finally:
            steps.finish()
            if run.has_started:
                self._run = run.trajectory
                await self._report(run.trajectory)

    async def _report(self, trajectory: Trajectory) -> None:
        async def take_back() -> None:
            undone = await undo(trajectory, self.conversation.files, Steps(self.board).choose)
            offer(str(undone), *[redoing] * bool(undone.restored or undone.removed))

        async def put_back() -> None:
            offer(str(await redo(trajectory, self.conversation.files)), undoing)

        def offer(text: str, *actions: Action) -> None:
            self._close_offer()
            self._offer = self.board.add(inert.code(text), *actions)

        result = await asyncio.to_thread(report, trajectory)
        undoing = Action("undo", "Undo its changes", lambda _: self.start("Undoing", take_back))
        redoing = Action("redo", "Redo its changes", lambda _: self.start("Redoing", put_back))
        resuming = Action("resume", "Resume", lambda _: self.start("Working", partial(self._work, "")))
        actions = [undoing] * bool(result.files) + [resuming] * (result.outcome != "done")
        self._offer = self.board.add(result.markdown(), *actions)

    def _settings(self) -> Settings:
        assert self._ls.core
        return self._ls.core.configuration.load(self._root).settings

    async def _model(self, settings: Settings, purpose: Purpose) -> ChatModel:
        async def confirm(offer: str) -> bool:
            return await Steps(self.board).ask(Question(offer), "Download it", "Not now") == "yes"

        def progress(kind: str, message: str) -> None:
            if self.task:
                self.board.tell(status if kind == "ready" else message.rstrip("."))

        status = self.board.status
        return await self._models.ready(settings, confirm, progress, purpose)

    async def _corpus(self, settings: Settings) -> Corpus:
        assert self._ls.core
        selection, indexer = self.conversation.selection, self._ls.core.session.services.indexer
        project = settings.completion.related_files and indexer.project(self._root, settings.privacy)
        await indexer.settle(INDEXING_SECONDS)
        return project.corpus(selection.language.family) if project and selection else EMPTY
