"""The input to every source of context: the project as seen from the cursor, frozen so that a thread can read it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pacenote.context.closeness import closeness
from pacenote.context.imports import Import, imports
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Source
from pacenote.context.languages import Language
from pacenote.context.lexicon import KEYWORDS
from pacenote.context.libraries.aliases import read_aliases, relative_paths
from pacenote.context.libraries.reader import Libraries
from pacenote.context.modules import files_of
from pacenote.context.outline import HEAD_ROWS, LONGEST_LINE, MOST_CHARACTERS, ROWS_ABOVE, ROWS_BELOW, top_level_row
from pacenote.context.receivers import Scope
from pacenote.context.symbols import symbols

NAME = re.compile(r"[^\W\d]\w+")
NEAR_ABOVE, NEAR_BELOW = 14, 4


@dataclass(frozen=True)
class View:
    corpus: Corpus
    name: str
    language: Language
    lines: list[str]
    row: int
    before: str  # the text before the cursor
    tabs: tuple[str, ...] = ()
    edits: tuple[tuple[str, int], ...] = ()  # files and rows, latest first
    libraries: Libraries | None = None

    @cached_property
    def here(self) -> Source:
        """The current buffer, parsed. Of a huge file, it has only the head and the part around the cursor."""
        top = top_level_row(self.lines, self.row - ROWS_ABOVE)
        head = self.lines[: min(top, HEAD_ROWS)]
        kept = (line[:LONGEST_LINE] for line in self.lines[top : self.row + 2 * ROWS_BELOW])
        body = "\n" * (top - len(head)) + "\n".join(kept)
        text = "".join(line[:LONGEST_LINE] + "\n" for line in head) + body
        parsed = "\n" * len(head) + body if top and self.language.name != "php" else text
        defined = symbols(parsed, self.language) if len(text) - top <= MOST_CHARACTERS else []
        return Source(self.name, self.language.family, text, defined, self._imports(text))

    @cached_property
    def closeness(self) -> NDArray[np.float64]:
        return closeness(self.corpus, self.name, self.tabs)

    @cached_property
    def surroundings(self) -> str:
        near = self.lines[max(self.row - NEAR_ABOVE, 0) : self.row + NEAR_BELOW]
        return "\n".join(line[:LONGEST_LINE] for line in near)

    @cached_property
    def near_names(self) -> dict[str, float]:
        """The names around the cursor, each with a weight that falls with its distance."""
        rows = range(max(self.row - NEAR_ABOVE, 0), min(self.row + NEAR_BELOW, len(self.lines)))
        return {
            name: 6 / (6 + abs(at - self.row))
            for at in sorted(rows, key=lambda at: -abs(at - self.row))
            for name in NAME.findall(self.lines[at][:LONGEST_LINE])
            if name not in KEYWORDS
        }

    def with_corpus(self, corpus: Corpus) -> Self:
        view = replace(self, corpus=corpus)
        vars(view)["here"] = self.here  # which need not be parsed again
        return view

    def scope(self, row: int, before: str) -> Scope:
        return Scope(self.corpus, self.here, row, before)

    def scope_with_libraries(self, row: int, before: str) -> Scope:
        """It may read files, so it is for threads. It knows the imports in `before`, which may be newer than `here`."""
        corpus = replace(self.corpus, libraries=self.libraries.files_of if self.libraries else None)
        here = replace(self.here, imports=list(dict.fromkeys([*self.here.imports, *self._imports(before)])))
        return Scope(corpus, here, row, before)

    def _imports(self, text: str) -> list[Import]:
        """One that goes through a `tsconfig.json`'s alias gets the relative path that this stands for."""
        libraries, found = self.libraries, imports(text, self.language)
        if libraries is None or self.language.family != "javascript":
            return found
        aliases, here = read_aliases(libraries.folder, libraries.root), Source(self.name, "javascript", "", [], [])
        for at, entry in enumerate(found):
            paths = relative_paths(aliases, entry.module, libraries.folder, libraries.root)
            if path := next((each for each in paths if files_of(self.corpus, here, each)), None):
                found[at] = entry._replace(module=path)
        return found
