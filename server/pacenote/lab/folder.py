"""An experiment's results on disk: its plan, its runs, and each run's events."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from pacenote.errors import ActionError, PacenoteError, trying_to
from pacenote.lab import runs
from pacenote.lab.metrics import Metric
from pacenote.lab.runs import RunKey, RunResult
from pacenote.models.base import Json
from pacenote.workspace import disk

PLAN, RUNS, ERRORS, PAGE = "experiment.json", "runs.jsonl", "errors.jsonl", "report.html"
UNFINISHED = "unfinished.jsonl"  # runs that the budget stopped, kept for what they cost
OWN = re.compile(r"lock|\.gitignore|\.pacenote-.*")  # what a start leaves that is killed before it has a plan


class Plan(BaseModel):
    """What was settled before the first run. A stored format."""

    version: Literal[1] = 1
    name: str
    fingerprint: str
    control: str
    primary: Metric
    arms: list[str]
    scenarios: list[str]
    repetitions: int

    @property
    def size(self) -> int:
        return len(self.arms) * len(self.scenarios) * self.repetitions


@dataclass(frozen=True)
class ResultsFolder:
    root: Path

    def plan(self) -> Plan | None:
        try:
            return Plan.model_validate_json((self.root / PLAN).read_text("utf-8-sig"))
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            raise ActionError(f"{self.root / PLAN} is damaged, or needs a later Pacenote.") from None

    @contextmanager
    def held(self, plan: Plan) -> Iterator[None]:
        """Locks the folder for one process, and refuses it if it holds another experiment."""
        lock = FileLock(self.root / "lock")
        with self._writing():
            if self.plan() is None and not all(OWN.fullmatch(path.name) for path in self.root.glob("*")):
                raise ActionError(f"{self.root} holds other files. Give --out a new folder.")
            self.root.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise ActionError(f"The experiment in {self.root} is still running.") from None
        try:
            if (earlier := self.plan()) is None:
                self.write(".gitignore", "*\n")
                self.write(PLAN, plan.model_dump_json(indent=2) + "\n")
            elif earlier.fingerprint != plan.fingerprint:
                changed = "The spec, your settings or a scenario's files have changed"
                raise ActionError(f"{changed} since the runs in {self.root}. Undo that, or give --out a new folder.")
            yield
        finally:
            lock.release()

    def resume(self, *, retry_errors: bool) -> list[RunResult]:
        """The runs that have finished. A line that a kill cut short is taken off, so that the next starts clean."""
        self._extend(RUNS, [])
        finished = runs.read(self.root / RUNS)[0]
        if retry_errors and (errors := [run for run in finished if run.outcome == "error"]):
            self._extend(ERRORS, errors)
            finished = [run for run in finished if run.outcome != "error"]
            self.write(RUNS, "".join(map(_line, finished)))
        return finished

    def retried(self) -> list[str]:
        """A notice that counts the repeated runs, since a second chance for one arm's runs could tilt a verdict."""
        arms = Counter(run.arm for run in self._runs_in(ERRORS))
        counts = ", ".join(f"{count} of {arm}" for arm, count in arms.items())
        return [f"Runs that were repeated after an error: {counts}."] * bool(arms)

    def spent(self) -> float:
        """The dollars spent so far, also on runs that have been or will be repeated."""
        return sum(run.usd or 0 for name in (RUNS, ERRORS, UNFINISHED) for run in self._runs_in(name))

    def note_unfinished(self, run: RunResult) -> None:
        self._extend(UNFINISHED, [run])

    def append(self, run: RunResult) -> None:
        """Adds a run wholly or not at all: on a full disk, a later run may still find room after half a line."""
        with self._writing(), (self.root / RUNS).open("ab", buffering=0) as stream:
            end, rest = stream.tell(), _line(run).encode()
            try:
                while rest:
                    rest = rest[stream.write(rest) :]
            except OSError:
                stream.truncate(end)
                raise
            os.fsync(stream.fileno())

    def events_of(self, key: RunKey) -> Path:
        """The path of a run's trajectory."""
        return self.root / "events" / f"{name_of(key)}.jsonl"

    def note(self, key: RunKey, event: Json) -> None:
        """Adds an event to a run's trajectory. A run that starts again replaces what it had recorded."""
        with self._writing():
            self.events_of(key).parent.mkdir(exist_ok=True)
            with self.events_of(key).open("w" if event["type"] == "started" else "a") as stream:
                stream.write(json.dumps(event) + "\n")

    def write(self, name: str, text: str) -> None:
        disk.write(self.root, self.root / name, disk.Stored(text.encode(errors="replace")))

    def _runs_in(self, name: str) -> list[RunResult]:
        return runs.read(self.root / name)[0] if (self.root / name).exists() else []

    def _extend(self, name: str, more: list[RunResult]) -> None:
        file = self.root / name
        with self._writing():
            content = file.read_bytes() if file.exists() else b""
        whole, _, last = content.rpartition(b"\n")
        kept = (content if _is_json(last) else whole).rstrip()
        lines = (kept and kept + b"\n") + "".join(map(_line, more)).encode()
        disk.write(self.root, file, disk.Stored(lines))

    def _writing(self) -> AbstractContextManager[None]:
        return trying_to(f"write to {self.root}", PacenoteError)


def name_of(key: RunKey) -> str:
    """A run's name in files and links. The hash tells apart runs that differ only in what such a name cannot hold."""
    words = re.sub(r"[^\w.-]+", "_", f"{key[0][-60:]}-{key[1][:40]}-{key[2]}", flags=re.ASCII)
    return f"{words}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:8]}"


def _line(run: RunResult) -> str:
    return json.dumps(run.model_dump()) + "\n"


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
