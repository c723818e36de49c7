"""One run of an agent on a task."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import get_args

from pacenote.agent import external, instructions
from pacenote.agent.command_runner import CommandRunner
from pacenote.agent.events import AgentEvent, Answered, Decision, Noticed, Question, Record
from pacenote.agent.report import ending, spent_in
from pacenote.agent.run import AgentRun, ToolName
from pacenote.agent.sandbox.bubblewrap import why_missing
from pacenote.agent.tools import mcp
from pacenote.agent.trajectory import Trajectory
from pacenote.config.schema import Settings
from pacenote.errors import PacenoteError, PromptTooLongError
from pacenote.lab.bundle import Bundle, unpack
from pacenote.lab.running.order import OUT_OF_BUDGET, RunSpec
from pacenote.lab.runs import RunOutcome, RunResult
from pacenote.lab.scenarios.proof import validated
from pacenote.lab.scenarios.tasks import Task, validate
from pacenote.models.chat_choice import ChatModels
from pacenote.workspace import git
from pacenote.workspace.files import Files


class Nobody:
    """The trajectory is all the watching that there is."""

    def show(self, event: AgentEvent) -> None:
        pass

    async def ask(self, question: Question) -> Decision:
        return "nobody"


async def run(order: RunSpec, task: Task, trajectory: Trajectory, record: Callable[[Record], None]) -> RunResult:
    """An agent that runs out of turns, or gets stuck, is still judged by the validators."""
    if missing := await asyncio.to_thread(why_missing):
        raise PacenoteError(missing)
    root, settings = Path(trajectory.started.root), _unattended(order)
    unpack(_instructed(task.project, order), root)
    await asyncio.to_thread(git.commit_afresh, root)
    files = Files(root, lambda _: settings.privacy)
    seconds, fault = await (_external if order.arm.agent else _own)(order, task, files, settings, trajectory)
    answers = [each for each in trajectory.records if isinstance(each, Answered)]
    spent, tools = spent_in(trajectory.records), Counter(call.name for each in answers for call in each.calls)
    figures = {} if order.arm.agent else {"tokens": spent.tokens, "usd": spent.usd, "tools": tools}
    if order.max_usd and (spent.usd or 0) >= order.max_usd and ending(trajectory.records).outcome == "budget":
        return order.ended("error", reason=OUT_OF_BUDGET, **figures)
    if fault or seconds >= order.seconds:
        return order.ended(
            "error" if fault else "timeout", seconds=min(seconds, order.seconds), reason=fault, **figures
        )
    validation = await validate(task, root, settings, record)
    if validation.unstartable and (await validated(task, task.project | task.solution, settings)).unstartable:
        return order.ended("error", seconds=seconds, reason=validation.unstartable, **figures)  # not the agent's doing
    reasons = [f"Failed: {', '.join(validation.failed)}." * bool(validation.failed), ending(trajectory.records).reason]
    outcome: RunOutcome = "failure" if validation.failed else "success"
    return order.ended(outcome, seconds=seconds, lint=validation.lint, reason=" ".join(reasons).strip(), **figures)


async def _own(
    order: RunSpec, task: Task, files: Files, settings: Settings, trajectory: Trajectory
) -> tuple[float, str]:
    """The seconds taken, without loading the model, and any fault that is not the agent's own."""

    async def refuse(_: str) -> bool:
        return False

    models = ChatModels(feature="experiments")
    tools = get_args(ToolName) if order.arm.tools is None else order.arm.tools
    try:
        model = await models.ready(settings, refuse, lambda *_: None, "agent")
        working = AgentRun(trajectory, files, settings, model, Nobody(), tools=tools, hidden=order.hidden)
        started = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(working.work(task.checks.task), order.seconds)
            return time.monotonic() - started, _fault_of(working)
        return order.seconds, ""
    finally:
        await models.close()


def _fault_of(working: AgentRun) -> str:
    """Outgrowing the window is the agent's own doing. An arm whose MCP server is down is not the arm that was meant."""
    if working.fault and not isinstance(working.fault, PromptTooLongError):
        return str(working.fault)
    notices = (each.text for each in working.trajectory.records if isinstance(each, Noticed))
    return next((text.rpartition(" See ")[0] for text in notices if text.startswith(mcp.FAILURE)), "")


async def _external(
    order: RunSpec, task: Task, files: Files, settings: Settings, trajectory: Trajectory
) -> tuple[float, str]:
    batch = CommandRunner(files, settings)
    try:
        output = await external.work(batch, trajectory, order.arm.agent, task.checks.task, order.seconds)
    finally:
        await batch.close()
    is_broken = (
        output.result.startswith("exit") and not output.ok and not git.plain(files.root, "status", "--porcelain")
    )
    return (
        output.seconds,
        f"The agent changed nothing, and gave {output.result}: {output.text.strip()[-200:]}" * is_broken,
    )


def _unattended(order: RunSpec) -> Settings:
    """As with --yes. The experiment's own timeout takes the place of the agent's."""
    settings = order.arm.settings
    max_usd = min(filter(None, [settings.agent.max_usd, order.max_usd]), default=None)
    approving = {"allow_edits": True, "allow_sandboxed": True, "max_minutes": 25 * 60, "max_usd": max_usd}
    return settings.model_copy(update={"agent": settings.agent.model_copy(update=approving)})


def _instructed(project: Bundle, order: RunSpec) -> Bundle:
    given = order.arm.instructions
    if given is None:
        return project
    pages = {name for name in project if PurePosixPath(name).name.lower() in instructions.NAMES}
    replaced = {name for name in pages if "/" not in name} if given.content else pages
    return {name: project[name] for name in project.keys() - replaced} | ({"AGENTS.md": given} if given.content else {})
