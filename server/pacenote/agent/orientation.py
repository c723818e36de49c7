"""What the first request says of the project, to save the model the turns that it would spend on finding out."""

import os
from collections import Counter
from pathlib import Path

from pacenote import inert
from pacenote.agent import project_commands
from pacenote.agent.sandbox.environment import virtual_environment
from pacenote.agent.untrusted import marked
from pacenote.context.index.project import Project
from pacenote.context.repository_map import repository_map
from pacenote.templates import Templates
from pacenote.workspace import git
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import mask

INDEXING_SECONDS = 5  # the longest wait for a map
MAP_SHARE, LARGEST_MAP = 1 / 16, 1500  # of the window; tokens
MOST_NAMES, TOKENS_A_NAME = 40, 200  # in a list; of the window


def describe(files: Files, listed: list[Path], project: Project | None, window: int, *, can_run: bool) -> str:
    """It runs git and reads the index, so call it in a thread."""

    def few(names: list[str]) -> list[str]:
        most = min(window // TOKENS_A_NAME, MOST_NAMES)
        return names[:most] + [f"and {len(names) - most} more"] * (len(names) > most)

    names, templates = list(map(files.name_of, listed)), Templates()
    folders = Counter(name.partition("/")[0] for name in names if "/" in name)
    entries = [f"{folder}/ ({count})" for folder, count in folders.most_common()]
    (branch, changes), environment = _status(files), virtual_environment(files.root)
    text = templates.render(
        "agent/orientation",
        entries=few(entries + sorted((name for name in names if "/" not in name), key=lambda name: name[0] == ".")),
        branch=branch,
        changes=few(changes),
        commands=project_commands.likely(files.root).items() if can_run else (),
        environment=environment.name if environment and can_run else "",
        map=repository_map(project, names, min(int(MAP_SHARE * window), LARGEST_MAP)) if project else "",
    )
    return marked(mask(inert.plain(text.strip())), templates)


def _status(files: Files) -> tuple[str, list[str]]:
    """The branch and the changed files. Filters are turned off, since they are programs that a repository names."""
    keys = git.ask(files.root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or b""
    filters = list(filter(None, os.fsdecode(keys).split("\0")))
    if any("=" in key for key in filters):  # which `-c` could not override
        return "", []
    off = [word for key in filters for word in ("-c", f"{key}=")]
    asked = "status", "--porcelain", "-z", "--branch", "--no-renames", "--ignore-submodules", "--", "."
    branch, *entries = os.fsdecode(git.ask(files.root, *off, "--no-optional-locks", *asked) or b"").split("\0")
    top = os.fsdecode(git.ask(files.root, "rev-parse", "--show-prefix") or b"").strip()
    changes = ((entry[:2].strip(), entry[3:].removeprefix(top)) for entry in entries[: 10 * MOST_NAMES] if entry)
    return branch.removeprefix("## "), [f"{how} {name}" for how, name in changes if not files.is_excluded(name)]
