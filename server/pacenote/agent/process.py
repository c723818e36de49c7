"""One running command, with the start and the end of its output."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from pacenote.errors import ActionError

KEPT_BYTES = 100_000  # at each end
MOST_BYTES = 20_000_000  # between two looks at it; more, and it is killed
DRAIN_SECONDS = 1
# The outer parentheses keep the watcher from being the program's child, which it might wait for.
TETHER = """( (while kill -0 $PPID && kill -0 $$; do sleep 0.5; done; kill -s KILL -- -$$) > /dev/null 2>&1 & )
exec "$@\""""
# `git log | head` ends git by SIGPIPE, which is no failure.
WITHOUT_BROKEN_PIPES = "trap '[ $? != 141 ] || exit 0' EXIT; "
EARLY_READER = re.compile(r"\|&?\s*(?:head\b|(?:[ef]?grep|rg)\b[^|;&\n]* (?:-\w*[qml]|--quiet|--max-count))")
BRANCHING = re.compile(r"\|[\s\S]*(?:&&|\|\|)|\b(?:if|while|until) |\bset +-\w*e")
# In place of pipefail: a failure before a pipe steers nothing, but decides the exit code. The colon keeps $_.
WATCHING_PIPES = """_watch() { while [ $# -gt 1 ]; do case $1 in 0 | 141) ;; *) _failed=$1 ;; esac; shift; done; }; \
trap '_code=$?; [ $_code != 0 ] || exit ${_failed:-0}' EXIT; \
trap '{ _last=$_ _codes=${PIPESTATUS[*]}; IFS=" " eval _watch \\$_codes; : "$_last"; } 2> /dev/null' DEBUG; """


def through_a_shell(command: str) -> list[str]:
    """With pipefail, or `pytest | tail` would succeed whatever became of pytest."""
    if bash := shutil.which("bash"):
        if not BRANCHING.search(command):
            return [bash, "-o", "pipefail", "-c", WITHOUT_BROKEN_PIPES + command]
        if EARLY_READER.search(command):  # under pipefail, `git log | grep -q fix && …` would take the wrong branch
            return [bash, "-c", WATCHING_PIPES + command]
        return [bash, "-o", "pipefail", "-c", command]
    if shell := shutil.which("sh"):
        return [shell, "-c", f"(set -o pipefail) 2> /dev/null && set -o pipefail; {command}"]
    raise ActionError("There is neither bash nor sh on PATH, so no command can run.")


def tethered(arguments: list[str]) -> list[str]:
    """For a program that leads a process group outside the sandbox: the group dies even if Pacenote is killed."""
    return arguments if sys.platform == "win32" else ["/bin/sh", "-c", TETHER, "sh", *arguments]


class Process(asyncio.SubprocessProtocol):
    """Not asyncio's own class, whose `wait` lasts as long as any child of the command holds the pipe."""

    def __init__(self) -> None:
        self.ending = ""  # why it was killed, if it was
        self._transport: asyncio.SubprocessTransport | None = None
        self._head, self._tail, self._length = bytearray(), bytearray(), 0
        self._exited, self._drained = asyncio.Event(), asyncio.Event()

    @classmethod
    async def start(cls, arguments: list[str], folder: Path, env: Mapping[str, str]) -> Self:
        try:
            _, process = await asyncio.get_running_loop().subprocess_exec(
                cls,
                *arguments,
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ActionError(f"The command could not start: {error}.") from None
        return process

    @property
    def pid(self) -> int:
        assert self._transport
        return self._transport.get_pid()

    @property
    def is_running(self) -> bool:
        return not self._exited.is_set()

    @property
    def ok(self) -> bool:
        return self.result in ("running", "exit 0")

    @property
    def result(self) -> str:
        assert self._transport
        return self.ending or ("running" if self.is_running else f"exit {self._transport.get_returncode()}")

    async def wait(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), seconds)
            await asyncio.wait_for(self._drained.wait(), DRAIN_SECONDS)

    async def end(self, reason: str) -> None:
        assert self._transport
        self.kill(reason)
        await self.wait(DRAIN_SECONDS)
        self._transport.close()

    def take(self) -> str:
        """What it has written since the last time. A line that is cut goes whole, as part of a secret is not masked."""
        head, tail, is_cut = self._head, self._tail, self._length > len(self._head) + len(self._tail)
        self._head, self._tail, self._length = bytearray(), bytearray(), 0
        if is_cut:
            note = f"\n[… Only whole lines within the first and last {KEPT_BYTES:,} bytes are kept.]\n"
            head, tail = head.rpartition(b"\n")[0] + note.encode(), tail.partition(b"\n")[2]
        return (head + tail).decode(errors="replace")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_BYTES:]
        self._length += len(data)
        if self._length > MOST_BYTES:
            self.kill(f"killed after {MOST_BYTES:,} bytes of output")

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._drained.set()

    def process_exited(self) -> None:
        self.kill("")  # whatever it left behind
        self._exited.set()

    def kill(self, reason: str) -> None:
        assert self._transport
        if self.is_running:
            self.ending = self.ending or reason
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    self._transport.kill()
                else:
                    os.killpg(self.pid, signal.SIGKILL)
