"""Keeps out of a command's output what it may have found in git's history, or outside the sandbox."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from pacenote.errors import ActionError
from pacenote.workspace import disk
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import MASK

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
DIFF = re.compile(
    r'^diff --git "?(?:\w/)?(?P<old>.+?)"? "?(?:\w/)?(?P<new>.+?)"?$\n?(?:(?!diff --git |commit \w{7}).*\n?)*', re.M
)
FOUND = re.compile(r"^([^\s:]+):(?:([^\s:]+):)?.*", re.MULTILINE)  # by git grep, perhaps after a revision
MOST_FILES, MOST_BYTES_A_FILE = 200, 100_000
SHORTEST_LINE, MOST_PREFIXES = 10, 3


def scrubbed(output: str, command: str, files: Files, hidden: list[Path], values: Iterable[str]) -> str:
    """Without the diffs and the lines of excluded files, or the given values. Escapes could split any of them."""

    def kept(diff: re.Match[str]) -> str:
        is_excluded = is_hidden(diff["old"]) or is_hidden(diff["new"])
        return f"[the diff of {diff['new']}, which is excluded]\n" if is_excluded else diff[0]

    is_hidden = cache(files.is_excluded)
    output = DIFF.sub(kept, ESCAPE.sub("", output).replace("\r\n", "\n"))
    if re.search(r"\bgit\b.*\bgrep\b", command):
        output = FOUND.sub(lambda line: MASK if any(map(is_hidden, filter(None, line.groups()))) else line[0], output)
    for value in values:
        output = output.replace(value, MASK)
    private = {line for line in _lines(files, hidden) if len(line) >= SHORTEST_LINE}
    return "\n".join(line if private.isdisjoint(_readings(line)) else MASK for line in output.split("\n"))


def _lines(files: Files, hidden: list[Path]) -> Iterator[str]:
    found = (file for path in hidden for file in (path.rglob("*") if path.is_dir() else [path]))
    for path in islice(found, MOST_FILES):
        with suppress(ActionError):
            if stored := disk.read(files.root, path):
                yield from map(str.strip, stored.content[:MOST_BYTES_A_FILE].decode("utf-8-sig", "replace").split("\n"))


def _readings(line: str) -> Iterator[str]:
    """As it stands, as a line of a diff, and as one of `git grep`."""
    yield from (line.strip(), line[1:].strip())
    for _ in range(MOST_PREFIXES):
        line = line.partition(":")[2]
        yield line.strip()
