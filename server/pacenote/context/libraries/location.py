"""Where a library's file is."""

from pathlib import Path
from typing import NamedTuple


class Location(NamedTuple):
    file: Path
    base: Path  # the folder from which it is named, so that no prompt shows the folders above

    @property
    def name(self) -> str:
        return self.file.relative_to(self.base).as_posix()


def up_to(folder: Path, root: Path) -> list[Path]:
    """`folder` and those above it, as far as `root`."""
    return [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
