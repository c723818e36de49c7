"""One chat in an editor: draws it in a transcript, and runs each message or action as a task that can be stopped."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import takewhile

from pacenote import inert
from pacenote.agent.report import RunReport
from pacenote.chat.brief import gaps
from pacenote.chat.controller import ChatController
from pacenote.chat.conversation import Turn
from pacenote.chat.frontend import StepResult, WriteAnswer
from pacenote.chat.keeper import ChatKeeper
from pacenote.chat.proposal import Proposal
from pacenote.chat.slash import SLASHED, UserMessage
from pacenote.chat.stored import BRIEF, USER
from pacenote.config.schema import Purpose, Settings
from pacenote.errors import ActionError, PacenoteError
from pacenote.lsp.chat.proposal_view import ProposalView
from pacenote.lsp.chat.run_view import RunView
from pacenote.lsp.chat.storing import stored_entries
from pacenote.lsp.chat.transcript import Action, Transcript, TranscriptEntry
from pacenote.lsp.progress import Progress
from pacenote.models.chat_choice import ChatModels
from pacenote.models.chat_model import ChatModel
from pacenote.workspace.files import Problem

logger = logging.getLogger(__name__)


class EditorFrontend:
    controller: ChatController  # set by whoever opens the chat, since each needs the other
    keeper: ChatKeeper  # likewise

    def __init__(self, transcript: Transcript, models: ChatModels, download: Progress, *, edits_briefs: bool) -> None:
        self.transcript = transcript
        self.watcher = RunView(transcript, self._take_plain_messages)
        self.task: asyncio.Task[None] | None = None
        self._models = models
        self._download = download
        self._edits_briefs = edits_briefs
        self._proposal_views: list[ProposalView] = []
        self._queue: list[tuple[str, Sequence[Problem]]] = []
        self._is_closed = False
        self._offer: TranscriptEntry | None = None  # the brief or report whose actions are live

    @property
    def queued(self) -> list[str]:
        return [text for text, _ in self._queue]

    def say(self, text: str, problems: Sequence[Problem]) -> None:
        """Raises ActionError, and draws nothing, if the message cannot be taken: the client then still has it."""
        message = self.controller.parse(text)
        self.keeper.name(text)
        if self.task:
            self._queue.append((text, problems))
            self.transcript.touch()
            if not message.command.name:
                self.watcher.refuse()
        else:
            self.transcript.add(inert.markdown(text), author=USER)
            self._answer(message, problems)
        self.keep()

    def stop(self) -> None:
        def cancel(task: asyncio.Task[None]) -> None:
            if not task.cancelling():  # a second stop would cut the clearing up short
                task.cancel()

        if self.task:  # not at once: a task that has yet to begin would end without keeping its question
            asyncio.get_running_loop().call_soon(cancel, self.task)

    async def close(self) -> None:
        """Stops the work, and waits until the chat is stored."""
        self._is_closed = True
        if self.task:
            self.stop()
            await asyncio.wait([self.task])
        self.keep()
        await self.keeper.flush()

    def keep(self) -> None:
        views = self._proposal_views
        self.keeper.keep(stored_entries(self.transcript), self.queued, lambda: views[-1].stored() if views else None)

    def follow_edits(self) -> None:
        for view in self._proposal_views:
            view.follow()

    async def model(self, settings: Settings, purpose: Purpose) -> ChatModel:
        async def confirm(offer: str) -> bool:
            return await self.watcher.confirm(offer, "Download it", "Not now")

        def progress(kind: str, message: str, percent: int | None) -> None:
            if self.task:
                self.transcript.set_status(status if kind == "ready" else message.rstrip("."))
            if self.task and kind == "downloading":
                self._download.show(message, percent)
            else:
                self._download.end()

        status = self.transcript.status
        return await self._models.ready(settings, confirm, progress, purpose)

    async def stream(self, generate: WriteAnswer) -> Turn:
        entry = self.transcript.add("")
        try:
            turn = await generate(lambda text: self.transcript.set(entry, partial(inert.markdown, text)))
        except asyncio.CancelledError:
            self.transcript.set(entry, f"{entry.text}\n\n*Stopped.*".strip())
            raise
        self.transcript.set(entry, f"{inert.markdown(turn.words)}\n\n*{turn.spent}*".strip())
        self.transcript.warn(*turn.notices)
        return turn

    def show_progress(self, text: str) -> None:
        self.transcript.set_status(inert.plain(text))

    def show_step(self, result: StepResult) -> None:
        self.transcript.add(f"{result.markdown}\n\n*{result.spent}*")
        self.transcript.warn(*result.notices)

    async def offer_proposal(self, proposal: Proposal) -> None:
        for view in self._proposal_views[-1:]:
            view.redraw()
        count = len(proposal.hunks)
        self.show_proposal(proposal, [self.transcript.add("") for _ in range(count + (count > 1))])

    def show_proposal(self, proposal: Proposal, entries: list[TranscriptEntry]) -> None:
        self._proposal_views.append(ProposalView(self.transcript, proposal, self._start, entries))

    def offer_brief(self, brief: str) -> None:
        def begin(edited: str) -> None:
            edited = edited if edited.strip() else brief
            self._start("Working", partial(self.controller.start_agent, edited))
            entry.draft = edited  # kept as edited, should the run not start
            self.transcript.set(entry, inert.code(edited), *entry.actions)

        brief = inert.plain(brief)
        lacks = "\n".join(f"- {gap}" for gap in gaps(brief))
        if not self._edits_briefs:
            self.transcript.add(f"To go on, give this brief to `pacenote agent`.\n\n{inert.code(brief)}\n\n{lacks}")
            return
        self.transcript.add(f"Edit this brief, then start the agent.\n\n{lacks}".strip())
        start = Action("start", "Start the agent", begin)
        discard = Action("discard", "Discard", lambda _: self.withdraw_offer())
        entry = self._offer = self.transcript.add(inert.code(brief), start, discard, author=BRIEF)
        entry.draft = brief

    def show_report(self, report: RunReport) -> None:
        async def take_back() -> None:
            undone = await self.controller.undo(self.watcher.choose)
            replace_offer(str(undone), *[redo] * bool(undone.restored or undone.removed))

        async def put_back() -> None:
            replace_offer(str(await self.controller.redo()), undo)

        def replace_offer(text: str, *actions: Action) -> None:
            self.withdraw_offer()
            self._offer = self.transcript.add(inert.code(text), *actions)

        undo = Action("undo", "Undo its changes", lambda _: self._start("Undoing", take_back))
        redo = Action("redo", "Redo its changes", lambda _: self._start("Redoing", put_back))
        resume = Action("resume", "Resume", lambda _: self._start("Working", self.controller.resume))
        actions = [undo] * bool(report.files) + [resume] * (report.outcome != "done")
        self.watcher.finish()
        self._offer = self.transcript.add(report.markdown(), *actions)

    def withdraw_offer(self) -> None:
        if self._offer:
            self._offer.draft = None
            self.transcript.set(self._offer)

    def _take_plain_messages(self) -> list[str]:
        """A slash command waits for the agent to end, and what was said after it waits too."""
        taken = list(takewhile(lambda text: not SLASHED.fullmatch(text.strip()), self.queued))
        del self._queue[: len(taken)]
        return taken

    def _answer(self, message: UserMessage, problems: Sequence[Problem]) -> None:
        self.controller.conversation.problems, answer = problems, self.controller.answer
        self._start("Working" if message.command.kind in ("agent", "plan") else "Thinking", partial(answer, message))

    def _start(self, status: str, work: Callable[[], Awaitable[None]]) -> None:
        if self.task:
            raise ActionError("This chat is busy. Wait, or stop it.")
        self.transcript.set_status(status)
        self.task = asyncio.create_task(self._showing_errors(work))
        self.task.add_done_callback(self._finished)

    async def _showing_errors(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except PacenoteError as error:
            self.transcript.warn(error.for_user)
        except Exception:
            logger.exception("A chat failed")
            self.transcript.warn("Pacenote itself failed. The log has the cause.")

    def _finished(self, _: object) -> None:
        self.task = None
        self._download.end()
        self.watcher.finish()
        self.transcript.set_status("")
        while self._queue and not (self.task or self._is_closed):
            text, problems = self._queue.pop(0)
            self.transcript.add(inert.markdown(text), author=USER)
            try:
                self._answer(self.controller.parse(text), problems)  # anew: it may now be for the agent
            except PacenoteError as error:
                self.transcript.warn(error.for_user)
        self.keep()
