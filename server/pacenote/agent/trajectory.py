"""A run's records as JSON lines, each written as it happens, and the contents of the files that it changed."""

import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self, get_args

import platformdirs
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from pacenote.agent.archive import Archive
from pacenote.agent.events import Noticed, Prompted, Record, Started
from pacenote.errors import ActionError, PacenoteError, trying_to
from pacenote.models.base import Json

VERSION = 3  # each only adds to the last: kinds of record, fields that have defaults, an outcome
MOST_BYTES, LONGEST_FIRST_LINE = 500_000_000, 100_000
FILE = "trajectory.jsonl"
LAST = "last"
RUN_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")
KINDS = {kind.__name__.lower(): kind for kind in get_args(Record)}


class RecordingError(PacenoteError):
    """A record could not be written. That ends the run, since an unrecorded change could not be undone."""


class Unreadable(NamedTuple):
    """A run that is on record, but damaged or of a later version."""

    run: str
    reason: str


def runs_folder() -> Path:
    return platformdirs.user_state_path("pacenote") / "runs"


class Trajectory:
    """A run's records. The file in the state folder is authoritative: the model may reach a copy elsewhere."""

    def __init__(self, records: list[Record], copy: Path | None = None) -> None:
        assert isinstance(records[0], Started)
        self.records = records
        self.started = records[0]
        self.copy = copy and Path(os.path.realpath(copy))
        self.folder = runs_folder() / self.started.run
        self.on_add: Callable[[Record], None] = lambda _: None

    @property
    def archive(self) -> Archive:
        return Archive(self.folder)  # which an experiment moves

    @property
    def task(self) -> str:
        return next((record.text for record in self.records if isinstance(record, Prompted)), "")

    @classmethod
    def begin(cls, root: Path, copy: Path | None = None) -> Self:
        """Starts a new trajectory. The file `copy` may hold earlier runs, but nothing else."""
        if copy and copy.is_file() and copy.stat().st_size:
            read(copy)
        started = Started(VERSION, f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}", str(root), time.time())
        if copy:
            append(copy, [started])
        return cls([started], copy)

    @classmethod
    def find(cls, reference: str, root: Path) -> Self:
        """Loads a trajectory by its run's name, by its path, or as the last run in `root`."""
        if reference == LAST:
            found = next(cls.all_in(root), None)
            if found is None:
                raise ActionError(f"The agent has not run in {root}.")
            if isinstance(found, Unreadable):  # the run before it is not the one that is meant
                raise ActionError(found.reason)
            return found
        if RUN_NAME.fullmatch(reference):
            return cls(read(runs_folder() / reference / FILE))
        given = cls(read(Path(reference)), Path(reference))
        own = given.folder / FILE
        is_own = own.exists() and own.samefile(reference)
        return cls(read(own), None if is_own else given.copy) if own.exists() else given

    @classmethod
    def all_in(cls, root: Path | None) -> Iterator[Self | Unreadable]:
        """Yields the runs in `root`, the latest first. With no `root`, those of every project."""
        for file in files_of_runs(root):
            try:
                yield cls(read(file))
            except ActionError as error:
                yield Unreadable(file.parent.name, str(error))

    def require_root(self, root: Path, verb: str) -> None:
        if self.started.root != str(root):
            raise ActionError(f"That run was in {self.started.root}. {verb} it from there.")

    def delete(self) -> None:
        """Raises ActionError if the run is still going."""
        with trying_to(f"delete {self.folder}"):
            with self.held():
                (self.folder / FILE).unlink()
            shutil.rmtree(self.folder)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Locks and reloads it. Only one process at a time may add to a trajectory."""
        lock, file = FileLock(self.folder / "lock"), self.folder / FILE
        with recording(self.folder):
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise ActionError(f"The run {self.started.run} is still going. Stop it first.") from None
        try:
            if file.exists():
                self.records = read(file)
            else:
                append(file, self.records)
            yield
        finally:
            lock.release()

    def add(self, record: Record) -> None:
        append(self.folder / FILE, [record])
        self.records.append(record)
        self.on_add(record)
        try:
            if self.copy:
                append(self.copy, [record])
        except RecordingError as error:  # a command may have deleted its folder
            self.copy = None
            self.add(Noticed(f"{error} The trajectory goes on in {self.folder / FILE}."))


def files_of_runs(root: Path | None) -> list[Path]:
    """The latest first. Only their first lines are read."""
    found, wanted = {}, root and os.path.realpath(root)
    for file in runs_folder().glob(f"*/{FILE}"):
        with suppress(OSError, ValueError, LookupError, TypeError):
            if wanted in (None, start_of(file)["root"]):
                found[file] = file.stat().st_mtime_ns
    return sorted(found, key=found.__getitem__, reverse=True)


def start_of(file: Path) -> Json:
    with file.open("rb") as stream:
        return dict(json.loads(stream.readline(LONGEST_FIRST_LINE)))


def read(file: Path) -> list[Record]:
    """Reads the records of the file's last run. A line that a kill cut short is skipped."""
    records: list[Record] = []
    for number, line in enumerate(_lines(file), 1):
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            continue
        is_start = isinstance(fields, dict) and fields.get("type") == "started"
        if is_start and fields.get("version") not in range(1, VERSION + 1):
            raise ActionError(f"{file} has version {fields.get('version')}, which needs a later Pacenote.")
        try:
            record = _adapter(fields["type"]).validate_python(fields)
        except (LookupError, TypeError, ValueError):
            raise ActionError(f"Line {number} of {file} is no record of a trajectory.") from None
        if isinstance(record, Started):
            records.clear()
        records.append(record)
    if not (records and isinstance(records[0], Started) and RUN_NAME.fullmatch(records[0].run)):
        raise ActionError(f"{file} is no trajectory.")
    return records


def _lines(file: Path) -> Iterator[str]:
    with trying_to(f"read the trajectory {file}"):
        if not file.is_file() and file.exists():
            raise ActionError(f"{file} is no trajectory.")
        if file.stat().st_size > MOST_BYTES:
            raise ActionError(f"{file} is larger than the limit of {MOST_BYTES:,} bytes for a trajectory.")
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            yield from stream


def as_json(record: Record) -> dict[str, object]:
    return {"type": type(record).__name__.lower(), **asdict(record)}


@cache
def _adapter(kind: str) -> TypeAdapter[Record]:
    return TypeAdapter(KINDS[kind])


def append(file: Path, records: list[Record]) -> None:
    lines = "".join(json.dumps(as_json(record)) + "\n" for record in records)
    # Never through a link, which a command may have put in a copy's place.
    with recording(file), open(file, "a+b", opener=_without_links) as stream:
        stream.seek(max(stream.tell() - 1, 0))
        stream.write((b"" if stream.read() in (b"", b"\n") else b"\n") + lines.encode())


def _without_links(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)


def recording(place: Path) -> AbstractContextManager[None]:
    return trying_to(f"write {place}", RecordingError)
