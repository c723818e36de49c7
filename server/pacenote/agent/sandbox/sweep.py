"""A mount cannot protect a file that is not there yet, so one that a command makes is taken away afterwards."""

import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pacenote.agent.sandbox.survey import Survey


def sweep(before: Survey, after: Survey, saved: Collection[Path], aside: Path) -> list[Path]:
    """Moves them to `aside` and deletes nothing, in case it was the user who made one. Links are put back."""
    made = [path for path, target in sorted(after.protected.items()) if before.protected.get(path) != target]
    moved = []
    for path in made:
        is_users = any(own.is_relative_to(path) for own in saved)
        if os.path.lexists(path) and path.parent == path.parent.resolve() and not is_users:
            aside.mkdir(exist_ok=True)
            shutil.move(path, tempfile.mkdtemp(dir=aside))
            moved.append(path)
    for path, target in before.protected.items():
        if target and not os.path.lexists(path):
            with suppress(OSError):
                path.symlink_to(target)
    return moved
