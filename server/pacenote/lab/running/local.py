"""Starts a run's process on this machine, and sees that it ends."""

import asyncio
import json
import os
import pickle
import tempfile
from collections.abc import Awaitable, Callable

from pacenote import children
from pacenote.children import Child
from pacenote.lab.running.run_spec import OnEvent, RunSpec
from pacenote.lab.runs import RunResult
from pacenote.pipeline.scratch import scratch_folder

SETTING_UP_SECONDS = 1800  # a model may have to be downloaded
CLEARING_UP_SECONDS = 10
VALIDATORS = 3
Launch = Callable[[RunSpec, OnEvent], Awaitable[RunResult]]


async def launch(spec: RunSpec, on_event: OnEvent) -> RunResult:
    async with scratch_folder("run") as scratch:
        with tempfile.TemporaryFile() as log:
            command = children.python("pacenote.lab.running.child", str(scratch))
            # In its own group, or Ctrl+C would reach it first, and its end be taken for an error.
            process = await Child.start(command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=log, own_group=True)
            if run := await _follow(process, spec, on_event):
                return run
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
    return spec.ended("error", reason=f"Its process ended with {process.exit_code}. {last}".strip())


async def _follow(process: Child, spec: RunSpec, on_event: OnEvent) -> RunResult | None:
    """Passes on its events, and returns its result if any. It times itself; the limit here is for a hang."""
    limit = spec.seconds + VALIDATORS * spec.arm.settings.agent.command_seconds + SETTING_UP_SECONDS
    try:
        async with asyncio.timeout(limit):
            process.send(pickle.dumps(spec))
            while (line := await process.output.readline()).endswith(b"\n"):
                if (message := json.loads(line))["type"] == "run":
                    return RunResult.model_validate(message)
                on_event(message)
    except TimeoutError:
        return spec.ended("timeout", seconds=spec.seconds, reason="Its process hung.")
    finally:
        await process.end(CLEARING_UP_SECONDS)
    return None
