"""One of the agent's commands as a running process: its shell, its output and how it ended."""

import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pacenote import programs
from pacenote.children import Child
from pacenote.errors import ActionError

KEPT_BYTES = 100_000  # at each end
MOST_BYTES = 20_000_000  # between two calls of `take`; more, and it is killed
# `git log | head` ends git by SIGPIPE, which is no failure.
WITHOUT_BROKEN_PIPES = "trap '[ $? != 141 ] || exit 0' EXIT; "
EARLY_READER = re.compile(r"\|&?\s*(?:head\b|(?:[ef]?grep|rg)\b[^|;&\n]* (?:-\w*[qml]|--quiet|--max-count))")
BRANCHING = re.compile(r"\|[\s\S]*(?:&&|\|\|)|\b(?:if|while|until) |\bset +-\w*e")
# In place of pipefail: a failure before a pipe steers nothing, but decides the exit code. The colon keeps $_.
WATCHING_PIPES = """_watch() { while [ $# -gt 1 ]; do case $1 in 0 | 141) ;; *) _failed=$1 ;; esac; shift; done; }; \
trap '_code=$?; [ $_code != 0 ] || exit ${_failed:-0}' EXIT; \
trap '{ _last=$_ _codes=${PIPESTATUS[*]}; IFS=" " eval _watch \\$_codes; : "$_last"; } 2> /dev/null' DEBUG; """


def through_a_shell(command: str) -> list[str]:
    """Builds the shell's arguments. With pipefail, or `pytest | tail` would succeed whatever became of pytest."""
    if bash := programs.find_bash():
        if not BRANCHING.search(command):
            return [bash, "-o", "pipefail", "-c", WITHOUT_BROKEN_PIPES + command]
        if EARLY_READER.search(command):  # under pipefail, `git log | grep -q fix && …` would take the wrong branch
            return [bash, "-c", WATCHING_PIPES + command]
        return [bash, "-o", "pipefail", "-c", command]
    if shell := programs.find_helper("sh"):
        return [shell, "-c", f"(set -o pipefail) 2> /dev/null && set -o pipefail; {command}"]
    if sys.platform == "win32":
        raise ActionError("Commands run in Git's bash, which was not found. Install Git for Windows.")
    raise ActionError("There is neither bash nor sh on PATH, so no command can run.")


@dataclass(frozen=True)
class ProcessState:
    """How a command stands. Its text, such as "exit 1" or "killed after 5 s", is only for showing."""

    kind: Literal["running", "exit", "stopped", "killed"]
    code: int | None = None  # of an exit
    cause: str = ""  # of a kill

    @property
    def ok(self) -> bool:
        return self.kind == "running" or self.code == 0

    def __str__(self) -> str:
        return f"{self.kind} {self.cause if self.code is None else self.code}".strip()


STOPPED = ProcessState("stopped")


def killed(cause: str = "") -> ProcessState:
    return ProcessState("killed", cause=cause)


class Process(Child):
    """A command that keeps only the two ends of its output, and knows why it was ended."""

    def __init__(self, own_group: bool) -> None:
        super().__init__(own_group)
        self._ended_as: ProcessState | None = None
        self._head, self._tail, self._length = bytearray(), bytearray(), 0

    @property
    def state(self) -> ProcessState:
        return self._ended_as or (ProcessState("running") if self.is_running else ProcessState("exit", self.exit_code))

    def kill_as(self, state: ProcessState) -> None:
        if self.is_running:
            self._ended_as = self._ended_as or state
            self.kill()

    async def end_as(self, state: ProcessState) -> None:
        """One that has exited by itself keeps its own state."""
        self.kill_as(state)
        await self.end()

    def take(self) -> str:
        """Returns the output since the last call. Cut lines are dropped, as half a secret would not be masked."""
        head, tail, is_cut = self._head, self._tail, self._length > len(self._head) + len(self._tail)
        self._head, self._tail, self._length = bytearray(), bytearray(), 0
        if is_cut:
            note = f"\n[… Only whole lines within the first and last {KEPT_BYTES:,} bytes are kept.]\n"
            head, tail = head.rpartition(b"\n")[0] + note.encode(), tail.partition(b"\n")[2]
        return (head + tail).decode(errors="replace")

    def peek(self, most: int) -> str:
        """The end of what `take` would give, from the start of a line."""
        kept = self._tail if self._length > len(self._head) + len(self._tail) else self._head + self._tail
        return (kept[-most:].partition(b"\n")[2] if len(kept) > most else kept).decode(errors="replace")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-KEPT_BYTES:]
        self._length += len(data)
        if self._length > MOST_BYTES:
            self.kill_as(killed(f"after {MOST_BYTES:,} bytes of output"))


async def start_process(arguments: list[str], folder: Path, env: Mapping[str, str]) -> Process:
    try:
        return await Process.start(
            arguments, folder, env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, own_group=True
        )
    except (OSError, ValueError) as error:
        raise ActionError(f"The command could not start: {error}.") from None
