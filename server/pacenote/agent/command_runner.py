"""Runs commands to their end without asking anyone, in a workspace that is thrown away afterwards."""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass

from pacenote.agent import leaks
from pacenote.agent.process import Process, ProcessState, killed, start_process, through_a_shell
from pacenote.agent.sandbox import environment
from pacenote.agent.sandbox.bubblewrap import Sandbox, WorkspaceMount
from pacenote.agent.sandbox.survey import Surveyor
from pacenote.children import with_watchdog
from pacenote.config.schema import Settings
from pacenote.workspace.files import Files

NO_MODULE = re.compile(r"\S*python[\d.]*: No module named ")


@dataclass(frozen=True)
class Output:
    text: str  # with no secret in it
    state: ProcessState
    seconds: float

    @property
    def result(self) -> str:
        return str(self.state)

    @property
    def ok(self) -> bool:
        return self.state.code == 0

    @property
    def could_not_start(self) -> bool:
        return self.state.code in (126, 127) or bool(NO_MODULE.match(self.text))

    def __str__(self) -> str:
        return f"{self.text.rstrip()}\n[{self.result}]".lstrip()


class CommandRunner:
    def __init__(self, files: Files, settings: Settings, mount: WorkspaceMount | None = None) -> None:
        self.files = files
        self._settings = settings
        self._mount = mount or WorkspaceMount(files.root)
        self._sandbox: Sandbox | None = None  # until a command needs it
        self._prefix: list[str] = []

    async def run(self, command: str, seconds: float | None = None) -> Output:
        """Runs it in the sandbox, with no network or keys. It writes no bytecode, which could hide a later edit."""
        sandbox = self._sandbox = self._sandbox or Sandbox(self.files, self._settings.agent, self._mount)
        if not self._prefix:  # once only: after a command, any path in the workspace may be a link
            survey = await asyncio.to_thread(Surveyor(self.files, self.files.rules_in).survey)
            self._prefix = await asyncio.to_thread(sandbox.prefix, survey)
        env = environment.keyless() | {"PYTHONDONTWRITEBYTECODE": "1"}
        seconds = seconds or self._settings.agent.command_seconds
        return await self._finish(sandbox.start(self._prefix, command, env), seconds)

    async def run_outside(self, command: str, env: Mapping[str, str], seconds: float) -> Output:
        """Runs it without the sandbox. Use this only for a command that the user has named."""
        arguments = with_watchdog(through_a_shell(command))
        return await self._finish(start_process(arguments, self.files.root, env), seconds)

    async def close(self) -> None:
        if self._sandbox:
            await self._sandbox.close()

    async def _finish(self, starting: Awaitable[Process], seconds: float) -> Output:
        started, process = time.monotonic(), await starting
        try:
            await process.wait(seconds)
        finally:
            await process.end_as(killed(f"after {seconds:.0f} s"))
        secrets = environment.secret_values(self._settings)
        text = await asyncio.to_thread(leaks.scrubbed, process.take(), "", self.files, [], secrets)
        # A model's tools take paths from the project's root, which may be elsewhere for them.
        text = text.replace(f"{self._mount.root}{os.sep}", "")
        return Output(text, process.state, time.monotonic() - started)
