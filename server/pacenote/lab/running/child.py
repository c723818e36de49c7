"""A run's own process. It reads a pickled order, writes JSON lines, and stops when its standard input closes."""

import asyncio
import json
import os
import pickle
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from pacenote.agent.events import Record
from pacenote.agent.trajectory import Trajectory, as_json
from pacenote.errors import PacenoteError
from pacenote.lab.bundle import unpack
from pacenote.lab.running import agent_run, completion_run
from pacenote.lab.running.order import Order
from pacenote.lab.runs import Run
from pacenote.lab.scenarios.tasks import Task


def main() -> None:
    order: Order = pickle.load(sys.stdin.buffer)
    lines = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # libraries print
    scratch = Path(sys.argv[1]).resolve()
    try:
        result = asyncio.run(_carry_out(order, scratch, lines))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # the parent does so too, as either may be killed
    _send(lines, {"type": "run", **result.model_dump()})


async def _carry_out(order: Order, scratch: Path, lines: TextIO) -> Run:
    def stop_with_parent() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        with suppress(RuntimeError):  # it has finished already
            loop.call_soon_threadsafe(stop)

    def record(each: Record) -> None:
        with trajectory.held():
            trajectory.add(each)

    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    stop = task.cancel
    threading.Thread(target=stop_with_parent, daemon=True).start()
    # The order holds the settings. Only the prompts, which go beside this file, are read from the disk.
    os.environ["PACENOTE_CONFIG"] = str(scratch / "config.toml")
    unpack(order.arm.prompts, scratch / "prompts")
    (root := scratch / "project").mkdir()
    trajectory = Trajectory.begin(root)
    trajectory.folder, trajectory.on_add = scratch / "run", lambda each: _send(lines, as_json(each))
    _send(lines, as_json(trajectory.started))
    try:
        if isinstance(order.scenario, Task):
            return await agent_run.run(order, order.scenario, trajectory, record)
        return await completion_run.run(order, order.scenario, root, record)
    except PacenoteError as error:
        return order.ended("error", reason=str(error))


def _send(lines: TextIO, message: dict[str, object]) -> None:
    with suppress(BrokenPipeError):  # the parent is gone, and there is still clearing up to do
        print(json.dumps(message), file=lines, flush=True)


if __name__ == "__main__":
    main()
