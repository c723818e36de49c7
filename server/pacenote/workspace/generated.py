"""Recognises files that a tool wrote or that were copied in, where a change would be lost or unwelcome."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pacenote.config import watched
from pacenote.config.patterns import Patterns
from pacenote.errors import SettingsError

NAMES = re.compile(
    r"(?:^|/)(?:vendor|_vendor|third_party|node_modules|dist|generated|__generated__)/"
    r"|(?:[._](?:min|pb|pb2|pb2_grpc|gen|generated|g|designer)\.\w+|\.lock)$",
    re.IGNORECASE,
)
NOTICE = re.compile(
    r"@generated|\bdo not (?:edit|modify)\b|\bauto(?:matically)?[- ]?generated\b"
    r"|^\W*(?:(?:this )?(?:code|file) (?:was |is |has been )?)?generated (?:by|from|with)\b",
    re.IGNORECASE,
)
ATTRIBUTE = re.compile(r"^(\S+)\s.*(?<=\s)linguist-(?:generated|vendored)(?:=true)?(?:\s|$)", re.MULTILINE)
HEAD_ROWS = 25


def looks_generated(name: str, lines: Sequence[str]) -> bool:
    """By its path in the project, or by a notice at its top."""
    return bool(NAMES.search(name)) or any(NOTICE.search(line[:300]) for line in lines[:HEAD_ROWS])


def marked_generated(root: Path) -> Patterns:
    """What the project's `.gitattributes` says is generated or vendored."""
    with suppress(SettingsError):
        file = root / ".gitattributes"
        return Patterns(ATTRIBUTE.findall(watched.decode(file, watched.read_bytes(file))))
    return Patterns([])
