"""Starts a run's commands, in the sandbox or outside it, and clears up after them."""

import asyncio
import os
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pacenote.agent import leaks
from pacenote.agent.process import Process, tethered
from pacenote.agent.sandbox import environment
from pacenote.agent.sandbox.bubblewrap import Guise, Sandbox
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
    hidden: dict[Path, int | None]  # with the inode of each


class Shell:
    def __init__(self, files: Files, settings: Settings, aside: Path, guise: Guise | None) -> None:
        """`aside` takes the protected files that a command makes. With no `guise`, there is no sandbox."""
        self.guise = guise
        self._sandbox: Sandbox | None = None  # until a command needs it
        self._files = files
        self._settings = settings
        self._aside = aside
        self._surveyor = Surveyor(files, files.rules_in)
        self._sweeper = Surveyor(files, lambda _: ())  # a command may have written the rules, or broken them
        self._survey = self._swept = Survey()
        self._saves = Counter[Path]()
        self._jobs: list[Job] = []  # since the last sweep, and those still running

    async def start(self, command: str, *, outside: bool, background: bool) -> Job:
        arguments, sandbox = through_a_shell(command), None
        if self.guise and not outside:
            sandbox = self._sandbox = self._sandbox or Sandbox(self._files, self._settings.agent.readable, self.guise)
            await sandbox.reserve()
            if background:
                await sandbox.share_network()
        self._survey = await asyncio.to_thread(self._surveyor.survey)
        if sandbox:
            if not self.is_busy:  # or what a job has just made would count as having been there
                self._swept, self._saves = await asyncio.to_thread(self._sweeper.survey), self._files.saves()
            arguments = await asyncio.to_thread(sandbox.prefix, self._survey, is_busy=self.is_busy) + arguments
        else:
            arguments = tethered(arguments)
        env = environment.approved(self._settings) if outside else environment.keyless()
        hidden = _identities(self._survey.own_hidden if sandbox else ())
        self._jobs.append(Job(command, await Process.start(arguments, self._files.root, env), bool(sandbox), hidden))
        return self._jobs[-1]

    @property
    def is_busy(self) -> bool:
        return any(job.sandboxed for job in self._jobs)

    async def output_of(self, job: Job) -> str:
        """Replacing a file, as many editors do on saving, takes away the mount that hid it."""
        if job.hidden != _identities(job.hidden):
            await job.process.end("killed")
            job.process.take()
            return "An excluded file was replaced while this ran, so its output is withheld. Run it again."
        secrets, hidden = environment.secret_values(self._settings), self._survey.own_hidden
        return await asyncio.to_thread(leaks.scrubbed, job.process.take(), job.command, self._files, hidden, secrets)

    async def sweep(self) -> str:
        """After each command, and before the next. Says what was taken away, if anything."""
        was_busy, self._jobs = self.is_busy, [job for job in self._jobs if job.process.is_running]
        if not was_busy:
            return ""
        saved = self._files.saves() - self._saves
        swept = await asyncio.to_thread(sweep, self._swept, self._sweeper, saved, self._aside)
        moved, stuck = (", ".join(map(self._files.name_of, paths)) for paths in swept)
        remarks = [
            moved and f"A command may not make {moved}. Moved to {self._aside}.",
            stuck and f"A command has made {stuck}, which could not be taken away. Check before you use this folder.",
        ]
        return " ".join(filter(None, remarks))

    async def stop(self) -> None:
        await asyncio.gather(*(job.process.end("stopped") for job in self._jobs))

    async def close(self) -> None:
        if self._sandbox:
            await self._sandbox.close()


def through_a_shell(command: str) -> list[str]:
    shell = shutil.which("bash") or shutil.which("sh")
    if shell is None:
        raise ActionError("There is neither bash nor sh on PATH, so no command can run.")
    return [shell, "-c", command]


def _identities(paths: Iterable[Path]) -> dict[Path, int | None]:
    return {path: os.lstat(path).st_ino if os.path.lexists(path) else None for path in paths}
