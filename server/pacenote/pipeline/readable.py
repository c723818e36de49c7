"""A repository's names and contents as text for a model, whatever bytes they hold."""

import re

from pacenote import inert


def shown(name: str) -> str:
    return inert.plain(name).replace("\n", "\\n")


def lines_in(content: bytes) -> list[str]:
    """Numbered as git does. A file in another encoding is still worth reading."""
    lines = re.split(r"\r?\n", content.decode("utf-8-sig", "replace"))
    return lines if lines[-1] else lines[:-1]
