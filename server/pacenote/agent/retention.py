"""Deletes a project's old runs, which hold copies of its files."""

import time
from contextlib import suppress
from pathlib import Path

from pacenote.agent.trajectory import VERSION, Trajectory, files_of_runs, read, runs_folder, start_of
from pacenote.errors import PacenoteError

FIRST_VERSION = 3  # earlier runs were stored with the promise that only the user deletes them
SECONDS_A_DAY = 86_400


def prune(root: Path, days: float) -> str:
    """The first time that a run is due, it returns a notice instead, and gives the user a day to act on that."""
    told = runs_folder() / ".pruning-told"
    with suppress(OSError, ValueError):
        idle = (file for file in files_of_runs(root) if days and idle_days(file) > days)
        due = [file for file in idle if start_of(file).get("version") in range(FIRST_VERSION, VERSION + 1)]
        if due and not told.exists():
            told.touch()
            return (
                f"From tomorrow, runs that have been idle for {days:g} days are deleted, with what undo needs. "
                "Set agent.keep_days to 0 to keep them all."
            )
        for file in due if due and idle_days(told) > 1 else ():
            with suppress(PacenoteError):  # it is damaged, or has just been resumed
                Trajectory(read(file)).delete()
    return ""


def idle_days(file: Path) -> float:
    return (time.time() - file.stat().st_mtime) / SECONDS_A_DAY
