"""Starts a run's process on this machine, and sees that it ends."""

import asyncio
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pacenote.lab.running.run_spec import OnEvent, RunSpec
from pacenote.lab.runs import RunResult
from pacenote.pipeline.scratch import scratch_folder

SETTING_UP_SECONDS = 1800  # a model may have to be downloaded
CLEARING_UP_SECONDS = 10
VALIDATORS, LONGEST_LINE = 3, 2**26
Launch = Callable[[RunSpec, OnEvent], Awaitable[RunResult]]


async def launch(spec: RunSpec, on_event: OnEvent) -> RunResult:
    async with scratch_folder("run") as scratch:
        with tempfile.TemporaryFile() as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "pacenote.lab.running.child", scratch),
                env=os.environ | {"TMPDIR": str(scratch)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                limit=LONGEST_LINE,
                start_new_session=True,  # or Ctrl+C would reach it first, and its end be taken for an error
            )
            if run := await _follow(process, spec, on_event):
                return run
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
    return spec.ended("error", reason=f"Its process ended with {process.returncode}. {last}".strip())


async def _follow(process: asyncio.subprocess.Process, spec: RunSpec, on_event: OnEvent) -> RunResult | None:
    """To its end; None if it gave no result. The process keeps its own time. The limit here is for one that hangs."""
    assert process.stdin and process.stdout
    limit = spec.seconds + VALIDATORS * spec.arm.settings.agent.command_seconds + SETTING_UP_SECONDS
    try:
        async with asyncio.timeout(limit):
            process.stdin.write(pickle.dumps(spec))
            while (line := await process.stdout.readline()).endswith(b"\n"):
                if (message := json.loads(line))["type"] == "run":
                    return RunResult.model_validate(message)
                on_event(message)
    except TimeoutError:
        return spec.ended("timeout", seconds=spec.seconds, reason="Its process hung.")
    finally:
        process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), CLEARING_UP_SECONDS)
        with suppress(ProcessLookupError):
            process.kill()
    return None
