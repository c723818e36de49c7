"""Moves aside the protected files that a command makes, since a mount cannot protect one that is not there yet.

That is for a command with no overlay. If Pacenote is killed meanwhile, `cleanup.py` runs this with the saved baseline.
"""

import json
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pacenote.agent.events import Noticed
from pacenote.agent.sandbox.survey import Survey, Surveyor
from pacenote.agent.trajectory import FILE, append, recording
from pacenote.config.schema import PrivacySettings
from pacenote.workspace.files import Files


def save_baseline(file: Path, root: Path, before: Survey, run: Path) -> None:
    protected = {str(path): target for path, target in before.protected.items()}
    with recording(file):
        file.write_text(json.dumps([str(root), protected, list(map(str, before.locked)), str(run)]), "ascii")


def move_aside(before: Survey, surveyor: Surveyor, saved: Collection[Path], run: Path) -> str:
    """Moves new protected files to the `run`'s folder, and says so. None is deleted: it may be the user's."""
    aside = run / "set aside"
    moved, stuck = (", ".join(map(surveyor.files.name_of, paths)) for paths in _move(before, surveyor, saved, aside))
    remarks = [
        moved and f"A command may not make {moved}. Moved to {aside}.",
        stuck and f"A command has made {stuck}, which could not be taken away. Check before you use this folder.",
    ]
    return " ".join(filter(None, remarks))


def _move(before: Survey, surveyor: Surveyor, saved: Collection[Path], aside: Path) -> tuple[list[Path], list[Path]]:
    """Returns the paths that it moved, and those that it could not."""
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


def main(baseline: Path) -> None:
    root, protected, locked, run = json.loads(baseline.read_bytes())
    targets = {Path(name): target for name, target in protected.items()}
    before = Survey(protected=targets, locked=list(map(Path, locked)))
    surveyor = Surveyor(Files(Path(root), lambda _: PrivacySettings()), lambda _: ())
    if remark := move_aside(before, surveyor, (), Path(run)):
        append(Path(run, FILE), [Noticed(remark)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
