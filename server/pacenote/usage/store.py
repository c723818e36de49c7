"""The SQLite file. Each use is one short transaction, so any number of editors can share it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import platformdirs

from pacenote.errors import PacenoteError
from pacenote.usage.records import NextEditRow, RequestsRow, SpendingRow, SuggestionRow, UsageRow

VERSION = 1
LOCK_SECONDS = 10
RowT = TypeVar("RowT", bound=UsageRow | NextEditRow)
TABLES: dict[type, str] = {
    SuggestionRow: "suggestions",
    RequestsRow: "requests",
    SpendingRow: "spending",
    NextEditRow: "next_edits",
}
SCHEMA = (
    """CREATE TABLE suggestions (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, model TEXT NOT NULL, language TEXT NOT NULL, source TEXT NOT NULL,
        milliseconds INTEGER NOT NULL, outcome TEXT NOT NULL, accepted_characters INTEGER NOT NULL,
        kept_characters INTEGER)""",
    """CREATE TABLE requests (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, model TEXT NOT NULL, language TEXT NOT NULL,
        requests INTEGER NOT NULL, prompt_tokens INTEGER NOT NULL, answer_tokens INTEGER NOT NULL, dollars REAL)""",
    f"PRAGMA user_version = {VERSION}",
)
# A file of version 1 may lack these tables, so they are added at every write.
LATER_TABLES = (
    """CREATE TABLE IF NOT EXISTS spending (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, feature TEXT NOT NULL, model TEXT NOT NULL,
        prompt_tokens INTEGER NOT NULL, answer_tokens INTEGER NOT NULL, dollars REAL)""",
    """CREATE TABLE IF NOT EXISTS next_edits (
        id INTEGER PRIMARY KEY, at INTEGER NOT NULL, rule TEXT NOT NULL, language TEXT NOT NULL,
        milliseconds INTEGER NOT NULL, outcome TEXT NOT NULL)""",
)


class UsageError(PacenoteError):
    pass


def usage_file() -> Path:
    return platformdirs.user_data_path("pacenote") / "usage.sqlite3"


def write(rows: Iterable[UsageRow | NextEditRow]) -> None:
    """Stores the rows. One that was written before is replaced."""
    with _transaction("IMMEDIATE") as database:
        for statement in (*(SCHEMA if _version(database) == 0 else ()), *LATER_TABLES):
            database.execute(statement)
        for row in rows:
            values = asdict(row)
            columns, marks = ", ".join(values), ", ".join(f":{name}" for name in values)
            database.execute(f"REPLACE INTO {TABLES[type(row)]} ({columns}) VALUES ({marks})", values)


def read(since: float) -> tuple[list[SuggestionRow], list[RequestsRow | SpendingRow]]:
    return _rows(SuggestionRow, since), [*_rows(RequestsRow, since), *_rows(SpendingRow, since)]


def read_next_edits(since: float) -> list[NextEditRow]:
    return _rows(NextEditRow, since)


def _rows(kind: type[RowT], since: float) -> list[RowT]:
    if not usage_file().exists():
        return []
    with _transaction("DEFERRED") as database:
        is_yet_to_come = (
            kind in (SpendingRow, NextEditRow) and not database.execute(f"PRAGMA table_info({TABLES[kind]})").fetchall()
        )
        if _version(database) == 0 or is_yet_to_come:
            return []
        return [kind(**row) for row in database.execute(f"SELECT * FROM {TABLES[kind]} WHERE at >= ?", [since])]


def _version(database: sqlite3.Connection) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise UsageError(f"{usage_file()} is in format {version}, from a later Pacenote. Upgrade this one.")
    return version


@contextmanager
def _transaction(kind: str) -> Iterator[sqlite3.Connection]:
    file = usage_file()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=LOCK_SECONDS, isolation_level=None)) as database, database:
            database.row_factory = sqlite3.Row
            database.execute(f"BEGIN {kind}")
            yield database
    except (sqlite3.DatabaseError, OSError, TypeError) as error:  # a TypeError is a row with the wrong columns
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)  # which is also a missing table's
        if isinstance(error, OSError) or (isinstance(error, sqlite3.OperationalError) and code != sqlite3.SQLITE_ERROR):
            raise UsageError(f"Cannot use {file} ({error}). Check its folder's room and permissions.") from None
        raise UsageError(f"{file} is damaged ({error}). Move it away, and the figures start afresh.") from None
