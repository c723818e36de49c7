"""The tools run, for a command, and job, for one that was left running."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pacenote.agent import commands
from pacenote.agent.events import REFUSED, Noticed, Printing, Question, Ran
from pacenote.agent.merge import listed
from pacenote.agent.permissions import SANDBOXED, UnapprovedError
from pacenote.agent.process import STOPPED, killed
from pacenote.agent.sandbox.overlay import Overlay
from pacenote.agent.shell import Job, Shell
from pacenote.agent.stopping import to_the_end
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.config.arguments import plain_arguments
from pacenote.errors import ActionError

MOST_JOBS, LONGEST_COMMAND = 8, 20_000
HINTS = {
    "resource busy|Read-only file system": "The sandbox keeps protected and excluded files in place.",
    "cross-device": "In the sandbox, move a folder with `mv`: a bare rename fails.",
    "not under version control": "For a file that git does not track, use plain `mv`.",
    "File size limit|File too large": "The sandbox limits the size of a file (agent.max_file_gb).",
}
UNSTAGED = "In the sandbox, git changes only the files and stages nothing."
JOB_WAIT_SECONDS = 2  # for a background command to say something, or to fail
SHOWING_SECONDS, SHOWN_BYTES = 0.25, 16_000  # more than is drawn, so that a long secret is seen from its start
CommandLine = Annotated[str, Field(min_length=1, max_length=LONGEST_COMMAND)]


class CommandTools:
    def __init__(self, context: ToolContext, shell: Shell) -> None:
        self._context = context
        self._shell = shell
        self._background: dict[int, Job] = {}
        self._count = 0

    def tools(self) -> list[Tool]:
        """`job` is offered only once there has been one, since small models reach for whatever is listed."""
        job = replace(self._context.tool("job", self._check_job), is_offered=lambda: self._count > 0)
        return [self._context.tool("run", self._run), job]

    async def close(self) -> None:
        try:
            await self._shell.stop()
            await self._quarantine()
            await self._context.journal.scanner.end()
            for job in self._background.values():
                self._note(job)
        finally:
            await self._shell.close()

    async def _run(self, command: CommandLine, background: bool = False, outside: bool = False) -> ToolResult:
        if background and len(self._background) >= MOST_JOBS:
            raise ActionError(
                f"{MOST_JOBS} jobs are running already. Stop one first.",
                for_user=f"{MOST_JOBS} jobs are running already.",
            )
        commands.refuse_excluded(commands.git_arguments(command), self._context.files)
        outside = outside or commands.needs_the_outside(command, has_sandbox=bool(self._shell.mount))
        with self._noting_refusal(command):
            was_asked = await self._approve(command, outside=outside)
            await self._save_buffers()
        await self._quarantine()
        async with self._context.journal.lock():
            is_sandboxed = bool(self._shell.mount) and not outside
            # A job has to see later edits, which an overlay would hide from it.
            overlay = await self._shell.overlay() if is_sandboxed and not background else None
            job = None
            try:
                frozen = [] if overlay else await self._copy_files(command, is_sandboxed, was_asked)
                job = await self._shell.start(
                    command, outside=outside, background=background, overlay=overlay, frozen=frozen
                )
                await self._wait(job, background)
            finally:
                await to_the_end(self._settle(job, overlay))
        return await self._result(job)

    async def _wait(self, job: Job, background: bool) -> None:
        seconds = self._context.settings.agent.command_seconds
        showing = asyncio.create_task(self._show_output(job))
        try:
            await job.process.wait(JOB_WAIT_SECONDS if background else seconds)
        except BaseException:
            await job.process.end_as(STOPPED)
            raise
        finally:
            showing.cancel()
        if background and job.process.is_running:
            self._count += 1
            self._background[self._count] = job
            job.remarks.append(f"It goes on as job {self._count}.")
        else:
            await job.process.end_as(killed(f"after {seconds:g} s"))

    async def _show_output(self, job: Job) -> None:
        shown = ""
        while True:
            await asyncio.sleep(SHOWING_SECONDS)
            if (tail := job.process.peek(SHOWN_BYTES)) != shown:
                self._context.show(Printing(await self._shell.scrubbed(shown := tail, job)))

    async def _check_job(self, id: int, stop: bool = False) -> ToolResult:
        job = self._background.get(id)
        if job is None:
            raise ActionError(f"There is no job {id}.")
        await job.process.wait(0 if stop else JOB_WAIT_SECONDS)
        if stop or not job.process.is_running:
            await job.process.end_as(STOPPED)
        async with self._context.journal.lock():
            await to_the_end(self._settle(job, None))
        return await self._result(job)

    async def _settle(self, job: Job | None, overlay: Overlay | None) -> None:
        """Merges and records what the command has changed so far, however it ended."""
        journal = self._context.journal
        try:
            remarks = list(filter(None, [await self._quarantine()]))
            if job:
                await self._shell.check(job)
                job.remarks += remarks + (await journal.merge(overlay) if overlay and not job.is_withheld else [])
        finally:
            if overlay:
                await asyncio.to_thread(overlay.discard)
            self._background = {
                n: each for n, each in self._background.items() if each is not job or each.process.is_running
            }
            await (journal.scanner.catch_up() if self._background else journal.scanner.end())
            if job and not job.process.is_running:
                self._note(job)

    async def _copy_files(self, command: str, is_sandboxed: bool, was_asked: bool) -> list[Path]:
        """Copies files for undo. Returns those too large, for the sandbox to freeze; outside it, the user decides."""
        scanner = self._context.journal.scanner
        not_kept = await scanner.begin()
        scanner.is_sandboxed |= is_sandboxed
        if not_kept and was_asked and not is_sandboxed:
            text = "These are too large to copy first, so no undo could bring them back. Run it all the same?"
            question = Question(text, listed(self._context.files, not_kept), always="commands that cannot be undone")
            with self._noting_refusal(command):
                await self._context.permissions.require(question)
        return not_kept

    async def _approve(self, command: str, *, outside: bool) -> bool:
        """Gets approval for the command. Returns False if the allow-list covers it, so that none was needed."""
        permissions = self._context.permissions
        if outside:
            question = Question("Run this outside the sandbox, with your files, keys and network?", command, "sh")
        elif self._shell.mount:
            if permissions.lists(command):
                return False
            question = Question("Run this in the sandbox?", command, "sh", SANDBOXED)
        else:
            if permissions.lists(command) and commands.stays_inside(plain_arguments(command)[1:], self._context.files):
                return False
            question = Question("Run this? There is no sandbox.", command, "sh")
        await permissions.require(question)
        return True

    @contextmanager
    def _noting_refusal(self, command: str) -> Iterator[None]:
        try:
            yield
        except UnapprovedError:
            self._context.record(Ran(command, REFUSED, False, False))
            raise

    async def _save_buffers(self) -> None:
        files = self._context.files
        unsaved = {path: own for path, own in (await files.unsaved()).items() if not files.is_excluded(str(path))}
        if unsaved and files.editor:
            names = "\n".join(map(files.name_of, unsaved))
            question = Question("Save these files, so that the command sees them?", names, always="all saves")
            await self._context.permissions.require(question)
            await files.editor.save(list(unsaved.values()))

    async def _quarantine(self) -> str:
        if remark := await self._shell.quarantine():
            self._context.record(Noticed(remark))
        return remark

    def _note(self, job: Job) -> None:
        state = job.process.state
        self._context.record(Ran(job.command, str(state), state.ok and not job.is_withheld, job.sandboxed))

    async def _result(self, job: Job) -> ToolResult:
        await self._context.files.unsaved()  # the editor reloads what has changed
        output, remarks, job.remarks = (await self._shell.output_of(job)).rstrip(), job.remarks, []
        remarks += [hint for error, hint in HINTS.items() if job.sandboxed and re.search(error, output)]
        remarks += [UNSTAGED] * (job.sandboxed and commands.moves_with_git(job.command))
        ok = (job.process.state.ok or job.process.state == STOPPED) and not job.is_withheld
        return ToolResult("\n".join(filter(None, [output, *remarks, f"[{job.process.state}]"])), ok)
