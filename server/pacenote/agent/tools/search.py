"""list_files and search."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import regex
from pathspec import GitIgnoreSpec

from pacenote.agent.tools.base import Arguments, Bench, Result, Tool
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.files import Files
from pacenote.workspace.paths import composed

MOST_NAMES, MOST_MATCHES, LONGEST_EXCERPT = 500, 200, 300
SECONDS = 20


class Names(Arguments):
    pattern: str = "*"


class Search(Arguments):
    pattern: str
    files: str = "*"


def tools(bench: Bench) -> list[Tool]:
    async def list_files(given: Names) -> Result:
        paths = await asyncio.to_thread(_matching, bench.files, given.pattern)
        return _listed(list(map(bench.files.name_of, paths)), MOST_NAMES, "No file matches.")

    async def search(given: Search) -> Result:
        buffers = {path: "\n".join(document.lines) for path, document in (await bench.files.unsaved()).items()}
        matches = islice(_matches(bench.files, buffers, given), MOST_MATCHES + 1)
        try:
            return _listed(await asyncio.to_thread(lambda: list(matches)), MOST_MATCHES, "No line matches.")
        except TimeoutError:
            raise ActionError(f"The search took over {SECONDS} s. Give a simpler pattern, or fewer files.") from None

    return [bench.tool("list_files", Names, list_files), bench.tool("search", Search, search)]


def _listed(lines: list[str], most: int, if_none: str) -> Result:
    more = [f"[Only the first {most} are shown. Narrow the pattern.]"] if len(lines) > most else []
    return Result("\n".join(lines[:most] + more) or if_none)


def _matching(files: Files, pattern: str) -> list[Path]:
    pattern = composed(pattern.removeprefix(str(files.root))).removeprefix("./").strip()
    braces = re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", pattern)
    patterns = [braces[1] + choice + braces[3] for choice in braces[2].split(",")] if braces else [pattern]
    try:
        spec = GitIgnoreSpec.from_lines(["*"] if pattern in ("", ".", "/") else patterns)
    except (ValueError, re.error) as error:
        raise ActionError(f"{pattern} is no pattern for files: {error}.") from None
    return [path for path in files.listed() if spec.match_file(composed(files.name_of(path)))]


def _matches(files: Files, buffers: dict[Path, str], given: Search) -> Iterator[str]:
    def find(content: str) -> "regex.Match[str] | None":
        return pattern.search(content, concurrent=True, timeout=max(deadline - time.monotonic(), 1e-6))

    try:
        pattern = regex.compile(composed(given.pattern), regex.MULTILINE)
    except (regex.error, ValueError, KeyError, RecursionError):
        pattern = regex.compile(regex.escape(composed(given.pattern)))  # such as "add("
    paths, deadline = _matching(files, given.files), time.monotonic() + SECONDS
    for path in paths:
        if time.monotonic() > deadline:
            raise TimeoutError
        name, content = files.name_of(path), buffers.get(path)
        with suppress(ActionError):
            if content is None and (stored := disk.read(files.root, path)):
                content = "\n".join(text.lines_of(stored.content, name))
        if content and find(composed(content)):  # then again with its secrets masked, or guesses could spell one out
            for number, line in enumerate(map(composed, text.masked(content.split("\n"))), 1):
                if found := find(line):
                    yield f"{name}:{number}: {_excerpt(line, found.start())}"


def _excerpt(line: str, column: int) -> str:
    """A minified file is one long line."""
    start = max(min(column - LONGEST_EXCERPT // 2, len(line) - LONGEST_EXCERPT), 0)
    return "…" * (start > 0) + line[start : start + LONGEST_EXCERPT] + "…" * (start + LONGEST_EXCERPT < len(line))
