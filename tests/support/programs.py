"""Real programs for the tests to run."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
PACENOTE = [sys.executable, "-P", "-m", "pacenote"]


def require(name):
    if path := shutil.which(name):
        return path
    reason = f"{name} is not on PATH; CONTRIBUTING.md says where to get it"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60, state=lambda: "it never happened"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, state()
        time.sleep(0.02)
    return result


@contextmanager
def serving(command, ready_url, env=None):
    def answers():
        assert process.poll() is None, f"{command[0]} exited"
        with suppress(httpx.TransportError):
            return httpx.get(ready_url, trust_env=False).is_success

    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | (env or {}), start_new_session=True, **quiet) as process:
        try:
            eventually(answers, 120)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def children_of(pid, running="pacenote.models.embedded"):
    table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True).stdout
    rows = (line.split(None, 2) for line in table.splitlines())
    return [int(child) for child, parent, command in rows if int(parent) == pid and running in command]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
