"""Temporary folders for copies of a project. What a kill leaves behind, the next one to be made clears away."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pacenote.errors import PacenoteError, trying_to

PREFIX = "pacenote-copy-"
LOCK, CLAIMED = "lock", "claimed"  # the second is made once the first is held


@asynccontextmanager
async def scratch_folder(name: str) -> AsyncIterator[Path]:
    """Makes an empty folder of that name, and deletes it afterwards."""
    stack = ExitStack()
    try:
        with trying_to("make a temporary folder", PacenoteError):
            await asyncio.to_thread(_clear_abandoned)
            outer = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True)))
            stack.enter_context(FileLock(outer / LOCK, thread_local=False))
            (folder := outer.resolve() / CLAIMED / name).mkdir(parents=True)
        yield folder
    finally:
        await asyncio.shield(asyncio.to_thread(stack.close))


def _clear_abandoned() -> None:
    for outer in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, or is another user's
            if not outer.is_symlink() and (outer / CLAIMED).exists():
                with FileLock(outer / LOCK, blocking=False):
                    pass
                shutil.rmtree(outer, ignore_errors=True)
