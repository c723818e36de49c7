"""API keys, from a variable or a command. No message here ever holds a key or a command's output."""

import asyncio
import os
import subprocess
from pathlib import Path

from pacenote.children import Child
from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError

COMMAND_SECONDS = 60  # a password manager may ask the user first
RETRY_SECONDS = 30


class ApiKey:
    def __init__(self, settings: ModelSettings, usual_variable: str = "", value: str = "") -> None:
        self._command = settings.api_key_command
        self._variable = settings.api_key_env or usual_variable
        self._value = value
        self._running: asyncio.Task[str] | None = None

    @property
    def remedy(self) -> str:
        if self._command:
            return "Check what api_key_command prints."
        return f"Check ${self._variable}." if self._variable else "Set api_key_env or api_key_command."

    async def get(self) -> str:
        if not self._value and (self._command or self._variable):
            key = (await self._from_command() if self._command else os.environ.get(self._variable, "")).strip()
            if not key:
                raise ModelError(f"The API key is missing or empty. {self.remedy}", retry_after=RETRY_SECONDS)
            if not (key.isascii() and key.isprintable()):
                raise ModelError(f"The API key is not one line of ASCII. {self.remedy}", retry_after=RETRY_SECONDS)
            self._value = key
        return self._value

    def forget(self) -> None:
        """Drops a command's key after a refusal, so that the command can give a fresh one."""
        if self._command:
            self._value = ""

    def redact(self, text: str) -> str:
        return text.replace(self._value, "[key]") if self._value else text

    async def _from_command(self) -> str:
        # Shared and shielded, or each keystroke would start another prompt for the password.
        running = self._running = self._running or asyncio.create_task(self._run())
        try:
            return await asyncio.shield(running)
        finally:
            if running.done():
                self._running = None

    async def _run(self) -> str:
        # Not in the repository, whose files must not decide what runs.
        child = await Child.start(self._command, Path.home(), stdin=subprocess.DEVNULL)
        try:
            async with asyncio.timeout(COMMAND_SECONDS):
                output = await child.output.read()
                await child.wait()
            if not child.exit_code:
                return output.decode(errors="replace").strip().partition("\n")[0]
            outcome = f"exited with {child.exit_code}"
        except TimeoutError:
            outcome = f"took over {COMMAND_SECONDS} s"
        finally:
            await child.end()
        raise ModelError(f"api_key_command {outcome}. Try it in a terminal.", retry_after=RETRY_SECONDS)
