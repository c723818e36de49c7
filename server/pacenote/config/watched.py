"""Reads the files that users edit while Pacenote runs, and tells when they have changed."""

import os
from collections.abc import Iterable
from pathlib import Path

from pacenote.errors import SettingsError, trying_to

MAX_BYTES = 1_000_000
Stamp = tuple[tuple[int, int, int] | None, ...]


def stamp(paths: Iterable[Path | str]) -> Stamp:
    """A value that changes whenever one of the files is written, replaced, created or deleted."""
    return tuple(map(_identity, paths))


def _identity(path: Path | str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - on every keystroke, and pathlib's wrapper doubles the cost
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def read_bytes(path: Path) -> bytes:
    """The file's content, which is empty if it is missing."""
    with trying_to(f"read {path}", SettingsError):
        if not path.exists():
            return b""
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"{path} should be an ordinary file of at most {MAX_BYTES:,} bytes.")
        return path.read_bytes()


def decode(path: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
