"""Runs git so that it starts nothing that a repository configures. Every call blocks."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pacenote import programs
from pacenote.errors import ActionError

SECONDS, PATIENT_SECONDS = 5, 120
PROGRAM = "git.exe" if sys.platform == "win32" else "git"  # a git.cmd would take "&" in a file's name for a command


class GitError(ActionError):
    pass


def run(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    index: Path | None = None,
    env: Mapping[str, str] = os.environ,
    seconds: float = PATIENT_SECONDS,
    differing: bool = False,
) -> bytes:
    """Runs git. `index` replaces the repository's own. With `differing`, exit code 1 only says that files differ."""
    inert = ["-c", "core.fsmonitor=false", *(["-c", f"core.hooksPath={os.devnull}"] if index else [])]
    if (program := programs.find_helper(PROGRAM)) is None:
        raise GitError("git cannot be run: it is not on PATH.")
    try:
        return subprocess.check_output(
            [program, *inert, "-C", str(folder), *arguments],
            input=given,
            cwd=sys.prefix,  # not the repository, where Windows would look for its libraries
            env={**env, **({"GIT_INDEX_FILE": str(index)} if index else {})},
            stderr=subprocess.PIPE,
            timeout=seconds,
        )
    except subprocess.CalledProcessError as error:
        if differing and error.returncode == 1:
            return bytes(error.output)
        raise GitError(f"git says: {' '.join(error.stderr.decode(errors='replace').split())[:300]}") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {seconds:g} s.") from None
    except (OSError, ValueError) as error:
        raise GitError(f"git cannot be run: {error}.") from None


def ask(folder: Path, *question: str, given: bytes = b"", index: Path | None = None) -> bytes | None:
    """Runs a quick query, and returns None if git is missing, slow or fails."""
    with suppress(GitError):
        return run(folder, *question, given=given, index=index, seconds=SECONDS)
    return None


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def plain(folder: Path, *arguments: str, differing: bool = False) -> bytes:
    """Runs git without the user's settings, which could convert, colour or sign. For scratch repositories."""
    env = clean_environment() | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return run(folder, "-c", f"core.attributesFile={os.devnull}", *arguments, env=env, differing=differing)


def commit_afresh(folder: Path) -> None:
    """Makes a scratch folder a repository with one commit."""
    plain(folder, "init", "--quiet")
    plain(folder, "add", "--all")
    identity = ("-c", "user.name=Pacenote", "-c", "user.email=pacenote@localhost")
    plain(folder, *identity, "commit", "--quiet", "--allow-empty", "--message", "Start")


def path(folder: Path, *question: str) -> Path | None:
    answer = ask(folder, *question)
    return None if answer is None else folder / os.fsdecode(answer.strip())


def listed(root: Path) -> list[str] | None:
    """What is tracked or not ignored; a repository within is named as a whole. None unless `root` is a repository."""
    is_repository = (root / ".git").is_file() or (root / ".git/HEAD").exists()
    answer = ask(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard") if is_repository else None
    return None if answer is None else list(dict.fromkeys(map(os.fsdecode, answer.split(b"\0")[:-1])))


def own_path(folder: Path, name: str) -> Path | None:
    """Where the repository keeps `name`, such as "index" or "hooks"."""
    return path(folder, "rev-parse", "--path-format=absolute", "--git-path", name)
