"""The tools list_files and search."""

import asyncio
import re
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import regex
from pathspec import GitIgnoreSpec
from pydantic import Field

from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.files import Files
from pacenote.workspace.paths import composed

MOST_NAMES, MOST_MATCHES, LONGEST_EXCERPT = 500, 200, 300
LONGEST_PATTERN = 1000  # `regex` takes cubic time to prepare some, which its timeout does not cover
SECONDS = 20
SearchPattern = Annotated[str, Field(max_length=LONGEST_PATTERN)]


def tools(context: ToolContext) -> list[Tool]:
    async def list_files(pattern: SearchPattern = "*") -> ToolResult:
        names = map(context.files.name_of, _Scan(context.files).paths(pattern))
        return ToolResult(await _first(names, MOST_NAMES) or "No file matches.")

    async def search(pattern: SearchPattern, files: SearchPattern = "*") -> ToolResult:
        buffers = {path: "\n".join(document.lines) for path, document in (await context.files.unsaved()).items()}
        scan = _Scan(context.files)
        found = await _first(scan.lines(pattern, files, buffers), MOST_MATCHES) or "No line matches."
        unread = [f"[Files not searched: {len(scan.refusals)}. {first}]" for first in scan.refusals[:1]]
        return ToolResult("\n".join([found, *unread]))

    return [context.tool("list_files", list_files), context.tool("search", search)]


async def _first(lines: Iterator[str], most: int) -> str:
    try:
        found = await asyncio.to_thread(lambda: list(islice(lines, most + 1)))
    except TimeoutError:
        raise ActionError(
            f"The search took over {SECONDS} s. Give a simpler pattern, or fewer files.",
            for_user=f"The search took over {SECONDS} s.",
        ) from None
    return "\n".join(found[:most] + [f"[Only the first {most} are shown. Narrow the pattern.]"] * (len(found) > most))


class _Scan:
    """Matches with `regex`, which unlike `re` can be given a time limit. Past it, TimeoutError is raised."""

    def __init__(self, files: Files) -> None:
        self.refusals: list[str] = []  # of files that may hold text
        self._files = files
        self._deadline = time.monotonic() + SECONDS

    def paths(self, pattern: str) -> Iterator[Path]:
        pattern = composed(pattern.removeprefix(str(self._files.root))).removeprefix("./").strip()
        braces = re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", pattern)
        patterns = [braces[1] + choice + braces[3] for choice in braces[2].split(",")] if braces else [pattern]
        try:
            parsed = GitIgnoreSpec.from_lines(["*"] if pattern in ("", ".", "/") else patterns).patterns
            globs = [regex.compile(each.regex.pattern) for each in parsed if each.include and each.regex]
        except (ValueError, re.error, regex.error) as error:
            raise ActionError(f"{pattern} is no pattern for files: {error}.") from None
        for path in self._files.listed():
            if any(self._find(glob, composed(self._files.name_of(path))) for glob in globs):
                yield path

    def lines(self, wanted: str, files: str, buffers: dict[Path, str]) -> Iterator[str]:
        try:
            pattern = regex.compile(composed(wanted), regex.MULTILINE)
        except (regex.error, ValueError, KeyError, RecursionError):
            pattern = regex.compile(regex.escape(composed(wanted)))  # such as "add("
        for path in self.paths(files):
            name, content = self._files.name_of(path), buffers[path] if path in buffers else self._text_of(path)
            if content and self._find(pattern, composed(content)):
                # Again with its secrets masked, or guesses could spell one out.
                masked = text.masked(content.split("\n"), self._files.origin_of(path))
                for number, line in enumerate(map(composed, masked), 1):
                    if found := self._find(pattern, line):
                        yield f"{name}:{number}: {_excerpt(line, found.start())}"

    def _text_of(self, path: Path) -> str:
        try:
            stored = disk.read(self._files.root, path)
            if stored and b"\0" not in stored.content:
                return "\n".join(text.lines_of(stored.content, self._files.name_of(path)))
        except ActionError as error:
            self.refusals.append(str(error))
        return ""

    def _find(self, pattern: "regex.Pattern[str]", content: str) -> "regex.Match[str] | None":
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return pattern.search(content, concurrent=True, timeout=left)


def _excerpt(line: str, column: int) -> str:
    """Cuts a line to the part around the match, since a minified file is one long line."""
    start = max(min(column - LONGEST_EXCERPT // 2, len(line) - LONGEST_EXCERPT), 0)
    return "…" * (start > 0) + line[start : start + LONGEST_EXCERPT] + "…" * (start + LONGEST_EXCERPT < len(line))
