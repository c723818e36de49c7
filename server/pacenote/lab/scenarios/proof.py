"""A scenario measures something only if it fails as it stands, and passes with its reference solution."""

import asyncio

from pacenote.agent.stopping import to_the_end
from pacenote.config.schema import Settings
from pacenote.lab.bundle import Bundle, unpack
from pacenote.lab.scenarios.tasks import Task, Validation, validate
from pacenote.pipeline.scratch import scratch_folder


async def fault_of(task: Task, settings: Settings) -> str:
    """Why the scenario measures nothing, or "" if it is sound."""
    if not (await validated(task, task.project, settings)).failed:
        return "It passes untouched."
    if not task.solution:
        return "It has no folder named solution, so nothing shows that it can be solved."
    solved = await validated(task, task.project | task.solution, settings)
    if not solved.failed:
        return ""
    return solved.unstartable or f"With its solution, this still fails: {', '.join(solved.failed)}."


async def validated(task: Task, files: Bundle, settings: Settings) -> Validation:
    async with scratch_folder("project") as root:
        await to_the_end(asyncio.to_thread(unpack, files, root))
        return await validate(task, root, settings, lambda _: None)
