"""The flow of one chat, from the first message to the agent's report. Every front end drives this."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from pacenote.agent.report import RunReport, is_planning
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.undo import Choose, Undoing, redo, undo
from pacenote.chat.agent_session import AgentSession
from pacenote.chat.conversation import Conversation, Turn
from pacenote.chat.frontend import Frontend, StepResult
from pacenote.chat.proposal import Proposal
from pacenote.chat.slash import FOLLOW_UP, UserMessage
from pacenote.config.schema import Purpose, Settings
from pacenote.context.index.corpus import EMPTY
from pacenote.context.index.project import Project
from pacenote.errors import ActionError
from pacenote.models.chat_model import ChatModel

RunStep = Callable[
    [UserMessage, Conversation, Settings, Callable[[], Awaitable[ChatModel]], Callable[[str], None]],
    Awaitable[StepResult],
]


@dataclass
class ChatController:
    """It does one thing at a time: let a call end, or cancel it, before making the next."""

    conversation: Conversation
    frontend: Frontend
    settings: Callable[[], Settings]  # called for each message, since they may change
    model: Callable[[Settings, Purpose], Awaitable[ChatModel]]
    index: Callable[[Settings], Awaitable[Project | None]]
    run_step: RunStep  # passed in, since the pipeline is a layer above
    restricted: bool = False  # the editor does not trust the workspace
    run: str = field(default="", init=False)  # the name of the agent's run, from its start
    _proposal: Proposal | None = field(default=None, init=False)
    _agent: AgentSession | None = field(default=None, init=False)  # which a plain message continues

    def parse(self, text: str) -> UserMessage:
        """Raises ActionError if the message cannot be taken, before anything is drawn."""
        if not self._agent:
            return self.conversation.parse(text)
        message = self.conversation.parse(text) if text.lstrip().startswith("/") else None
        return message if message and message.command.name else UserMessage(FOLLOW_UP, text)

    async def answer(self, message: UserMessage) -> None:
        if message.command is FOLLOW_UP:
            return await self.resume(message.words)
        self.frontend.withdraw_offer()
        if message.command.kind == "agent":
            return self.frontend.offer_brief(self.conversation.brief(message))
        if message.command.kind == "plan":
            return await self.resume(message.words if self._agent else self.conversation.brief(message), plans=True)
        self._agent, self.run = None, ""
        return await (self._step if message.command.kind == "step" else self._turn)(message, self.settings())

    def restore(self, proposal: Proposal | None, trajectory: Trajectory | None) -> None:
        """Takes up a reopened chat's last edit, and its agent's run."""
        self._proposal, self._agent = proposal, self._session(trajectory) if trajectory else None
        self.run = trajectory.started.run if trajectory else ""

    async def start_agent(self, brief: str) -> None:
        self._agent, self.run = None, ""
        await self.resume(brief)

    async def resume(self, task: str = "", *, plans: bool = False) -> None:
        """Continues the agent's run, or starts one if there is none."""

        def on_start() -> None:  # a brief that is refused stays on offer
            self.frontend.withdraw_offer()
            self.run = session.trajectory.started.run

        self._require_trust("The agent")
        session = self._agent or self._session(Trajectory.begin(self.conversation.files.root))
        session.plans |= plans
        await session.work(task, on_start)

    async def undo(self, choose: Choose) -> Undoing:
        assert self._agent
        return await undo(self._agent.trajectory, self.conversation.files, choose)

    async def redo(self) -> Undoing:
        assert self._agent
        return await redo(self._agent.trajectory, self.conversation.files)

    def _session(self, trajectory: Trajectory) -> AgentSession:
        def show_report(report: RunReport) -> None:
            self._agent = session
            self.frontend.show_report(report)

        async def model(settings: Settings) -> ChatModel:
            return await self.model(settings, "agent")

        files, watcher, plans = self.conversation.files, self.frontend.watcher, is_planning(trajectory.records)
        session = AgentSession(trajectory, files, watcher, self.settings, model, self.index, show_report, plans=plans)
        return session

    async def _turn(self, message: UserMessage, settings: Settings) -> None:
        try:
            turn = await self._ask(message, settings)
        except asyncio.CancelledError:
            self.conversation.keep_stopped(message)
            raise
        if turn is None:
            self.conversation.keep_stopped(message)
            return
        await self._propose(turn.proposal)
        if turn.hand_off is not None:
            self.frontend.offer_brief(self.conversation.hand_off(turn.hand_off))

    async def _ask(self, message: UserMessage, settings: Settings) -> Turn | None:
        await self.conversation.files.load_protected()
        model, selection, corpus = await self.model(settings, "chat"), self.conversation.selection, EMPTY
        if selection and settings.completion.related_files and (project := await self.index(settings)):
            corpus = project.corpus(selection.language.family)
        return await self.frontend.stream(partial(self.conversation.say, message, model, settings, corpus))

    async def _step(self, message: UserMessage, settings: Settings) -> None:
        self._require_trust(str(message.command))  # git runs a repository's filters, and tests are its code
        await self.conversation.files.load_protected()
        connect = partial(self.model, settings, "pipeline")
        result = await self.run_step(message, self.conversation, settings, connect, self.frontend.show_progress)
        self.frontend.show_step(result)
        await self._propose(result.proposal)

    async def _propose(self, proposal: Proposal | None) -> None:
        """A new proposal rejects whatever is still open of the last."""
        if proposal:
            if self._proposal:
                self._proposal.reject(self._proposal.open)
            self._proposal = proposal
            await self.frontend.offer_proposal(proposal)

    def _require_trust(self, what: str) -> None:
        if self.restricted:
            raise ActionError(f"{what} works only in a workspace that the editor trusts.")
