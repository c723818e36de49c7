"""Starts a run's commands, in the sandbox or outside it, and clears up after them."""

import asyncio
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pacenote.agent import leaks
from pacenote.agent.process import Process
from pacenote.agent.sandbox import environment
from pacenote.agent.sandbox.bubblewrap import Sandbox
from pacenote.agent.sandbox.survey import Survey, Surveyor
from pacenote.agent.sandbox.sweep import sweep
from pacenote.config.schema import Settings
from pacenote.errors import ActionError
from pacenote.workspace.files import Files


@dataclass
class Job:
    command: str
    process: Process
    sandboxed: bool


class Shell:
    def __init__(self, files: Files, settings: Settings, aside: Path, *, has_sandbox: bool) -> None:
        """`aside` takes the protected files that a command makes."""
        self.sandbox = Sandbox(files, settings.agent.readable) if has_sandbox else None
        self._files = files
        self._settings = settings
        self._aside = aside
        self._surveyor = Surveyor(files, files.rules_in)
        self._sweeper = Surveyor(files, lambda _: ())  # a command may have written the rules, or broken them
        self._survey = self._swept = Survey()
        self._saves = Counter[Path]()
        self._jobs: list[Job] = []  # since the last sweep, and those still running

    async def start(self, command: str, *, outside: bool, background: bool) -> Job:
        shell = shutil.which("bash") or shutil.which("sh")
        if shell is None:
            raise ActionError("There is neither bash nor sh on PATH, so no command can run.")
        arguments, sandbox = [shell, "-c", command], None if outside else self.sandbox
        if sandbox:
            sandbox.reserve()
            if background:
                await sandbox.share_network()
        self._survey = await asyncio.to_thread(self._surveyor.survey)
        if sandbox:
            self._swept, self._saves = await asyncio.to_thread(self._sweeper.survey), self._users_saves()
            is_busy = any(job.sandboxed and job.process.is_running for job in self._jobs)
            arguments = await asyncio.to_thread(sandbox.prefix, self._survey, is_busy=is_busy) + arguments
        env = environment.approved(self._settings) if outside else environment.keyless()
        self._jobs.append(Job(command, await Process.start(arguments, self._files.root, env), sandbox is not None))
        return self._jobs[-1]

    async def output_of(self, job: Job) -> str:
        secrets = environment.secret_values(self._settings)
        return await asyncio.to_thread(
            leaks.scrubbed, job.process.take(), self._files, self._survey.own_hidden, secrets
        )

    async def sweep(self) -> str:
        """After each command, and before the next. Says what was taken away, if anything."""
        jobs, self._jobs = self._jobs, [job for job in self._jobs if job.process.is_running]
        if not any(job.sandboxed for job in jobs):
            return ""
        before, after = self._swept, await asyncio.to_thread(self._sweeper.survey)
        was_approved = not jobs[-1].sandboxed and not jobs[-1].process.is_running
        if was_approved:  # that command may write them, and its work cannot be told from a background one's
            self._swept = after
            return ""
        moved = await asyncio.to_thread(sweep, before, after, self._users_saves() - self._saves, self._aside)
        names = ", ".join(map(self._files.name_of, moved))
        return names and f"A command may not make {names}. Moved to {self._aside}."

    async def stop(self) -> None:
        await asyncio.gather(*(job.process.end("stopped") for job in self._jobs))

    async def close(self) -> None:
        if self.sandbox:
            await self.sandbox.close()

    def _users_saves(self) -> Counter[Path]:
        return Counter(self._files.editor.saves if self._files.editor else ())
