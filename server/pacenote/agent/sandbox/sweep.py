"""A mount cannot protect a file that is not there yet, so one that a command makes is taken away afterwards."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pacenote.agent.sandbox.survey import Survey, Surveyor


def sweep(before: Survey, surveyor: Surveyor, saved: Collection[Path], aside: Path) -> tuple[list[Path], list[Path]]:
    """Those that it has moved to `aside`, and those that it could not. None is deleted, in case the user made it."""
    after, tried, moved, stuck = surveyor.survey(), set(before.locked), [], []
    while locked := set(after.locked) - tried:
        for folder in locked:
            _unlock(folder)
        after, tried = surveyor.survey(), tried | locked
    for path, target in sorted(after.protected.items()):
        is_new = before.protected.get(path) != target and not any(own.is_relative_to(path) for own in saved)
        if is_new and os.path.lexists(path) and path.parent == path.parent.resolve():
            try:
                _unlock(path.parent)
                _unlock(path)
                aside.mkdir(exist_ok=True)
                shutil.move(path, tempfile.mkdtemp(dir=aside))
                moved.append(path)
            except OSError:
                stuck.append(path)
    for path, target in before.protected.items():
        if target and not os.path.lexists(path):
            with suppress(OSError):
                path.symlink_to(target)
    return moved, stuck


def _unlock(folder: Path) -> None:
    with suppress(OSError):
        mode = folder.lstat().st_mode
        if stat.S_ISDIR(mode) and ~mode & stat.S_IRWXU:
            folder.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
