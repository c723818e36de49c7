"""A language server's process, seen from outside. Its memory and open files come from Linux's /proc."""

import json
import os
import re
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import psutil

Json = dict[str, Any]
PACENOTE = (sys.executable, "-P", "-m", "pacenote", "lsp")
STREAMING = {"experimental": {"pacenote": {"streaming": True}}}
PATIENCE_SECONDS = 300


class Connection:
    def __init__(self, command: Sequence[str] = PACENOTE, log: int | None = None) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        self.replies: defaultdict[int, list[Json]] = defaultdict(list)
        self._ids, self._arrival = count(1), threading.Condition()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def initialize(self, root: Path, capabilities: Json, settings: Json) -> None:
        start = {"rootUri": root.as_uri(), "processId": None, "initializationOptions": {"settings": settings}}
        self.request("initialize", start | {"capabilities": capabilities})
        self.notify("initialized", {})

    def notify(self, method: str, params: Json | None, **more: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def send(self, method: str, params: Json | None) -> int:
        self.notify(method, params, id=(number := next(self._ids)))
        return number

    def reply(self, number: int) -> Json:
        with self._arrival:
            if not self._arrival.wait_for(lambda: number in self.replies, PATIENCE_SECONDS):
                raise TimeoutError(f"Request {number} got no reply.")
            return self.replies[number][0]

    def request(self, method: str, params: Json | None = None) -> Any:
        return self.reply(self.send(method, params))["result"]

    def close(self) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        self.process.wait()
        self._reader.join()
        self.process.stdout.close()

    def processes(self) -> list[Path]:
        """Its own first."""
        own = Path(f"/proc/{self.process.pid}")
        return [own, *(Path("/proc", pid) for file in own.glob("task/*/children") for pid in file.read_text().split())]

    def _read(self) -> None:
        assert self.process.stdout
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            message = json.loads(self.process.stdout.read(int(header.split(b":")[1])))
            if "method" not in message:
                with self._arrival:
                    self.replies[message["id"]].append(message)
                    self._arrival.notify_all()


def engine_processes() -> list[Path]:
    """The shared engines that were started with this $XDG_STATE_HOME, and their children."""
    state, found = os.environ["XDG_STATE_HOME"], []
    for process in psutil.process_iter(["cmdline"]):
        if any(word.startswith(f"{state}/pacenote/engines") for word in process.info["cmdline"] or ()):
            found += [process, *process.children()]
    return [Path("/proc", str(process.pid)) for process in found]


def cpu_milliseconds(processes: list[Path]) -> float:
    ticks = sum(sum(map(int, (each / "stat").read_text().rpartition(")")[2].split()[11:13])) for each in processes)
    return 1000 * ticks / os.sysconf("SC_CLK_TCK")


def megabytes(processes: list[Path], field: str) -> int:
    """`field` is VmRSS for now, and VmHWM for the peak."""
    return sum(int(re.findall(rf"{field}:\s*(\d+)", (each / "status").read_text())[0]) for each in processes) // 1024
