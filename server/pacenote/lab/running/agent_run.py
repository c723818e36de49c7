"""One run of an agent on a task."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import get_args

from pacenote.agent import external, instructions
from pacenote.agent.command_runner import CommandRunner
from pacenote.agent.events import AgentEvent, Answered, Decision, Question, Record
from pacenote.agent.orientation import INDEXING_SECONDS
from pacenote.agent.report import ending, spent_in
from pacenote.agent.run import AgentRun, ToolName
from pacenote.agent.sandbox.bubblewrap import why_missing
from pacenote.agent.trajectory import Trajectory
from pacenote.config.schema import Settings
from pacenote.context.index.indexer import index_once
from pacenote.errors import PacenoteError, PromptTooLongError
from pacenote.lab.bundle import Bundle, unpack
from pacenote.lab.running.run_spec import OUT_OF_BUDGET, RunSpec
from pacenote.lab.runs import RunOutcome, RunResult
from pacenote.lab.scenarios.tasks import Task, validate, validated
from pacenote.models.chat_choice import ChatModels
from pacenote.workspace import git
from pacenote.workspace.files import Files


class Unattended:
    """A watcher that shows nothing and approves nothing."""

    def show(self, event: AgentEvent) -> None:
        pass

    async def ask(self, question: Question) -> Decision:
        return "nobody"

    def take_messages(self) -> list[str]:
        return []


async def run(spec: RunSpec, task: Task, trajectory: Trajectory, record: Callable[[Record], None]) -> RunResult:
    """Runs the agent, then the validators. They also judge an agent that ran out of turns or got stuck."""
    if missing := await asyncio.to_thread(why_missing):
        raise PacenoteError(missing)
    root, settings = Path(trajectory.started.root), _unattended(spec)
    await asyncio.to_thread(unpack, _instructed(task.project, spec), root)
    await asyncio.to_thread(git.commit_afresh, root)
    files = Files(root, lambda _: settings.privacy)
    seconds, fault = await (_external if spec.arm.agent else _own)(spec, task, files, settings, trajectory)
    answers = [each for each in trajectory.records if isinstance(each, Answered)]
    spent, tools = spent_in(trajectory.records), Counter(call.name for each in answers for call in each.calls)
    figures = {} if spec.arm.agent else {"tokens": spent.tokens, "usd": spent.usd, "tools": tools}
    if spec.max_usd and (spent.usd or 0) >= spec.max_usd and ending(trajectory.records).outcome == "budget":
        return spec.ended("error", reason=OUT_OF_BUDGET, **figures)
    if fault or seconds >= spec.seconds:
        return spec.ended("error" if fault else "timeout", seconds=min(seconds, spec.seconds), reason=fault, **figures)
    validation = await validate(task, root, settings, record)
    if validation.unstartable and (await validated(task, task.project | task.solution, settings)).unstartable:
        return spec.ended("error", seconds=seconds, reason=validation.unstartable, **figures)  # not the agent's doing
    reasons = [f"Failed: {', '.join(validation.failed)}." * bool(validation.failed), ending(trajectory.records).reason]
    outcome: RunOutcome = "failure" if validation.failed else "success"
    return spec.ended(outcome, seconds=seconds, lint=validation.lint, reason=" ".join(reasons).strip(), **figures)


async def _own(
    spec: RunSpec, task: Task, files: Files, settings: Settings, trajectory: Trajectory
) -> tuple[float, str]:
    """Runs Pacenote's agent. Returns the seconds after the model loaded, and any fault that is not the agent's."""

    async def refuse(_: str) -> bool:
        return False

    models = ChatModels(feature="experiments")
    tools = get_args(ToolName) if spec.arm.tools is None else spec.arm.tools
    try:
        model = await models.ready(settings, refuse, lambda *_: None, "agent")
        index = partial(index_once, files.root, settings.privacy, INDEXING_SECONDS, lambda _: None)
        agent = AgentRun(trajectory, files, settings, model, Unattended(), tools=tools, hidden=spec.hidden, index=index)
        started = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(agent.work(task.checks.task), spec.seconds)
            return time.monotonic() - started, _fault_of(agent)
        return spec.seconds, ""
    finally:
        await models.close()


def _fault_of(agent: AgentRun) -> str:
    """Names a fault of the set-up, such as a failed MCP server. Outgrowing the window is the agent's own."""
    if agent.fault and not isinstance(agent.fault, PromptTooLongError):
        return str(agent.fault)
    return next(iter(agent.server_failures), "")


async def _external(
    spec: RunSpec, task: Task, files: Files, settings: Settings, trajectory: Trajectory
) -> tuple[float, str]:
    runner = CommandRunner(files, settings)
    try:
        output = await external.work(runner, trajectory, spec.arm.agent, task.checks.task, spec.seconds)
    finally:
        await runner.close()
    if output.state.code and not await asyncio.to_thread(git.plain, files.root, "status", "--porcelain"):
        return output.seconds, f"The agent changed nothing, and gave {output.result}: {output.text.strip()[-200:]}"
    return output.seconds, ""


def _unattended(spec: RunSpec) -> Settings:
    """Returns the arm's settings as with --yes. The experiment's timeout takes the place of the agent's."""
    settings = spec.arm.settings
    max_usd = min(filter(None, [settings.agent.max_usd, spec.max_usd]), default=None)
    approving = {"allow_edits": True, "allow_sandboxed": True, "max_minutes": 25 * 60, "max_usd": max_usd}
    return settings.model_copy(update={"agent": settings.agent.model_copy(update=approving)})


def _instructed(project: Bundle, spec: RunSpec) -> Bundle:
    given = spec.arm.instructions
    if given is None:
        return project
    pages = {name for name in project if PurePosixPath(name).name.lower() in instructions.NAMES}
    replaced = {name for name in pages if "/" not in name} if given.content else pages
    return {name: project[name] for name in project.keys() - replaced} | ({"AGENTS.md": given} if given.content else {})
