"""Names that no repetition would suggest, because they are new: other spellings, and what a module defines."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import PurePosixPath

import numpy as np

from pacenote.completion.drafts.features import FeatureRows, Weights
from pacenote.completion.drafts.line import Line
from pacenote.completion.drafts.nearby import RECENT_ROWS, Nearby
from pacenote.context.imports import EVERYTHING, imports
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Source, module_path
from pacenote.context.languages import identify
from pacenote.context.lexicon import DEDENT, INDENT, KEYWORDS, WORD_PART, Lexicon, number
from pacenote.context.modules import files_of, module_named

MOST_NAMES, MOST_FILES, SAMPLE = 24, 6, 8
SHORTEST_FRAGMENT = 2  # of a name whose module is not given
OPEN_IMPORT = re.compile(r"^\s*(from \S+ import )\([^()]*\Z", re.MULTILINE)
IMPORT = re.compile(r"(from \S+ import )(?:\(|.*, )?")
PASSED_ON, USED, UNUSED = 0.01, 0.05, 0.5
Row = tuple[str, tuple[float, ...]]


class NewNames:
    """For the line that `nearby` surrounds, in the file `name`."""

    def __init__(self, lexicon: Lexicon, nearby: Nearby, corpus: Corpus, closeness: Weights, name: str) -> None:
        self._lexicon, self._nearby, self._name = lexicon, nearby, name
        self._corpus, self._closeness = corpus, closeness

    def groups(self, line: Line, fragment: str) -> list[FeatureRows]:
        found = (self._respelt(line), 5), (self._attributes(line), 3), (self._defined(line, fragment), 4)
        groups = []
        for rows, width in found:
            fitting = [row for row in rows if row[0].startswith(fragment)]
            tokens = np.array(self._lexicon.numbers(name for name, _ in fitting), np.uint32)
            groups.append(FeatureRows(tokens, np.array([values for _, values in fitting], float).reshape(-1, width)))
        return groups

    def importable(self, line: Line, fragment: str) -> dict[str, float]:
        """In `from module import `, the module's names that start so, each with a weight. Unused ones lead."""
        homes = self._imported_from(line) if fragment.isidentifier() else []
        if not homes or any(each.name == EVERYTHING for home in homes for each in home.imports):
            return {}
        packages = (home.folder for home in homes if module_path(home.name) == home.folder)
        inner = [PurePosixPath(each.name).stem for folder in packages for each in self._corpus.in_folder(folder)]
        passed_on = [each.alias for home in homes for each in home.imports]
        weights = {name: PASSED_ON for name in (*inner, *passed_on) if name.startswith(fragment)}
        return weights | {name: UNUSED if row[1] else USED for name, row in self._defined(line, fragment)}

    def _respelt(self, line: Line) -> Iterator[Row]:
        """This file's names that resemble the line's last two, as `realm` does `_realm` and `setRealm`."""
        names = (token for token in reversed(line.tokens) if token.isidentifier() and token not in KEYWORDS)
        is_assigned = len(line.tokens) > 1 and line.tokens[-1].strip() in ("=", ":") and line.tokens[-2].isidentifier()
        for back, name in enumerate(islice(names, 2)):
            for other, is_whole in _spellings(name):
                if number(other) in self._nearby.words:
                    is_its_value = is_assigned and is_whole and not back and len(other) <= len(name)
                    waits = is_its_value and number(other) in self._nearby.unused
                    yield other, (is_whole and not back, not (is_whole or back), back, is_its_value, waits)

    def _attributes(self, line: Line) -> Iterator[Row]:
        """At a statement's `self.`, one for each name that waits to be used. It need not exist yet."""
        if line.tokens[-2:] in (("self", "."), ("this", ".")) and len(line.tokens) <= 3:
            is_private = "._" in "".join(self._nearby.lines[0][-1:]).partition("=")[0]
            for turn, token in enumerate(self._nearby.waiting, 1):
                name = self._lexicon.spellings[token]
                yield f"_{name}", (is_private / turn**2, (not is_private) / turn**2, 0)
                yield name, (0, 0, (not is_private) / turn**2)

    def _defined(self, line: Line, fragment: str) -> Iterator[Row]:
        """What the module being imported from or reached into defines, or else the closest files."""
        modules = self._modules(line)
        is_plain = len(fragment) >= SHORTEST_FRAGMENT and line.tokens[-1:] != (".",)
        homes = modules or (self._closest if is_plain else [])
        fitting = (
            (symbol.name, home)
            for home in homes[: 4 * MOST_FILES]
            if fragment in home.text
            for symbol in home.symbols
            if symbol.name.startswith(fragment) and not symbol.owner and symbol.name.isidentifier()
        )
        found = dict(islice(fitting, MOST_NAMES))
        if not found:
            return
        keys = np.array([number(name) for name in found], np.uint64)
        rows, own = self._corpus.passages.sample(keys, keys, SAMPLE), [*map(self._file_number, found.values())]
        elsewhere = (self._closeness[rows.files] > 0) & (rows.files != np.array(own)[rows.ranges])
        for name, uses in zip(found, np.bincount(rows.ranges, elsewhere, len(found)), strict=True):
            is_unused = not uses and not name.startswith("_") and number(name) not in self._nearby.words
            yield name, (1, is_unused, 0, 0) if modules else (0, 0, 1, is_unused)

    def _modules(self, line: Line) -> list[Source]:
        if line.tokens[-1:] == (".",) and len(line.tokens) > 1:
            return module_named(self._corpus, self._here, line.tokens[-2])
        return self._imported_from(line)

    def _imported_from(self, line: Line) -> list[Source]:
        typed = "".join(line.tokens).lstrip(INDENT + DEDENT)
        found = IMPORT.fullmatch(typed) or (line.inherited and not typed.endswith("as ") and self._open_import)
        imported = imports(f"{found[1]}_", identify(self._name)) if found else []
        return [home for each in imported for home in files_of(self._corpus, self._here, each.module)]

    def _file_number(self, source: Source) -> int:
        return self._corpus.number_of(source.name) or 0

    @cached_property
    def _here(self) -> Source:
        return self._corpus.source(self._name) or Source(self._name, identify(self._name).family, "", [], [])

    @cached_property
    def _open_import(self) -> re.Match[str] | None:
        return OPEN_IMPORT.search("\n".join(row[:200] for row in self._nearby.lines[0][-RECENT_ROWS:]))

    @cached_property
    def _closest(self) -> list[Source]:
        close = np.flatnonzero(self._closeness > 1)
        files = close[np.argsort(-self._closeness[close], kind="stable")[:MOST_FILES]]
        return [self._corpus.source_at(file) for file in files.tolist()]


@lru_cache(1024)
def _spellings(name: str) -> list[tuple[str, bool]]:
    """Each with whether it has all the words of `name`."""
    endings = [name[part.start() :] for part in WORD_PART.finditer(name)][:4]
    found = {f"_{name}": True}
    for at, ending in enumerate(endings):
        found |= dict.fromkeys((ending[0].lower() + ending[1:], ending[0].upper() + ending[1:], ending), not at)
    return [(other, is_whole) for other, is_whole in found.items() if other != name]
