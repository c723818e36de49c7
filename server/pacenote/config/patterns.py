"""Patterns as in .gitignore. A name is tried only against those that could match it, however many there are."""

import re
from collections import defaultdict
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

KEY_LENGTH = 3
NOT_LITERAL = re.compile(r"\[.*\]|\\.?|[*?/\s]|^!")
PLAIN_CLASS = re.compile(r"\[(?:0-9|a-z|A-Z|\w)++\]")
ALL_WITHIN = re.compile(r"/\*\*(?=/?\s*$)")  # pathspec would have it match the folder itself too


def check(line: str) -> None:
    """Raises ValueError for a faulty pattern. Compiling is slow, and most lines cannot be faulty."""
    if "[" in PLAIN_CLASS.sub("", line) or "\\" in line or line.strip() == "!":
        _compiled(line)


class Patterns:
    """A list of patterns, each compiled when first needed. Faulty lines are passed over, as by git."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = [line for line in lines if line.strip() and not line.startswith("#")]
        self._compiled: dict[int, tuple[re.Pattern[str], bool] | None] = {}
        self._by_key: defaultdict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(self._lines):
            keys = [key for literal in NOT_LITERAL.split(line) for key in _keys(literal)]
            self._by_key[min(keys, key=lambda key: len(self._by_key.get(key, ())), default="")].append(number)

    def __bool__(self) -> bool:
        return bool(self._lines)

    def verdict(self, name: str) -> bool | None:
        """Whether the last pattern that matches `name` itself, not a folder above it, has no `!`. None if none does.

        A folder's name ends with a slash.
        """
        numbers = [number for key in self._by_key.keys() & {"", *_keys(name)} for number in self._by_key[key]]
        for number in sorted(numbers, reverse=True):
            if pattern := self._pattern(number):
                regex, is_positive = pattern
                if any(not found.lastgroup or found.end() == len(name) for found in regex.finditer(name)):
                    return is_positive
        return None

    def _pattern(self, number: int) -> tuple[re.Pattern[str], bool] | None:
        if number not in self._compiled:
            try:
                self._compiled[number] = _compiled(self._lines[number])
            except ValueError:
                self._compiled[number] = None
        return self._compiled[number]


def _keys(text: str) -> list[str]:
    return [text[start : start + KEY_LENGTH] for start in range(len(text) - KEY_LENGTH + 1)]


def _compiled(line: str) -> tuple[re.Pattern[str], bool] | None:
    try:
        parsed = GitIgnoreSpec.from_lines([ALL_WITHIN.sub("/**/*", line)]).patterns
    except re.error as error:
        raise ValueError(f"{line} has a {error.msg}") from None
    return next(((each.regex, bool(each.include)) for each in parsed if each.regex), None)
