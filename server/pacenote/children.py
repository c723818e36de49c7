"""Starts, watches and ends child processes.

None outlives Pacenote, even if that is killed: a child of our own stops when its standard input closes
(`when_parent_ends`), and any other program that may run for long is started `with_watchdog`. On Windows, a job object
does the work of both the process group and the watchdog. The one exception is the shared engine, which is started
detached and ends itself.
"""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, TextIO

if sys.platform == "win32":
    from pacenote.job_object import CREATE_SUSPENDED, JobObject

    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED}
    DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    OWN_GROUP: dict[str, Any] = {"start_new_session": True}
    DETACHED = OWN_GROUP

DRAIN_SECONDS, KILL_SECONDS = 1, 5
LONGEST_LINE = 2**26  # bytes
# The outer parentheses keep the watchdog from being the program's child, which it might wait for.
WATCHDOG = """( (while kill -0 $PPID && kill -0 $$; do sleep 0.5; done; kill -s KILL -- -$$) > /dev/null 2>&1 & )
exec "$@\""""


class Child(asyncio.SubprocessProtocol):
    """A running program. Not asyncio's own class, whose `wait` lasts as long as any grandchild holds the pipe."""

    _transport: asyncio.SubprocessTransport

    def __init__(self, own_group: bool) -> None:
        self.output = asyncio.StreamReader(LONGEST_LINE)
        self._own_group = own_group
        if sys.platform == "win32":
            self._job = JobObject() if own_group else None
        self._exited, self._drained = asyncio.Event(), asyncio.Event()

    @classmethod
    async def start(
        cls,
        command: Sequence[str] | str,
        folder: Path | None = None,
        env: Mapping[str, str] | None = None,
        *,
        stdin: int = subprocess.PIPE,
        stderr: int | IO[bytes] | None = subprocess.DEVNULL,
        own_group: bool = False,
    ) -> Self:
        """A string goes to the shell. Ctrl+C does not reach a child in its `own_group`, and the group ends with it."""
        loop = asyncio.get_running_loop()
        spawn, words = (
            (loop.subprocess_shell, [command]) if isinstance(command, str) else (loop.subprocess_exec, command)
        )
        group = OWN_GROUP if own_group else {}
        _, child = await spawn(lambda: cls(own_group), *words, cwd=folder, env=env, stdin=stdin, stderr=stderr, **group)
        if sys.platform == "win32" and child._job:
            try:
                child._job.adopt(child.pid)
            except OSError:
                await child.end()
                raise
        return child

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    @property
    def exit_code(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def is_running(self) -> bool:
        return not self._exited.is_set()

    def send(self, data: bytes) -> None:
        self._transport.get_pipe_transport(0).write(data)  # type: ignore[union-attr]

    async def wait(self, seconds: float | None = None) -> None:
        """Returns once it has exited and its output is in, or after `seconds`."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), seconds)
            await asyncio.wait_for(self._drained.wait(), DRAIN_SECONDS)

    def kill(self) -> None:
        if sys.platform == "win32" and self._job:
            self._job.kill()
        with suppress(ProcessLookupError, PermissionError):
            if self.is_running and self._own_group and sys.platform != "win32":
                os.killpg(self.pid, signal.SIGKILL)
            elif self.is_running:
                self._transport.kill()

    async def end(self, grace: float = 0) -> None:
        """Closes its input, gives it `grace` seconds to exit, and then kills it."""
        if stdin := self._transport.get_pipe_transport(0):
            stdin.close()
        if grace:
            await self.wait(grace)
        self.kill()
        await self.wait(KILL_SECONDS)
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        if stdout := transport.get_pipe_transport(1):
            self.output.set_transport(stdout)  # which pauses the child while too much is unread

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output.feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.output.feed_eof()
            self._drained.set()

    def process_exited(self) -> None:
        if self._own_group:
            self.kill()  # whatever it left behind
        self._exited.set()


async def start_detached(command: Sequence[str], env: Mapping[str, str]) -> bytes:
    """Starts a program that outlives this one, in no project's folder, and returns the first line that it prints."""

    def start() -> bytes:
        quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=Path(sys.executable).parent, env=env, **quiet, **DETACHED)
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdout
        with process.stdout:
            return bytes(process.stdout.readline())

    return await asyncio.to_thread(start)


def python(module: str, *arguments: str) -> list[str]:
    """The command that runs a module's `main`. -P keeps the working folder, which is untrusted, off the path."""
    return [sys.executable, "-P", "-c", f"from {module} import main; main()", *arguments]


def with_watchdog(arguments: list[str]) -> list[str]:
    """Wraps a program that leads its own process group, so that the group dies even if Pacenote is killed."""
    return arguments if sys.platform == "win32" else ["/bin/sh", "-c", WATCHDOG, "sh", *arguments]


def when_parent_ends(stop: Callable[[], object]) -> threading.Thread:
    """In a child that has read its input: calls `stop` in another thread once that input closes."""

    descriptor = take_input()

    def watch() -> None:
        while os.read(descriptor, 1024):
            pass
        stop()

    (thread := threading.Thread(target=watch, daemon=True)).start()
    return thread


def take_input() -> int:
    """Returns a descriptor on which a thread may wait for standard input.

    On Windows, a waiting read holds up every other use of that pipe, and NumPy's libraries look at standard input as
    they load. So there the pipe gets a new descriptor, and standard input becomes empty.
    """
    if sys.platform != "win32":
        return sys.stdin.fileno()
    descriptor, empty = os.dup(sys.stdin.fileno()), os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, sys.stdin.fileno())
    os.close(empty)
    return descriptor


def pipe_to_parent() -> TextIO:
    """In a child: takes standard output for messages, and sends whatever libraries print to standard error."""
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return pipe
