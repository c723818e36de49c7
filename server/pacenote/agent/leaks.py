"""Removes secrets and the lines of excluded files from a command's output."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from pacenote.agent.commands import names_in, programs
from pacenote.errors import ActionError
from pacenote.workspace import disk
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import MASK, PROSE, Origin, mask, secrets_in

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?)")
FOUND = re.compile(r"^([^\s:]+):(?:([^\s:]+):)?.*", re.MULTILINE)  # by git grep, perhaps after a revision
GLOB = re.compile(r"(?!.*\.\.)[\w.*-][\w./*?-]{0,200}")  # within the project
MOST_FILES, MOST_BYTES_A_FILE = 200, 100_000
SHORTEST_LINE, SHORTEST_SECRET, MOST_PREFIXES = 10, 6, 3


def scrubbed(output: str, command: str, files: Files, hidden: list[Path], values: Iterable[str]) -> str:
    """Masks secrets, excluded files' diffs and lines, and `values`. Escape codes go first: they could split any."""
    is_hidden = cache(files.is_excluded)
    output = mask(ESCAPE.sub("", output).replace("\r\n", "\n"), replace(PROSE, is_excluded=is_hidden))
    if re.search(r"\bgit\b.*\bgrep\b", command):
        output = FOUND.sub(lambda line: MASK if any(map(is_hidden, filter(None, line.groups()))) else line[0], output)
    for value in sorted({*values, *_secrets_in_arguments(command, files)}, key=len, reverse=True):
        output = output.replace(value, MASK)
    private = {line for line in _lines(files, hidden) if len(line) >= SHORTEST_LINE}
    return "\n".join(line if private.isdisjoint(_readings(line)) else MASK for line in output.split("\n"))


def _secrets_in_arguments(command: str, files: Files) -> Iterator[str]:
    """Yields the secrets in the files that it names: `yq .password app.yml` prints one without its key."""
    words = (word for _, arguments in programs(command) for word in arguments)
    patterns = dict.fromkeys(names_in(word.strip("<") for word in words))
    globs = filter(GLOB.fullmatch, patterns)
    matches = (name for each in globs for name in glob.iglob(each, root_dir=files.root))  # noqa: PTH207 - as a shell
    for name in islice(chain(patterns, (name for name in matches if name not in patterns)), MOST_FILES):
        with suppress(ActionError):
            if stored := disk.read(files.root, files.resolve(name)):
                content = stored.content.decode(errors="replace")
                secrets = (content[start:end] for start, end in secrets_in(content, Origin(name)))
                yield from (secret for secret in secrets if len(secret) >= SHORTEST_SECRET)


def _lines(files: Files, hidden: list[Path]) -> Iterator[str]:
    found = (file for path in hidden for file in (path.rglob("*") if path.is_dir() else [path]))
    for path in islice(found, MOST_FILES):
        with suppress(ActionError):
            if stored := disk.read(files.root, path):
                yield from map(str.strip, stored.content[:MOST_BYTES_A_FILE].decode("utf-8-sig", "replace").split("\n"))


def _readings(line: str) -> Iterator[str]:
    """Yields the line as it stands, without a diff's sign, and without each prefix that `git grep` may add."""
    yield from (line.strip(), line[1:].strip())
    for _ in range(MOST_PREFIXES):
        line = line.partition(":")[2]
        yield line.strip()
