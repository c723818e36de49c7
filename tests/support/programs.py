"""Real programs for the tests to run."""

import ctypes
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
import psutil
import pytest

ROOT = Path(__file__).parents[2]
PACENOTE = [sys.executable, "-P", "-m", "pacenote"]
IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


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
                process.kill() if IS_WINDOWS else os.killpg(process.pid, signal.SIGKILL)


def running_with(words, processes):
    """Yields the ID and the parent's of each that has those words in its command."""
    for process in processes:
        with suppress(psutil.Error, OSError):  # it is just starting or ending
            if words in " ".join(process.cmdline()):
                yield process.pid, process.ppid()


def engines(folder):
    """The shared engines whose address is kept somewhere in that folder, and which therefore a test has started."""
    found = dict(running_with(f" {folder}{os.sep}", psutil.process_iter()))
    daemons = dict(running_with("embedded.daemon", (each for each in psutil.process_iter() if each.pid in found)))
    return [pid for pid, parent in daemons.items() if parent not in daemons]


def end_engines(folder):
    for pid in engines(folder):
        with suppress(psutil.Error):
            psutil.Process(pid).kill()


def children_of(pid, running):
    if IS_WINDOWS:  # where a virtual environment's python.exe starts the real one
        matching = dict(running_with(running, psutil.Process(pid).children(recursive=True)))
        return [child for child, parent in matching.items() if parent not in matching]
    table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True).stdout
    rows = (line.split(None, 2) for line in table.splitlines())
    return [int(child) for child, parent, command in rows if int(parent) == pid and running in command]


def is_alive(pid):
    if IS_WINDOWS:
        return psutil.pid_exists(pid)
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
