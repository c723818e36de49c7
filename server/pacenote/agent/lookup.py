"""Looks things up in a project for a model: files, lines and symbols. The agent and the reviewer share it."""

import re
import time
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple

import regex
from pathspec import GitIgnoreSpec

from pacenote.context.languages import UNKNOWN, identify
from pacenote.context.lexer import code_of
from pacenote.context.symbols import symbols
from pacenote.errors import ActionError
from pacenote.workspace import text
from pacenote.workspace.paths import composed
from pacenote.workspace.texts import Texts

MOST_NAMES, MOST_MATCHES, LONGEST_EXCERPT = 500, 200, 300
MOST_WITH_CONTEXT = 20  # matches
LONGEST_PATTERN = 1000  # `regex` takes cubic time to prepare some, which its timeout does not cover
SECONDS = 20
BAR, NOTE_CHARACTERS = "│", 100
LINE_NUMBER = re.compile(rf"^\d+{BAR}", re.MULTILINE)


class Hit(NamedTuple):
    name: str
    lines: list[str]  # all of its file's, masked
    row: int
    column: int

    def __str__(self) -> str:
        return f"{self.name}:{self.row + 1}: {_excerpt(self.lines[self.row], self.column)}"


def page(lines: list[str], name: str, start: int, end: int, characters: int) -> str:
    """Lines `start` to `end` with their numbers, as many as fit. An `end` of 0 is the last."""
    if lines == [""]:
        return "[The file is empty.]"
    first = max(start, 1)
    wanted = [f"{number}{BAR}{line}" for number, line in enumerate(lines[first - 1 : end if end > 0 else None], first)]
    if not wanted:
        raise ActionError(f"There is no such range. The lines of {name} run from 1 to {len(lines)}.")
    shown = wanted[: max(bisect(list(accumulate(len(line) + 1 for line in wanted)), characters - NOTE_CHARACTERS), 1)]
    note = f"[Lines {first}-{first + len(shown) - 1} of {len(lines)}. Give start and end for others.]\n"
    return note * (len(shown) < len(lines)) + "\n".join(shown)


