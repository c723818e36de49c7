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
from pacenote.lab.running.one_run import carry_out
from pacenote.lab.running.run_spec import OnEvent, RunSpec
from pacenote.lab.runs import RunResult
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
