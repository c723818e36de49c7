"""Which folders are projects: those with a repository or a settings file of their own."""

import os
from itertools import chain
from pathlib import Path

from pacenote.config import REPOSITORY_FILE


def find_project(folder: Path) -> Path | None:
    return next(filter(is_project, chain([folder], folder.parents)), None) if folder.is_absolute() else None


def is_project(folder: Path) -> bool:
    return any(os.path.lexists(f"{folder}/{marker}") for marker in (REPOSITORY_FILE, ".git"))


def project_here() -> Path:
    return find_project(Path.cwd()) or Path.cwd()
