"""A repository's names and contents as text for a model, whatever bytes they hold."""

import re

from pacenote import inert


def shown(name: str) -> str:
    return inert.plain(name).replace("\n", "\\n")


def lines_in(content: bytes) -> list[str]:
    """Splits content into lines as git does. Bytes that are not UTF-8 are replaced, as the rest is worth reading."""
    lines = re.split(r"\r?\n", content.decode("utf-8-sig", "replace"))
    return lines if lines[-1] else lines[:-1]
