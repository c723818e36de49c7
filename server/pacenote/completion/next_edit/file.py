"""A file's text at one moment, with what the rules work out from it. Each part is made when it is first needed."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TypeVar, cast

from tree_sitter import Node, Tree

from pacenote.completion.next_edit.blocks import LONGEST_LINE, Blocks
from pacenote.context import bindings, lexer
from pacenote.context.bindings import Occurrence
from pacenote.context.languages import Language
from pacenote.context.syntax import parse_again
from pacenote.workspace.document import Point

T = TypeVar("T")
MOST_PARSED_ROWS, MOST_OCCURRENCES = 10_000, 2000
LONGEST_FUNCTION = 300  # rows
A_FUNCTION = re.compile(r"\s*(?:export )?(?:async )?(?:def|func|function) ")
REACH = 5000  # rows each way in which a name is checked to be free


@dataclass(frozen=True, eq=False)
class File:
    key: str
    name: str  # its path in the project
    language: Language
    lines: list[str]
    _occurrences: dict[str, list[Occurrence]] = field(default_factory=dict)
    stamp: object = None  # of the file on disk, if it was read from there
    _found: dict[Hashable, object] = field(default_factory=dict)
    _parsed: list[tuple[Tree, str]] = field(default_factory=list)  # the latest tree, with its text
    _counts: dict[str, int] = field(default_factory=dict)
    _blocks: dict[range, Blocks] = field(default_factory=dict)

    @property
    def family(self) -> str:
        return self.language.family

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def tree(self) -> Node | None:
        """None unless its names can be followed by scope."""
        if self.family not in bindings.FAMILIES or len(self.lines) > MOST_PARSED_ROWS:
            return None
        tree = parse_again(self.text, self.language, self._parsed[0] if self._parsed else None)
        self._parsed[:] = [(tree, self.text)] if tree else []
        return tree.root_node if tree else None

    def remembered(self, question: Hashable, answer: Callable[[], T]) -> T:
        """Keeps what a rule has found in this very text."""
        if question not in self._found:
            self._found[question] = answer()
        return cast(T, self._found[question])

    def follows(self, earlier: "File") -> None:
        """Takes over the tree of its earlier version, to parse from."""
        self._parsed[:] = earlier._parsed if earlier.language is self.language else []

    def rows_with(self, needle: str, first: int = 0) -> Iterator[int]:
        """From row `first` down, and then from the top. Very long lines are passed over."""
        middle = self._starts[min(first, len(self.lines))]
        for at, stop in ((middle, len(self.text)), (0, middle)):
            while (at := self.text.find(needle, at, stop)) >= 0:
                row = bisect_right(self._starts, at) - 1
                at = self._starts[row + 1]
                if len(self.lines[row]) <= LONGEST_LINE:
                    yield row

    def count(self, text: str) -> int:
        if text not in self._counts:
            self._counts[text] = self.text.count(text)
        return self._counts[text]

    def occurrences(self, name: str) -> list[Occurrence]:
        if name not in self._occurrences:
            rows = list(self.rows_with(name))
            is_fit = 0 < len(rows) <= MOST_OCCURRENCES
            tree = self.tree if is_fit else None
            self._occurrences[name] = bindings.occurrences(tree, self.lines, rows, name, self.family) if tree else []
        return self._occurrences[name]

    def blocks(self, row: int) -> Blocks:
        middle = row // REACH * REACH  # so that places near each other share one
        rows = range(max(middle - REACH, 0), min(middle + 2 * REACH, len(self.lines)))
        return self._blocks.setdefault(rows, Blocks(self.lines, rows, self.language))

    def blocks_around(self, row: int) -> Blocks:
        """Only its function, if it is in one. That is enough to find a duplicate line, and far less to scan."""
        bound = lexer.depth(self.lines[row])
        for top in range(row - 1, max(row - LONGEST_FUNCTION, -1), -1):
            if self.lines[top].strip() and (depth := lexer.depth(self.lines[top])) < bound:
                bound = depth
                if A_FUNCTION.match(self.lines[top]):
                    return Blocks(self.lines, range(top, min(row + LONGEST_FUNCTION, len(self.lines))), self.language)
        return self.blocks(row)

    def region_at(self, point: Point) -> lexer.Region:
        """A good guess. To be sure of long strings and comments, the whole file would have to be scanned."""
        line, offset = self.lines[point.row], self._starts[point.row] + point.column
        if self.family == "python" and self.text.count('"""', 0, offset) % 2:
            return "string"
        return "comment" if line.lstrip().startswith("* ") else lexer.scan(line[: point.column], self.language).region

    def point(self, row: int, byte: int) -> Point:
        """From one of the tree's points."""
        return Point(row, len(self.lines[row].encode(errors="replace")[:byte].decode(errors="replace")))

    def before(self, point: Point, most: int) -> str:
        offset = self._starts[point.row] + point.column
        return self.text[max(offset - most, 0) : offset]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))
