"""A scenario measures something only if it fails as it stands, and passes with its reference solution."""

import tempfile
from pathlib import Path

from pacenote.config.schema import Settings
from pacenote.lab.bundle import Bundle, unpack
from pacenote.lab.scenarios.tasks import Task, validate


async def fault_of(task: Task, settings: Settings) -> str:
    """Empty if it is sound."""

    async def failed(files: Bundle) -> list[str]:
        with tempfile.TemporaryDirectory(prefix="pacenote-", ignore_cleanup_errors=True) as scratch:
            unpack(files, root := Path(scratch).resolve())
            return (await validate(task, root, settings, lambda _: None)).failed

    if not await failed(task.project):
        return "It passes untouched."
    if not task.solution:
        return "It has no folder named solution, so nothing shows that it can be solved."
    still = await failed(task.project | task.solution)
    return f"With its solution, this still fails: {', '.join(still)}." * bool(still)
