"""A repository's settings file counts in full only once the user has trusted its exact content."""

import hashlib
import os
from pathlib import Path
from typing import Any

import platformdirs

from pacenote.config import watched
from pacenote.config.schema import NO_MODEL

# The only values that an untrusted source may give, each of which turns something off.
OFF_SWITCHES: dict[str, object] = {
    "completion.model": NO_MODEL,
    "completion.automatic": False,
    "completion.in_comments": False,
    "completion.next_edit": False,
    "completion.drafts": False,
    "completion.related_files": False,
    "chat.model": NO_MODEL,
    "chat.store": False,
    "agent.model": NO_MODEL,
    "pipeline.model": NO_MODEL,
    "privacy.store_index": False,
    "usage.enabled": False,
}
ANY_VALUE = ("version", "privacy.exclude", "completion.disabled_languages")
DEEPEST_TABLE = 3


def record_of(file: Path) -> Path:
    """Where trust in `file` is kept. One record a file, so that editors never contend for a shared list."""
    name = hashlib.sha256(os.fsencode(os.path.realpath(file))).hexdigest()
    return platformdirs.user_state_path("pacenote") / "trust" / "v1" / name


def is_trusted(file: Path, content: bytes) -> bool:
    return watched.read_bytes(record_of(file)) == hashlib.sha256(content).hexdigest().encode()


def grant(file: Path, content: bytes) -> None:
    record = record_of(file)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(hashlib.sha256(content).hexdigest())


def revoke(file: Path) -> None:
    record_of(file).unlink(missing_ok=True)


def harmless_part(values: dict[str, Any], table: str = "") -> tuple[dict[str, Any], list[str]]:
    """Splits the values into those that an untrusted source may set, and the keys of the rest."""
    kept: dict[str, Any] = {}
    refused: list[str] = []
    for name, value in values.items():
        key = table + name
        if key in ANY_VALUE or (key in OFF_SWITCHES and value == OFF_SWITCHES[key]):
            kept[name] = value
        elif isinstance(value, dict) and key.count(".") < DEEPEST_TABLE:
            inner, refused_inside = harmless_part(value, f"{key}.")
            refused += refused_inside
            if inner:
                kept[name] = inner
        else:
            refused.append(key)
    return kept, refused
