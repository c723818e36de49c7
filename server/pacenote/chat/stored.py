"""A chat as it is kept on disk. Every field here is part of a stored format."""

import secrets
import time
import zlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from pacenote import inert
from pacenote.chat.hunk_place import HunkPlace

VERSION = 1
USER, ASSISTANT, BRIEF = "You", "Pacenote", "Brief"  # the authors of entries
LONGEST_TITLE = 80
Row = Annotated[int, Field(ge=0)]


@dataclass(frozen=True)
class StoredEntry:
    author: str
    markdown: str  # inert


@dataclass(frozen=True)
class StoredTurn:
    """The code that went with it is not kept: the next message brings that as it is then."""

    command: str
    words: str
    asked: str
    answer: str
    prose: str  # the answer without the code that became an edit
    sources: list[str]  # the files that the model saw
    accepted: list[str]  # diffs


@dataclass(frozen=True)
class StoredHunk:
    entry: str  # the key of the entry that shows it
    place: HunkPlace
    is_rejected: bool


@dataclass(frozen=True)
class StoredEdit:
    hunks: list[StoredHunk]
    summary: str  # the key of the entry for all of them
    new_file: str = ""  # its name, if the edit makes one


@dataclass(frozen=True)
class StoredSelection:
    uri: str
    name: str
    start: Row
    stop: Row
    checksums: str  # of each line of the file, by which the rows are found again
    edit: StoredEdit | None = None  # the last one


@dataclass(frozen=True)
class StoredChat:
    """Entries and turns have random keys, so that what two editors add to one chat can be merged."""

    version: int
    id: str
    root: str
    title: str = ""
    updated: str = ""
    selection: StoredSelection | None = None
    run: str = ""  # the agent's, which a plain message continues
    entries: dict[str, StoredEntry] = field(default_factory=dict)
    turns: dict[str, StoredTurn] = field(default_factory=dict)
    queued: list[str] = field(default_factory=list)

    @classmethod
    def begin(cls, root: str) -> "StoredChat":
        return cls(VERSION, f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}", root)

    def summary(self) -> dict[str, Any]:
        uri, start, stop = (at.uri, at.start, at.stop) if (at := self.selection) else ("", 0, 0)
        place = {"uri": uri, "firstLine": start, "lastLine": max(stop - 1, start)}
        return {"id": self.id, "title": self.title, **place, "updated": self.updated}

    def merged_into(self, theirs: "StoredChat", base: "StoredChat") -> "StoredChat":
        """Lays what has changed since `base` over `theirs`, which another editor may have added to."""
        entries = {key: entry for key, entry in self.entries.items() if entry != base.entries.get(key)}
        turns = {key: turn for key, turn in self.turns.items() if turn != base.turns.get(key)}
        run = theirs.run if self.run == base.run else self.run
        return replace(self, entries=theirs.entries | entries, turns=theirs.turns | turns, run=run)


def new_key() -> str:
    return secrets.token_hex(6)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def title_of(message: str) -> str:
    line = inert.plain(" ".join(message[: 10 * LONGEST_TITLE].split()))
    return line if len(line) <= LONGEST_TITLE else line[: LONGEST_TITLE - 1] + "…"


def checksums(lines: list[str]) -> list[str]:
    return [f"{zlib.crc32(line.encode(errors='replace')):x}" for line in lines]
