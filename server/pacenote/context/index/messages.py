"""What the language server and the index's worker tell each other, as pickles with their length in front."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pacenote.config.schema import PrivacySettings

HEADER_BYTES = 8


class Placement(NamedTuple):
    version: str
    segment: str


@dataclass(frozen=True)
class IndexJob:
    root: Path
    privacy: PrivacySettings
    buffers: dict[Path, str] = field(default_factory=dict)  # they count instead of what is on disk
    only: frozenset[Path] | None = None  # None looks at the whole project
    known: dict[str, Placement] = field(default_factory=dict)  # what the server has of the files in question
    sizes: dict[str, int] = field(default_factory=dict)  # of the live files in each segment that it has
    fatal: dict[str, str] | None = None  # after a crash, the versions of the files that have caused one


class Addition(NamedTuple):
    segment: str
    content: Path | bytes
    files: list[str]  # those that count from now on


@dataclass(frozen=True)
class IndexUpdate:
    added: list[Addition] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    reading: dict[str, str] = field(default_factory=dict)  # after a crash, the file that is next to be parsed
    notice: str = ""
    is_last: bool = False


def framed(message: IndexJob | IndexUpdate) -> bytes:
    body = pickle.dumps(message)
    return len(body).to_bytes(HEADER_BYTES) + body
