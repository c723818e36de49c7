"""Finds programs by name. Windows and `shutil.which` there look in the current folder first, which is untrusted."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

# For a child's environment. Scripts such as npx.cmd start further programs by name.
NOT_FROM_THE_CURRENT_FOLDER = {"NoDefaultCurrentDirectoryInExePath": "1"} if sys.platform == "win32" else {}
STARTABLE = (".com", ".exe", ".bat", ".cmd")


def path_folders() -> list[str]:
    """Returns PATH without relative entries, through which a repository's file could pass for a program."""
    return [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]


def find(name: str, folder: Path | None = None) -> str | None:
    """Looks a bare name up on PATH. One with a folder in it, such as `./serve`, starts from `folder`."""
    if os.path.dirname(name):  # noqa: PTH120 - pathlib would drop "./"
        return next(iter(_found(name, [str(folder or Path.cwd())])), None)
    return _first(name, os.pathsep.join(path_folders()))


def system_path() -> str:
    """PATH for Pacenote's own helpers, such as git. An activated environment may be one that a model can write to."""
    activated = os.environ.get("VIRTUAL_ENV")
    return os.pathsep.join(each for each in path_folders() if not (activated and Path(each).is_relative_to(activated)))


def find_helper(name: str) -> str | None:
    return _first(name, system_path())


def for_helpers(env: Mapping[str, str] = os.environ) -> dict[str, str]:
    return {**env, "PATH": system_path()}


def find_bash() -> str | None:
    """On Windows, Git's own comes first, and never WSL's, which runs in another system with other paths and tools."""
    if sys.platform != "win32":
        return find_helper("bash")
    # Git's installer puts only Git\cmd on PATH. Git\bin\bash.exe adds the usual Unix tools to it.
    gits = [Path(git).parent.parent / "bin/bash.exe" for git in _found("git.exe", path_folders())]
    found = [*filter(Path.is_file, gits), *map(Path, _found("bash.exe", path_folders()))]
    return next((str(bash) for bash in found if not _is_wsl(bash)), None)


def _first(name: str, path: str) -> str | None:
    if sys.platform != "win32":
        return shutil.which(name, path=path)
    return next(iter(_found(name, list(filter(None, path.split(os.pathsep))))), None)


def _found(name: str, folders: list[str]) -> list[str]:
    is_whole = sys.platform != "win32" or name.lower().endswith(STARTABLE)
    names = [name] if is_whole else [name + ending for ending in STARTABLE]
    files = (Path(folder, each) for folder in folders for each in names)
    return [str(file) for file in files if os.path.lexists(file)]  # not `is_file`: a Store app's alias has no target


def _is_wsl(bash: Path) -> bool:
    return bash.is_relative_to(os.environ.get("SYSTEMROOT", "C:/Windows")) or bash.parent.name.lower() == "windowsapps"
