"""A file's structure by its indentation, which serves for any language and for code that does not parse."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from pacenote.context import lexer
from pacenote.context.languages import Language

LONGEST_LINE = 600
# These often stand at the depth of the line that they belong to.
HANGING = re.compile(r"- |(?:case|default|when)\b(?! *=[^>])|\)|\{$")
SECTION = re.compile(r"\[.*\]$")
HEADING = re.compile(r"#+ ")


class Blocks:
    def __init__(self, lines: Sequence[str], rows: range, language: Language) -> None:
        """Only `rows` are looked at."""
        self.lines, self.rows, self.language = lines, rows, language
        self._codes: dict[int, str] = {}

    def code(self, row: int) -> str:
        """That row without its comment. Empty inside a long string or comment."""
        if row not in self._codes:
            self._codes[row] = "" if row in self._in_literals else self.code_of(self.lines[row])
        return self._codes[row]

    def code_of(self, line: str) -> str:
        return lexer.code_of(line[:LONGEST_LINE], self.language).strip()

    def header(self, row: int) -> str:
        """The code that opens its block."""
        bound = self._level_at(row) if row in self.rows else None
        for above in range(row - 1, self.rows.start - 1, -1) if row in self.rows else ():  # `ancestors` reads every row
            if (level := self._level_at(above)) is not None and (bound is None or level < bound):
                if not self.lines[above].lstrip().startswith((")", "{")):
                    return self.code(above)
                bound = level
        return ""

    def ancestors(self, row: int) -> Iterator[int]:
        """The rows that open the blocks around it, innermost first."""
        while (row := self._parents.get(row, -1)) >= 0:
            yield row

    def siblings(self, line: str, above: int, below: int) -> tuple[list[int], list[int]]:
        """The other rows of the block that `line` would be in between those two rows, each way from there."""
        level = _level(line, self.language)
        level = 2 * lexer.depth(line) if level is None else level
        up, down = range(above, self.rows.start - 1, -1), range(below, self.rows.stop)
        return list(self._level_with(level, up)), list(self._level_with(level, down))

    def beside(self, row: int) -> list[int]:
        """The other rows of its block."""
        up, down = self.siblings(self.lines[row], row - 1, row + 1)
        return up + down

    def _level_at(self, row: int) -> int | None:
        return None if row in self._in_literals else _level(self.lines[row], self.language)

    def _level_with(self, level: int, rows: range) -> Iterator[int]:
        for row in rows:
            other = self._level_at(row)
            if other == level or (other is None and 2 * lexer.depth(self.lines[row]) == level):
                yield row
            elif other is not None and other < level:
                if rows.step < 0 and other + 3 == level and self.lines[row].lstrip().startswith("- "):
                    yield row  # in YAML, an item's first key stands after its dash
                return

    @cached_property
    def _in_literals(self) -> set[int]:
        lines = [self.lines[row][:LONGEST_LINE] for row in self.rows]
        inside = lexer.lines_in_literals("", "\n".join(lines), self.language)
        starts = accumulate((len(line) + 1 for line in lines), initial=0)
        return {row for row, start in zip(self.rows, starts, strict=False) if start in inside}

    @cached_property
    def _parents(self) -> dict[int, int]:
        parents: dict[int, int] = {}
        stack = [(-1, -2)]
        for row in self.rows:
            level = self._level_at(row)
            while level is not None and stack[-1][1] >= level:
                stack.pop()
            parents[row] = stack[-1][0]
            if level is not None and not self.lines[row].lstrip().startswith((")", "{")):
                stack.append((row, level))
        return parents


@lru_cache(8192)
def _level(line: str, language: Language) -> int | None:
    """Deeper is higher. None for a blank line or a comment."""
    text = line[:LONGEST_LINE].strip()
    if not text or lexer.starts_comment(text, language):
        return None
    has_sections = language.name == "toml" or not language.suffixes
    is_a_stage = line.startswith("FROM ") and language.name != "sql"  # of a Dockerfile
    if is_a_stage or (has_sections and SECTION.match(text)) or (language.kind == "prose" and HEADING.match(text)):
        return -1
    return 2 * lexer.depth(line) + bool(HANGING.match(text))
