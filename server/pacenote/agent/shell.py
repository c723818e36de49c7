"""Starts a run's commands, in the sandbox or outside it, and clears up after them."""

import asyncio
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pacenote.agent import commands, leaks
from pacenote.agent.process import STOPPED, Process, killed, start_process, through_a_shell
from pacenote.agent.sandbox import environment, quarantine
from pacenote.agent.sandbox.bubblewrap import Sandbox, WorkspaceMount
from pacenote.agent.sandbox.overlay import Overlay
from pacenote.agent.sandbox.survey import Survey, Surveyor
from pacenote.children import with_watchdog
from pacenote.config.schema import Settings
from pacenote.workspace.files import Files


@dataclass
class Job:
    command: str
    process: Process
    sandboxed: bool
    overlay: Overlay | None  # with none, it writes to the workspace directly
    hidden: dict[Path, int | None]  # with the inode of each
    remarks: list[str] = field(default_factory=list)
    is_withheld: bool = False


class Shell:
    def __init__(self, files: Files, settings: Settings, folder: Path, mount: WorkspaceMount | None) -> None:
        """`folder` is the run's own. With no `mount`, there is no sandbox."""
        self.mount = mount
        self._sandbox: Sandbox | None = None  # until a command needs it
        self._files = files
        self._settings = settings
        self._folder = folder
        self._surveyor = Surveyor(files, files.rules_in)
        self._ruleless = Surveyor(files, lambda _: ())  # a command may have written the rules, or broken them
        self._survey = self._baseline = Survey()
        self._saves = Counter[Path]()
        self._jobs: list[Job] = []  # since the last quarantine, and those still running

    async def overlay(self) -> Overlay | None:
        """Makes an overlay for a sandboxed command, or returns None where this system can mount none."""
        return await asyncio.to_thread(self._opened().overlay)

    async def start(
        self, command: str, *, outside: bool, background: bool, overlay: Overlay | None, frozen: Sequence[Path]
    ) -> Job:
        """Starts a command. In the sandbox, the paths in `frozen` are read-only."""
        sandbox, root = self._opened() if self.mount and not outside else None, self._files.root
        if sandbox and background:
            await sandbox.share_network()
        if sandbox and not overlay:
            await self._take_baseline(sandbox)
        self._survey = await asyncio.to_thread(self._surveyor.survey)
        if sandbox:
            prefix = await asyncio.to_thread(sandbox.prefix, self._survey, overlay, frozen, is_busy=self.is_busy)
            process = await sandbox.start(prefix, command, environment.activated(environment.keyless(), root))
        else:
            env = environment.approved(self._settings) if outside else environment.keyless()
            env = environment.activated(env, root, [name for name, _ in commands.programs(command)])
            process = await start_process(with_watchdog(through_a_shell(command)), root, env)
        hidden = _identities(self._survey.own_hidden if sandbox else ())
        remarks = sandbox.new_problems() if sandbox else []
        self._jobs.append(Job(command, process, bool(sandbox), overlay, hidden, remarks))
        return self._jobs[-1]

    @property
    def is_busy(self) -> bool:
        """Whether a sandboxed command may have written to the workspace since the last quarantine."""
        return any(job.sandboxed and not job.overlay for job in self._jobs)

    async def check(self, job: Job) -> None:
        """Withholds the job's results if an excluded file appeared after it started, since no mount hid that."""
        if job.sandboxed and not job.is_withheld:
            now = _identities((await asyncio.to_thread(self._surveyor.survey)).own_hidden)
            if job.overlay:  # where the mount outlasts the file's replacement
                job.is_withheld = not now.keys() <= job.hidden.keys()
            else:
                job.is_withheld = not now.items() <= job.hidden.items()
        if job.is_withheld:
            await job.process.end_as(killed())

    async def output_of(self, job: Job) -> str:
        output = job.process.take()
        if job.is_withheld:
            lost = "its output and its changes are" if job.overlay else "its output is"
            return f"An excluded file was made or replaced while this ran, so {lost} withheld. Run it again."
        return await self.scrubbed(output, job)

    async def scrubbed(self, output: str, job: Job) -> str:
        secrets, hidden = environment.secret_values(self._settings), self._survey.own_hidden
        return await asyncio.to_thread(leaks.scrubbed, output, job.command, self._files, hidden, secrets)

    async def quarantine(self) -> str:
        """Moves aside protected files that commands have made, and says which. Call it between commands."""
        was_busy, self._jobs = self.is_busy, [job for job in self._jobs if job.process.is_running]
        if not (was_busy and self._sandbox):
            return ""
        saved = self._files.saves() - self._saves
        remark = await asyncio.to_thread(quarantine.move_aside, self._baseline, self._ruleless, saved, self._folder)
        if not self.is_busy:
            self._sandbox.baseline_file.unlink(missing_ok=True)
        return remark

    async def stop(self) -> None:
        await asyncio.gather(*(job.process.end_as(STOPPED) for job in self._jobs))

    async def close(self) -> None:
        if self._sandbox:
            await self._sandbox.close()

    def _opened(self) -> Sandbox:
        assert self.mount
        self._sandbox = self._sandbox or Sandbox(self._files, self._settings.agent, self.mount, self._folder)
        return self._sandbox

    async def _take_baseline(self, sandbox: Sandbox) -> None:
        await sandbox.reserve()
        if not self.is_busy:  # or what a job has just made would count as having been there
            self._baseline, self._saves = await asyncio.to_thread(self._ruleless.survey), self._files.saves()
            quarantine.save_baseline(sandbox.baseline_file, self._files.root, self._baseline, self._folder)


def _identities(paths: Iterable[Path]) -> dict[Path, int | None]:
    return {path: os.lstat(path).st_ino if os.path.lexists(path) else None for path in paths}