@dataclass
class Lookup:
    """Serves one question, within a time limit. Every call blocks, and raises ActionError to refuse."""

    texts: Texts

    def __post_init__(self) -> None:
        self._refusals: list[str] = []  # of files that may hold text
        self._deadline = time.monotonic() + SECONDS

    def list_files(self, pattern: str) -> str:
        return _first(list(islice(self._names(pattern), MOST_NAMES + 1)), MOST_NAMES) or "No file matches."

    def read_file(self, name: str, start: int, end: int, characters: int) -> str:
        if (name := name.removeprefix("./")) not in self.texts.names():
            raise ActionError(f"There is no file {name}.")
        return page(self._masked(name, self.texts.text(name).removesuffix("\n")), name, start, end, characters)

    def search(self, wanted: str, files: str = "*", context: int = 2) -> str:
        """Many matches come without their context, which would crowd them out."""
        try:
            pattern = regex.compile(composed(wanted), regex.MULTILINE)
        except (regex.error, ValueError, KeyError, RecursionError):
            pattern = regex.compile(regex.escape(composed(wanted)))  # such as "add("
        hits = list(islice(self._hits(pattern, self._names(files)), MOST_MATCHES + 1))
        found = _first(list(map(str, hits)), MOST_MATCHES)
        found = "\n".join(_in_context(hits, context)) if context and len(hits) <= MOST_WITH_CONTEXT else found
        unread = [f"[Files not searched: {len(self._refusals)}. {first}]" for first in self._refusals[:1]]
        return "\n".join([found or "No line matches.", *unread])

    def find_symbol(self, qualified: str) -> str:
        """`Cart.total` narrows the definitions. Uses go by the name alone."""
        *owners, name = re.findall(r"[\w$]+", composed(qualified)) or [""]
        defined, used, by_file = list[str](), list[str](), dict[str, list[Hit]]()
        for hit in self.uses([name]) if name else ():
            by_file.setdefault(hit.name, []).append(hit)
        for file, hits in by_file.items():
            self._left()
            own = [each for each in symbols("\n".join(hits[0].lines), identify(file)) if each.name == name]
            wanted = [each for each in own if each.owner in owners[-1:]] if owners else own
            for each in wanted or (each for each in own if not each.owner):
                owner = f" (in {each.owner})" * bool(each.owner)
                defined.append(f"{file}:{each.rows.start + 1}-{each.rows.stop}: {each.signature}{owner}")
            heads = {next((hit.row for hit in hits if hit.row in each.rows), None) for each in own}
            used += [str(hit) for hit in hits if hit.row not in heads]
        lists = _first(defined, MOST_WITH_CONTEXT) or "None was found.", _first(used, MOST_MATCHES) or "None."
        return "Definitions:\n{}\nUses:\n{}".format(*lists) if by_file else f"No code has the name {qualified}."

    def uses(self, names: list[str]) -> Iterator[Hit]:
        """The lines of code that have one of those names outside a comment."""
        pattern = regex.compile(r"(?<![\w$])\L<names>(?![\w$])", names=names)
        languages = {name: identify(name.rpartition("/")[2]) for name in self.texts.names()}
        code = (name for name, own in languages.items() if own is not UNKNOWN and own.kind != "prose")
        for hit in self._hits(pattern, code):
            if hit.column < len(code_of(hit.lines[hit.row], languages[hit.name])):
                yield hit

    def _names(self, pattern: str) -> Iterator[str]:
        pattern = composed(pattern).removeprefix("./").strip()
        braces = re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", pattern)
        patterns = [braces[1] + choice + braces[3] for choice in braces[2].split(",")] if braces else [pattern]
        try:
            parsed = GitIgnoreSpec.from_lines(["*"] if pattern in ("", ".", "/") else patterns).patterns
            globs = [regex.compile(each.regex.pattern) for each in parsed if each.include and each.regex]
        except (ValueError, re.error, regex.error) as error:
            raise ActionError(f"{pattern} is no pattern for files: {error}.") from None
        return (name for name in self.texts.names() if any(self._find(glob, composed(name)) for glob in globs))

    def _hits(self, pattern: "regex.Pattern[str]", names: Iterator[str]) -> Iterator[Hit]:
        for name in names:
            try:
                content = self.texts.text(name)
            except ActionError as error:
                self._refusals.append(str(error))
                continue
            if content and self._find(pattern, composed(content)):
                # Again with its secrets masked, or guesses could spell one out.
                lines = list(map(composed, self._masked(name, content.removesuffix("\n"))))
                found = ((row, self._find(pattern, line)) for row, line in enumerate(lines))
                yield from (Hit(name, lines, row, match.start()) for row, match in found if match)

    def _masked(self, name: str, content: str) -> list[str]:
        return text.masked(content.split("\n"), self.texts.origin(name))

    def _find(self, pattern: "regex.Pattern[str]", content: str) -> "regex.Match[str] | None":
        """With `regex`, which unlike `re` can be given a time limit."""
        try:
            return pattern.search(content, concurrent=True, timeout=self._left())
        except TimeoutError:
            raise TooSlowError from None

    def _left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TooSlowError
        return left


class TooSlowError(ActionError):
    def __init__(self) -> None:
        fact = f"The search took over {SECONDS} s."
        super().__init__(f"{fact} Give a simpler pattern, or fewer files.", for_user=fact)


def _first(lines: list[str], most: int) -> str:
    return "\n".join(lines[:most] + [f"[Only the first {most} are shown. Narrow the pattern.]"] * (len(lines) > most))


def _in_context(hits: list[Hit], reach: int) -> Iterator[str]:
    """As grep writes it."""
    shown, last = {(hit.name, hit.row): str(hit) for hit in hits}, None
    near = ((hit, row) for hit in hits for row in range(max(hit.row - reach, 0), hit.row + reach + 1))
    for (name, row), line in {(hit.name, row): hit.lines[row] for hit, row in near if row < len(hit.lines)}.items():
        if last not in (None, (name, row - 1)):
            yield "--"
        yield shown.get(last := (name, row), f"{name}-{row + 1}- {_excerpt(line, 0)}")


def _excerpt(line: str, column: int) -> str:
    """Cuts a line to the part around the match, since a minified file is one long line."""
    start = max(min(column - LONGEST_EXCERPT // 2, len(line) - LONGEST_EXCERPT), 0)
    return "…" * (start > 0) + line[start : start + LONGEST_EXCERPT] + "…" * (start + LONGEST_EXCERPT < len(line))
