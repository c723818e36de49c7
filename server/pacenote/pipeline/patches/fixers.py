"""Who edits the copy: Pacenote's own agent, or an external one. Neither has a say in whether its work is accepted."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pacenote.agent import external
from pacenote.agent.events import Answered, Watcher
from pacenote.agent.instructions import Instructions
from pacenote.agent.report import ending, spent_in
from pacenote.agent.run import FILE_TOOLS, AgentRun
from pacenote.agent.trajectory import Trajectory
from pacenote.errors import ActionError, ModelError, OutOfBudgetError
from pacenote.models.chat_model import Spent
from pacenote.models.tokens import count_tokens
from pacenote.pipeline import guidance
from pacenote.pipeline.patches.rules import PatchRules
from pacenote.pipeline.patches.snapshot import ProjectSnapshot
from pacenote.pipeline.patches.workcopy import Workcopy
from pacenote.pipeline.step import Step
from pacenote.workspace import git
from pacenote.workspace.files import Files

LONGEST_SUMMARY = 2000


class SourceFiles(Files):
    def __init__(self, copy: Workcopy, snapshot: ProjectSnapshot, rules: PatchRules) -> None:
        super().__init__(copy.root, lambda _: snapshot.settings.privacy)
        self._snapshot = snapshot
        self._rules = rules

    def resolve_for_edit(self, name: str) -> Path:
        return self.resolve(name, writing=True)

    def resolve(self, name: str, *, writing: bool = False) -> Path:
        path = super().resolve(name, writing=writing)
        if not writing:
            return path
        own = self.name_of(path)
        if reason := self._rules.why_not_source(own):
            raise ActionError(reason)
        if own not in self._snapshot.names and (self._snapshot.root / own).exists():
            raise ActionError(f"{name} is ignored by git, so no patch could carry a change to it.")
        return path


@dataclass(frozen=True)
class OwnAgent:
    step: Step
    files: SourceFiles
    trajectory: Trajectory
    watcher: Watcher

    async def work(self, task: str) -> str:
        """Works on the task, and gives its own account of what it did."""
        step, budget, model = self.step, self.step.budget, await self.step.model()
        budget.admit(model, count_tokens(task))
        left = {"max_tokens": budget.tokens_left, "max_usd": budget.usd_left}
        limits = {"allow_edits": True, "max_minutes": step.settings.pipeline.max_minutes, **left}
        settings = step.settings.model_copy(update={"agent": step.settings.agent.model_copy(update=limits), "mcp": {}})
        pages = Instructions(guidance.fitting(step.pages, model.window), [])
        run = AgentRun(self.trajectory, self.files, settings, model, self.watcher, pages=pages, tools=FILE_TOOLS)
        known = len(self.trajectory.records)
        try:
            await run.work(task)
        finally:
            budget.spent += spent_in(self.trajectory.records[known:])
        answers = [record for record in self.trajectory.records[known:] if isinstance(record, Answered)]
        ended = ending(self.trajectory.records)
        if ended.outcome == "budget":
            budget.admit(model, 0)  # which names the pipeline's setting, if it is that one
            raise OutOfBudgetError(ended.reason)
        if ended.outcome == "error":
            raise ModelError(ended.reason)
        return answers[-1].text if ended.outcome == "done" else ""


@dataclass(frozen=True)
class ExternalAgent:
    step: Step
    copy: Workcopy
    trajectory: Trajectory
    command: str

    async def work(self, task: str) -> str:
        self.step.budget.spent += Spent(usd=None)
        if not (self.copy.root / ".git").exists():  # such agents expect one; it plays no part in the check
            await asyncio.to_thread(git.commit_afresh, self.copy.root)
        seconds = 60 * self.step.settings.pipeline.max_minutes
        output = await external.work(self.copy, self.trajectory, self.command, task, seconds)
        if not output.ok:
            self.step.notice(f"The external agent ended with {output.result}: {output.text.strip()[-300:]}")
        return output.text.strip()[-LONGEST_SUMMARY:]
