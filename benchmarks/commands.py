"""The processor time of the agent's tools and guards, as a project grows. The model plays no part.

python benchmarks/commands.py FOLDER [LINES...]

Each project is a new git repository, made of the Python files in FOLDER, repeated until they have so many lines.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable
from itertools import count
from pathlib import Path

from pacenote.agent.events import Decision, Question
from pacenote.agent.journal import Journal
from pacenote.agent.permissions import Permissions
from pacenote.agent.run import MOST_ROOM
from pacenote.agent.sandbox.bubblewrap import WorkspaceMount, why_missing
from pacenote.agent.shell import Shell
from pacenote.agent.tools import search
from pacenote.agent.tools.base import ToolContext
from pacenote.agent.tools.files import FileTools
from pacenote.agent.tools.run import CommandTools
from pacenote.agent.trajectory import Trajectory
from pacenote.agent.undo import undo
from pacenote.config.layers import Configuration
from pacenote.templates import Templates
from pacenote.workspace.files import Files

SIZES = [15_000, 150_000, 1_500_000]
CALLS = {
    "list_files": ("list_files", {"pattern": "*.py"}),
    "search": ("search", {"pattern": r"def \w+_that_is_nowhere"}),
    "read_file": ("read_file", {"path": "edited.py"}),
    "edit_file": ("edit_file", {"path": "edited.py", "old": "a_500 =", "new": "b ="}),
    "first run": ("run", {"command": "true"}),
    "later run": ("run", {"command": "echo >> edited.py"}),
}


def grow(root: Path, folder: Path, lines: int) -> None:
    sources = sorted(folder.rglob("*.py"))
    for copy, source in ((copy, source) for copy in count() for source in sources):
        file = root / f"copy{copy}" / source.relative_to(folder)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content := source.read_bytes())
        if (lines := lines - content.count(b"\n")) <= 0:
            break
    (root / "edited.py").write_text("".join(f"a_{number} = 0\n" for number in range(1000)))
    for arguments in (["init", "--quiet"], ["add", "--all"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)


async def cost(work: Awaitable[object]) -> float:
    """In seconds, with those of child processes."""

    def used() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    started = used()
    assert getattr(await work, "ok", True)
    return used() - started


async def allow(_: Question) -> Decision:
    return "yes"


async def measure(root: Path) -> list[float]:
    configuration = Configuration()
    files, settings = Files(root, configuration.privacy), configuration.load(root).settings
    trajectory = Trajectory.begin(files.root)
    permissions = Permissions(settings.agent, allow, trajectory.add, set())
    journal = Journal(files, trajectory, trajectory.add)
    context = ToolContext(files, settings, permissions, journal, Templates(), trajectory.add, MOST_ROOM)
    commands = CommandTools(context, Shell(files, settings, trajectory.folder, WorkspaceMount(files.root)))
    tools = {
        each.spec.name: each for each in (*FileTools(context, list).tools(), *search.tools(context), *commands.tools())
    }
    try:
        with trajectory.held():
            seconds = [await cost(tools[name].use(arguments)) for name, arguments in CALLS.values()]
        return [*seconds, await cost(undo(trajectory, files))]
    finally:
        await commands.close()
        trajectory.delete()


if __name__ == "__main__":
    if len(sys.argv) < 2 or not any(Path(sys.argv[1]).rglob("*.py")) or why_missing():
        sys.exit(why_missing() or __doc__)
    print("lines", *CALLS, "undo", sep=" | ")
    for size in list(map(int, sys.argv[2:])) or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            grow(Path(scratch), Path(sys.argv[1]), size)
            print(f"{size:,}", *(f"{each:.2f}" for each in asyncio.run(measure(Path(scratch)))), sep=" | ")
