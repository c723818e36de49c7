"""Tells one build of Pacenote from another, for what processes share. The version number changes too seldom."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def fingerprint(*packages: str) -> str:
    """A digest of the source of those packages, such as "models/embedded"."""
    files = sorted(file for package in packages for file in (Path(__file__).parent / package).rglob("*.py"))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]
