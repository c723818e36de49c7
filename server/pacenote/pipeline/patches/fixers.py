"""Who edits the copy: Pacenote's own agent, or an external one. Neither has a say in whether its work is accepted."""

import asyncio
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pacenote.agent.events import Answered, Ended, Observed, Prompted, Ran, Watcher
from pacenote.agent.history import shortened
from pacenote.agent.instructions import Instructions
from pacenote.agent.loop import title_of
from pacenote.agent.report import ending
from pacenote.agent.run import Run
from pacenote.agent.sandbox.environment import UNATTENDED
from pacenote.agent.trajectory import Trajectory
from pacenote.errors import ActionError, ModelError, OutOfBudgetError
from pacenote.models.base import ToolCall
from pacenote.models.chat_model import Spent
from pacenote.models.tokens import count_tokens
from pacenote.pipeline import guidance
from pacenote.pipeline.patches.patch import plain_git
from pacenote.pipeline.patches.rules import Rules
from pacenote.pipeline.patches.workcopy import Workcopy
from pacenote.pipeline.step import Step
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import mask

# A workflow's tokens, and the files through which one step can steer the next.
WORKFLOW_VARIABLE = re.compile(r"(?:GITHUB|GH|ACTIONS|RUNNER|GIT)_")
LONGEST_OUTPUT, LONGEST_SUMMARY = 40_000, 2000


class Fixer(Protocol):
    async def work(self, task: str) -> str:
        """Gives its own account of what it did."""


class SourceFiles(Files):
    def __init__(self, copy: Workcopy, step: Step, rules: Rules) -> None:
        super().__init__(copy.root, lambda _: step.settings.privacy)
        self._rules = rules

    def resolve(self, name: str, *, writing: bool = False) -> Path:
        path = super().resolve(name, writing=writing)
        if writing and (reason := self._rules.why_not_source(self.name_of(path))):
            raise ActionError(reason)
        return path


@dataclass(frozen=True)
class OwnAgent:
    step: Step
    files: SourceFiles
    trajectory: Trajectory
    watcher: Watcher

    async def work(self, task: str) -> str:
        step, budget, model = self.step, self.step.budget, await self.step.model()
        budget.admit(model, count_tokens(task))
        left = {"max_tokens": budget.tokens_left, "max_usd": budget.usd_left}
        limits = {"allow_edits": True, "max_minutes": step.settings.pipeline.max_minutes, **left}
        settings = step.settings.model_copy(update={"agent": step.settings.agent.model_copy(update=limits)})
        pages = Instructions(guidance.fitting(step.pages, model.window), [])
        run = Run(self.trajectory, self.files, settings, model, self.watcher, pages=pages, files_only=True)
        known = len(self.trajectory.records)
        try:
            await run.work(task)
        finally:
            answers = [record for record in self.trajectory.records[known:] if isinstance(record, Answered)]
            budget.spent = sum((answer.spent for answer in answers), budget.spent)
        ended = ending(self.trajectory.records)
        if ended.outcome == "budget":
            budget.admit(model, 0)  # which names the pipeline's setting, if it is that one
            raise OutOfBudgetError(ended.reason)
        if ended.outcome == "error":
            raise ModelError(ended.reason)
        return answers[-1].text if ended.outcome == "done" else ""


@dataclass(frozen=True)
class ExternalAgent:
    """It needs its own model, and so runs outside the sandbox. The task is its standard input."""

    step: Step
    copy: Workcopy
    trajectory: Trajectory
    command: str

    async def work(self, task: str) -> str:
        self.step.budget.spent += Spent(usd=None)
        await asyncio.to_thread(self._make_a_repository)
        file = self.copy.root.with_name(f"task-{secrets.token_hex(4)}.txt")
        file.write_text(task, "utf-8", "replace")
        env = {name: value for name, value in os.environ.items() if not WORKFLOW_VARIABLE.match(name)}
        env |= UNATTENDED | {"PACENOTE_TASK_FILE": str(file), "PWD": str(self.copy.root)}
        call = ToolCall(secrets.token_hex(4), "run", {"command": mask(self.command)})
        with self.trajectory.held():
            self.trajectory.add(Prompted(task, "an external agent"))
            self.trajectory.add(Answered("", (call,), Spent(usd=None)))
            script = f'exec < "$PACENOTE_TASK_FILE"\n{self.command}'
            output = await self.copy.run_outside(script, env, 60 * self.step.settings.pipeline.max_minutes)
            self.trajectory.add(Ran(mask(self.command), output.result, output.ok, sandboxed=False))
            self.trajectory.add(Observed(call.id, title_of(call), shortened(str(output), LONGEST_OUTPUT), output.ok))
            self.trajectory.add(Ended("done" if output.ok else "error", "", round(output.seconds, 1)))
        if not output.ok:
            self.step.notice(f"The external agent ended with {output.result}: {output.text.strip()[-300:]}")
        return output.text.strip()[-LONGEST_SUMMARY:]

    def _make_a_repository(self) -> None:
        """Such agents expect one. Its history is a single commit, and plays no part in the check."""
        root = self.copy.root
        if not (root / ".git").exists():
            plain_git(root, "init", "--quiet")
            plain_git(root, "add", "--all")
            identity = ("-c", "user.name=Pacenote", "-c", "user.email=pacenote@localhost")
            plain_git(root, *identity, "commit", "--quiet", "--allow-empty", "--message", "The failing state")
