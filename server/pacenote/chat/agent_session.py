"""A conversation with the agent: one run, message after message. The terminal, the editors and ACP all drive this."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from pacenote.agent import retention
from pacenote.agent.events import Noticed, Question, Waiting, Watcher
from pacenote.agent.lookup import page
from pacenote.agent.report import RunReport, is_planning, report, spent_in
from pacenote.agent.run import AgentRun, RunMemory, check_workspace
from pacenote.agent.stopping import to_the_end
from pacenote.agent.summary import summarise
from pacenote.agent.trajectory import Trajectory
from pacenote.chat.surroundings import mentions
from pacenote.config.schema import Settings
from pacenote.context.index.project import Project
from pacenote.errors import ActionError
from pacenote.models.chat_model import ChatModel
from pacenote.templates import Templates
from pacenote.workspace.files import Files

MOST_ATTACHED = 20  # files
PLAN_QUESTION = Question("Carry out this plan?")


@dataclass
class AgentSession:
    """It does one thing at a time: let a call end, or cancel it, before making the next."""

    trajectory: Trajectory
    files: Files
    watcher: Watcher
    settings: Callable[[], Settings]  # called for each message, since they may change
    model: Callable[[Settings], Awaitable[ChatModel]]
    index: Callable[[Settings], Awaitable[Project | None]]
    show_report: Callable[[RunReport], None]
    by_message: bool = False  # a report covers one message, and the budget in dollars all of them
    plans: bool = False  # until a plan is approved
    model_name: str = ""  # in place of the settings' own
    _memory: RunMemory = field(default_factory=RunMemory)

    async def work(self, task: str, on_start: Callable[[], None] = lambda: None) -> RunReport:
        """An empty `task` goes on with the last. A plan is put to the user, and then revised or carried out."""
        result = await self._run(task, on_start)
        while result.outcome == "done" and self.plans:
            is_approved, said = await self.watcher.ask(PLAN_QUESTION) == "yes", self.watcher.take_messages()
            if not (is_approved or said):
                break
            self.plans, approval = not is_approved, Templates().render("agent/carry_out").strip()
            result = await self._run("\n\n".join([approval] * is_approved + said), on_start)
        return result

    async def compact(self) -> bool:
        """Has all turns so far summarised. False if there are none."""
        if not self._memory.history.unsummarised(self.trajectory.records):
            return False
        model, history = await self.ready_model(), self._memory.history
        with self.trajectory.held():
            self.watcher.show(Waiting("Summarising"))
            records = self.trajectory.records
            self.trajectory.add(summary := await summarise(model, history, records, history.unsummarised(records)))
        self._memory.usd += (summary.spent.usd or 0) * self.by_message
        return True

    async def ready_model(self) -> ChatModel:
        return await self.model(self._settings())

    async def _run(self, task: str, on_start: Callable[[], None]) -> RunReport:
        """A run that has started gets its report shown, even if it fails or is cancelled."""

        async def reported() -> RunReport:
            self._memory.usd += (spent_in(self.trajectory.records[known:]).usd or 0) * self.by_message
            self.show_report(result := await asyncio.to_thread(report, self.trajectory, last_message=self.by_message))
            if notice := await asyncio.to_thread(retention.prune, self.files.root, settings.agent.keep_days):
                self.watcher.show(Noticed(notice))
            return result

        check_workspace(self.files.root)
        settings, known = self._settings(), len(self.trajectory.records)
        model, index = await self.model(settings), partial(self.index, settings)
        run = AgentRun(self.trajectory, self.files, settings, model, self.watcher, index=index, memory=self._memory)
        run.attach = self._attached
        run.check(task)
        on_start()
        self.plans |= not task.strip() and is_planning(self.trajectory.records)
        try:
            await run.work(task, plans=self.plans)
        finally:
            if run.has_started:
                result = await to_the_end(reported())
        return result

    def _settings(self) -> Settings:
        settings = self.settings()
        agent = settings.agent.model_copy(update={"model": self.model_name or settings.agent.model})
        return settings.model_copy(update={"agent": agent})

    async def _attached(self, task: str, characters: int) -> str:
        """The files that `task` mentions. A word that names none, such as `@property`, is passed over."""
        texts = {}
        for name in list(dict.fromkeys(mentions(task)))[:MOST_ATTACHED]:
            try:
                texts[name] = (await self.files.text_of(name)).removesuffix("\n").split("\n")
            except ActionError as error:
                if os.path.lexists(self.files.root / name) and not (self.files.root / name).is_dir():
                    self.watcher.show(Noticed(f"@{name} was not sent. {error}"))
        share = characters // max(len(texts), 1)
        return "\n\n".join(f"{name}:\n{page(lines, name, 1, 0, share)[:share]}" for name, lines in texts.items())
