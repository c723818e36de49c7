"""Keeps a model file's SHA-256 beside it, since a model with damaged weights loads and writes nonsense."""

import hashlib
from contextlib import suppress
from pathlib import Path

DIGEST_LENGTH = 64


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def put_in_place(part: Path, target: Path, digest: str) -> None:
    _checksum_file(target).write_text(digest)
    part.replace(target)


def is_broken(file: Path, *, thorough: bool) -> bool:
    """Whether it differs from its stored checksum, if any. Unless `thorough`, only a modified file is read."""
    stored = _checksum_file(file)
    with suppress(OSError):
        if thorough or file.stat().st_mtime_ns > stored.stat().st_mtime_ns:
            digest = stored.read_text(errors="replace")
            if len(digest) == DIGEST_LENGTH and digest_of(file) != digest:
                return True
            stored.touch()
    return False


def _checksum_file(file: Path) -> Path:
    return file.with_name(f".{file.name}.pacenote-seal")
