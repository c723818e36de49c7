"""Questions to git that make it run nothing that a repository configures."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pacenote.errors import ActionError

SECONDS, PATIENT_SECONDS = 5, 120


class GitError(ActionError):
    pass


def run(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    index: Path | None = None,
    env: Mapping[str, str] = os.environ,
    seconds: float = PATIENT_SECONDS,
) -> bytes:
    """`index` stands in for the repository's own."""
    inert = ["-c", "core.fsmonitor=false", *(["-c", f"core.hooksPath={os.devnull}"] if index else [])]
    try:
        return subprocess.check_output(
            ["git", *inert, "-C", str(folder), *arguments],
            input=given,
            cwd=Path.home(),  # not the repository, where Windows would look for the program first
            env={**env, **({"GIT_INDEX_FILE": str(index)} if index else {})},
            stderr=subprocess.PIPE,
            timeout=seconds,
        )
    except subprocess.CalledProcessError as error:
        raise GitError(f"git says: {' '.join(error.stderr.decode(errors='replace').split())[:300]}") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {seconds:g} s.") from None
    except (OSError, ValueError) as error:
        raise GitError(f"git cannot be run: {error}.") from None


def ask(folder: Path, *question: str, given: bytes = b"", index: Path | None = None) -> bytes | None:
    """None if git is missing, slow or fails."""
    with suppress(GitError):
        return run(folder, *question, given=given, index=index, seconds=SECONDS)
    return None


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
