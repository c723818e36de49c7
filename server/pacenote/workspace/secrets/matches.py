"""Finds each file's lines in the output of grep and its like, where the file's name stands before every line."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from pacenote.workspace.secrets.shapes import Span

# A line of context has dashes where a match has colons.
MATCH = re.compile(r"^(?P<name>[\w./\\-]{1,300}?\.[A-Za-z]\w{0,11})(?::\d+:|-\d+-|:)(?P<line>.*\n?)", re.MULTILINE)


class GrepMatches(NamedTuple):
    name: str
    lines: list[Span]  # each with its line break
    text: str  # those lines alone, as the file has them

    def placed(self, spans: Iterable[Span]) -> Iterator[Span]:
        """Converts spans in the excerpt to spans in the whole output."""
        offsets = list(accumulate((end - start for start, end in self.lines), initial=0))
        for start, end in spans:
            for row in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
                shift = self.lines[row][0] - offsets[row]
                yield max(start, offsets[row]) + shift, min(end, offsets[row + 1]) + shift


def excerpts(text: str) -> Iterator[GrepMatches]:
    for name, found in groupby(MATCH.finditer(text), lambda match: match["name"]):
        lines = [match.span("line") for match in found]
        yield GrepMatches(name, lines, "".join(text[start:end] for start, end in lines))
