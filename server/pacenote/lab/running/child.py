"""A run's own process. It reads a pickled spec, writes JSON lines, and stops when its standard input closes."""

import asyncio
import json
import os
import pickle
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from pacenote import children
from pacenote.agent.events import Record
from pacenote.agent.trajectory import Trajectory, as_json
from pacenote.errors import PacenoteError
from pacenote.lab.bundle import unpack
from pacenote.lab.running.run_spec import OnEvent, RunSpec
from pacenote.lab.runs import RunResult
from pacenote.lab.scenarios.tasks import Task
from pacenote.models.base import Json


def main() -> None:
    def send(message: Json) -> None:
        with suppress(BrokenPipeError):  # the parent is gone, and there is still clearing up to do
            print(json.dumps(message), file=lines, flush=True)

    spec: RunSpec = pickle.load(sys.stdin.buffer)
    lines = children.pipe_to_parent()
    scratch = Path(sys.argv[1])
    # The spec holds the settings. Only the prompts, which go beside this file, are read from the disk.
    os.environ["PACENOTE_CONFIG"] = str(scratch / "config.toml")
    try:
        result = asyncio.run(_while_the_parent_lives(spec, scratch, send))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # the parent does so too, as either may be killed
    send({"type": "run", **result.model_dump()})


async def _while_the_parent_lives(spec: RunSpec, scratch: Path, on_event: OnEvent) -> RunResult:
    def cancel() -> None:
        with suppress(RuntimeError):  # it has finished already
            task.get_loop().call_soon_threadsafe(task.cancel)

    task = asyncio.create_task(carry_out(spec, scratch, on_event))
    children.when_parent_ends(cancel)
    return await task


async def carry_out(spec: RunSpec, scratch: Path, on_event: OnEvent) -> RunResult:
    """Carries out one run. Only its own kind is imported, since every run's process pays for its imports."""

    def record(each: Record) -> None:
        with trajectory.held():
            trajectory.add(each)

    (root := scratch / "project").mkdir()
    trajectory = Trajectory.begin(root)
    trajectory.folder, trajectory.on_add = scratch / "run", lambda each: on_event(as_json(each))
    on_event(as_json(trajectory.started))
    try:
        unpack(spec.arm.prompts, scratch / "prompts")
        if isinstance(spec.scenario, Task):
            from pacenote.lab.running import agent_run

            return await agent_run.run(spec, spec.scenario, trajectory, record)
        from pacenote.lab.running import completion_run

        return await completion_run.run(spec, spec.scenario, root, record)
    except PacenoteError as error:
        return spec.ended("error", reason=str(error))
