"""Lets only one run at a time change a workspace, or one's undo would take back another's work."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count

from filelock import FileLock, Timeout

from pacenote.agent.events import Noticed, Record
from pacenote.agent.trajectory import Trajectory, recording

STEP_SECONDS, SILENT_STEPS = 0.05, 60


@asynccontextmanager
async def workspace_lock(trajectory: Trajectory, record: Callable[[Record], None]) -> AsyncIterator[None]:
    workspace = hashlib.sha256(os.fsencode(trajectory.started.root)).hexdigest()[:16]
    file = trajectory.folder.with_name(f".{workspace}.lock")
    lock = FileLock(file)
    for step in count():
        with recording(file), suppress(Timeout):
            lock.acquire(blocking=False)
            break
        if step == SILENT_STEPS:
            record(Noticed("Another run has a command going in this workspace, and this one waits for it."))
        await asyncio.sleep(STEP_SECONDS)
    try:
        yield
    finally:
        lock.release()
