"""run, and job for a command that was left running."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from pydantic import Field

from pacenote.agent import commands
from pacenote.agent.events import Noticed, Question, Ran
from pacenote.agent.permissions import SANDBOXED
from pacenote.agent.shell import Job, Shell
from pacenote.agent.tools.base import Arguments, Bench, Result, Tool
from pacenote.config.arguments import plain_arguments
from pacenote.errors import ActionError

MOST_JOBS, LONGEST_COMMAND = 8, 20_000
MOUNT_ERROR = re.compile(r"resource busy|cross-device|Read-only file system")
GLANCE_SECONDS = 2  # for a background command to say something, or to fail


class Run(Arguments):
    command: str = Field(min_length=1, max_length=LONGEST_COMMAND)
    background: bool = False
    outside: bool = False


class Look(Arguments):
    id: int
    stop: bool = False


class CommandTools:
    def __init__(self, bench: Bench, shell: Shell) -> None:
        self._bench = bench
        self._shell = shell
        self._background: dict[int, Job] = {}
        self._count = 0

    def tools(self) -> list[Tool]:
        """`job` is offered only once there has been one, since small models reach for whatever is listed."""
        job = replace(self._bench.tool("job", Look, self._look), is_offered=lambda: self._count > 0)
        return [self._bench.tool("run", Run, self._run), job]

    async def close(self) -> None:
        try:
            await self._shell.stop()
            for job in self._background.values():
                self._note(job)
            await self._sweep()
            if self._background:
                await self._bench.journal.catch_up()
        finally:
            await self._shell.close()

    async def _run(self, given: Run) -> Result:
        if given.background and len(self._background) >= MOST_JOBS:
            raise ActionError(f"{MOST_JOBS} jobs are running already. Stop one first.")
        commands.refuse_excluded(commands.git_arguments(given.command), self._bench.files)
        outside = given.outside or commands.needs_the_outside(given.command)
        await self._approve(given.command, outside=outside)
        await self._save_buffers()
        await self._sweep()
        seconds, job = self._bench.settings.agent.command_seconds, None
        try:
            async with self._watching() as remarks:
                job = await self._shell.start(given.command, outside=outside, background=given.background)
                try:
                    await job.process.wait(GLANCE_SECONDS if given.background else seconds)
                except BaseException:
                    await job.process.end("stopped")
                    raise
                if not (given.background and job.process.is_running):
                    await job.process.end(f"killed after {seconds:g} s")
        finally:
            if job and not job.process.is_running:
                self._note(job)
        if job.process.is_running:
            self._count += 1
            self._background[self._count] = job
            remarks.append(f"It goes on as job {self._count}.")
        return await self._result(job, remarks)

    async def _look(self, given: Look) -> Result:
        job = self._background.get(given.id)
        if job is None:
            raise ActionError(f"There is no job {given.id}.")
        async with self._watching() as remarks:
            await job.process.wait(0 if given.stop else GLANCE_SECONDS)
            if given.stop or not job.process.is_running:
                await job.process.end("stopped")
        if not job.process.is_running:
            self._note(self._background.pop(given.id))
        return await self._result(job, remarks)

    async def _approve(self, command: str, *, outside: bool) -> None:
        permissions = self._bench.permissions
        if outside:
            question = Question("Run this outside the sandbox, with your files, keys and network?", command, "sh")
        elif self._shell.guise:
            if permissions.lists(command):
                return
            question = Question("Run this in the sandbox?", command, "sh", SANDBOXED)
        else:
            if permissions.lists(command) and commands.stays_inside(plain_arguments(command)[1:], self._bench.files):
                return
            question = Question("Run this? There is no sandbox.", command, "sh")
        await permissions.require(question)

    async def _save_buffers(self) -> None:
        files = self._bench.files
        unsaved = {path: own for path, own in (await files.unsaved()).items() if not files.is_excluded(str(path))}
        if unsaved and files.editor:
            names = "\n".join(map(files.name_of, unsaved))
            question = Question("Save these files, so that the command sees them?", names, always="all saves")
            await self._bench.permissions.require(question)
            await files.editor.save(list(unsaved.values()))

    @asynccontextmanager
    async def _watching(self) -> AsyncIterator[list[str]]:
        remarks: list[str] = []
        async with self._bench.journal.watching(beside_a_job=bool(self._background)):
            try:
                yield remarks
            finally:
                remarks += filter(None, [await self._sweep()])
        await self._bench.files.unsaved()  # the editor reloads what has changed

    async def _sweep(self) -> str:
        if remark := await self._shell.sweep():
            self._bench.record(Noticed(remark))
        return remark

    def _note(self, job: Job) -> None:
        self._bench.record(Ran(job.command, job.process.result, job.process.is_well, job.sandboxed))

    async def _result(self, job: Job, remarks: list[str]) -> Result:
        output = (await self._shell.output_of(job)).rstrip()
        if job.sandboxed and MOUNT_ERROR.search(output):
            remarks.append("The sandbox keeps protected and excluded files in place, and the folders above them.")
        is_well = job.process.is_well or job.process.result == "stopped"
        return Result("\n".join(filter(None, [output, *remarks, f"[{job.process.result}]"])), is_well)
