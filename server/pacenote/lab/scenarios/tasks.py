"""Scenarios for an agent: a project, a task, and validators whose files it never sees."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from pacenote.agent.command_runner import CommandRunner
from pacenote.agent.events import Noticed, Ran, Record
from pacenote.agent.history import shortened
from pacenote.agent.stopping import to_the_end
from pacenote.config.documents import load_table
from pacenote.config.layers import Configuration
from pacenote.config.schema import Settings, SettingsTable
from pacenote.errors import ActionError
from pacenote.lab.bundle import Bundle, digest, pack, pack_whole, unpack
from pacenote.pipeline.scratch import scratch_folder
from pacenote.workspace import disk
from pacenote.workspace.files import Files

FILE, LONGEST_OUTPUT = "scenario.toml", 4000


class Checks(SettingsTable):
    """A stored format."""

    version: Literal[1] = 1
    task: str = Field(min_length=1)
    build: str = ""
    tests: str = ""
    lint: str = ""
    lint_pattern: re.Pattern[str] = re.compile(r":\d+:")  # in each line that counts
    max_lint: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.build or self.tests or self.lint):
            raise ValueError("there should be a command for build, tests or lint")
        return self


@dataclass(frozen=True)
class Task:
    name: str
    folder: Path
    checks: Checks
    project: Bundle
    hidden: Bundle  # laid over the project once the agent has finished
    solution: Bundle

    @property
    def identity(self) -> list[object]:
        return [self.name, self.checks.model_dump(mode="json"), digest(self.project), digest(self.hidden)]


@dataclass(frozen=True)
class Validation:
    failed: list[str]
    lint: int | None = None
    unstartable: str = ""


def load(folder: Path, configuration: Configuration) -> Task:
    checks, privacy = load_table(folder / FILE, Checks), configuration.privacy(folder)
    if not (folder / "project").is_dir():
        raise ActionError(f"{folder} needs a folder named project, with what the agent is given.")
    hidden, solution = pack_whole(folder / "hidden"), pack_whole(folder / "solution")
    return Task(folder.name, folder, checks, pack(folder / "project", privacy), hidden, solution)


async def validate(task: Task, root: Path, settings: Settings, record: Callable[[Record], None]) -> Validation:
    """Runs the validators in the sandbox. All of them run, so that a run that fails still has its count of lint."""
    try:
        for name, stored in task.hidden.items():
            await to_the_end(asyncio.to_thread(disk.write, root, root / name, stored))
    except ActionError as error:
        return Validation([str(error)])
    checks, failed, lint, unstartable = task.checks, list[str](), None, ""
    runner = CommandRunner(Files(root, lambda _: settings.privacy), settings)
    try:
        for kind, command in (("build", checks.build), ("tests", checks.tests), ("lint", checks.lint)):
            if not command:
                continue
            output = await runner.run(command)
            is_well = output.ok
            if kind == "lint":
                count = sum(bool(checks.lint_pattern.search(line)) for line in output.text.split("\n"))
                lint = count if count or output.ok else None  # a linter that crashed has found nothing either
                is_well = lint is not None and lint <= checks.max_lint
            record(Ran(command, output.result, is_well, sandboxed=True))
            record(Noticed(f"The {kind} validator says:\n{shortened(str(output), LONGEST_OUTPUT)}"))
            if output.could_not_start and not failed:  # after a failed build, it may be what was to be built
                unstartable = f"The {kind} validator cannot start: {output.text.strip()[-200:]}"
            failed += [kind] * (not is_well)
    finally:
        await runner.close()
    return Validation(failed, lint, unstartable)


async def fault_of(task: Task, settings: Settings) -> str:
    """Why the scenario measures nothing, or "" if it fails as it stands and passes with its reference solution."""
    if not (await validated(task, task.project, settings)).failed:
        return "It passes untouched."
    if not task.solution:
        return "It has no folder named solution, so nothing shows that it can be solved."
    solved = await validated(task, task.project | task.solution, settings)
    if not solved.failed:
        return ""
    return solved.unstartable or f"With its solution, this still fails: {', '.join(solved.failed)}."


async def validated(task: Task, files: Bundle, settings: Settings) -> Validation:
    async with scratch_folder("project") as root:
        await to_the_end(asyncio.to_thread(unpack, files, root))
        return await validate(task, root, settings, lambda _: None)
