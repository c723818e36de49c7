"""The index of one family of languages in a project. An update makes a new corpus, so any thread may read one."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

import numpy as np

from pacenote.context.index.digest import Digest, Source
from pacenote.context.index.tables import SHAPE_KEYS, WORD_KEYS, IndexTable, Keys, Numbers, shapes_of, skeleton_of
from pacenote.context.lexicon import NAME_BIT
from pacenote.context.symbols import Symbol

PASSAGE_ROWS = 8
INITIALS = 2
T = TypeVar("T")


class Definition(NamedTuple):
    source: Source
    symbol: Symbol


@dataclass(frozen=True)
class Corpus:
    sources: dict[str, Source] = field(default_factory=dict)
    names: tuple[str, ...] = ()  # by file number, including files that are gone
    numbers: dict[str, int] = field(default_factory=dict)
    definitions: dict[str, tuple[Definition, ...]] = field(default_factory=dict)  # by name
    modules: dict[str, tuple[Source, ...]] = field(default_factory=dict)  # by the last part of the module's path
    folders: dict[str, tuple[Source, ...]] = field(default_factory=dict)
    words: IndexTable = field(default_factory=IndexTable)  # the tokens before a token, and that token
    shapes: IndexTable = field(default_factory=IndexTable)  # likewise, with names made anonymous
    passages: IndexTable = field(default_factory=IndexTable)  # a name, and the first row of each passage that has it
    # These two also hold words that are gone, which the tables then know nothing of.
    spellings: dict[int, str] = field(default_factory=dict)
    by_initials: dict[str, tuple[tuple[str, int], ...]] = field(default_factory=dict)

    def updated(self, removed: Collection[str], digests: Sequence[Digest]) -> Self:
        """A new corpus without the files named in `removed`, and with `digests`."""
        old = {self.sources[name] for name in removed if name in self.sources}
        new = [digest.source for digest in digests]
        names = (*self.names, *(source.name for source in new if source.name not in self.numbers))
        numbers = {name: number for number, name in enumerate(names)}
        dropped = [numbers[source.name] for source in old]
        spellings = {number: word for digest in digests for number, word in digest.spellings.items()}
        learnt = [(word, number) for number, word in spellings.items() if number not in self.spellings]

        def table(table: IndexTable, rows_of: Callable[[Digest], tuple[Keys, Numbers]]) -> IndexTable:
            rows = [(table.keys[:0], table.values[:0]), *map(rows_of, digests)]
            files = np.repeat([0, *(numbers[source.name] for source in new)], [len(keys) for keys, _ in rows])
            keys, values = map(np.concatenate, zip(*rows, strict=True))
            return table.updated(dropped, keys, values, files.astype(np.uint32))

        return type(self)(
            {name: source for name, source in self.sources.items() if source not in old} | {s.name: s for s in new},
            names,
            numbers,
            _regrouped(self.definitions, _defined(old), _defined(new), lambda entry: entry.symbol.name),
            _regrouped(self.modules, old, new, lambda source: module_path(source.name).rpartition("/")[2]),
            _regrouped(self.folders, old, new, lambda source: source.folder),
            table(self.words, _word_rows),
            table(self.shapes, _shape_rows),
            table(self.passages, _passage_rows),
            self.spellings | spellings,
            _regrouped(self.by_initials, [], learnt, lambda entry: entry[0][:INITIALS]),
        )

    def passages_with(self, name: int) -> int:
        rows = self.passages.rows(name)
        return int(rows.stop - rows.start)


def module_path(name: str) -> str:
    """The file's path as an import names it."""
    folder, _, file = name.rpartition("/")
    stem = file.removesuffix(".d.ts").rpartition(".")[0] or file.removesuffix(".d.ts")
    stands_for_its_folder = stem in ("__init__", "index", "mod", "init") or file.endswith(".go")
    return folder if stands_for_its_folder else f"{folder}/{stem}".lstrip("/")


def _defined(sources: Iterable[Source]) -> list[Definition]:
    return [Definition(source, symbol) for source in sources for symbol in source.symbols]


def _regrouped(
    groups: dict[str, tuple[T, ...]], old: Collection[T], new: Iterable[T], key: Callable[[T], str]
) -> dict[str, tuple[T, ...]]:
    gone = set(old)
    changed = {name: [entry for entry in groups[name] if entry not in gone] for name in set(map(key, old))}
    for entry in new:
        name = key(entry)
        if name not in changed:
            changed[name] = list(groups.get(name, ()))
        changed[name].append(entry)
    regrouped = groups | {name: tuple(entries) for name, entries in changed.items()}
    for name in (name for name, entries in changed.items() if not entries):
        del regrouped[name]
    return regrouped


def _word_rows(digest: Digest) -> tuple[Keys, Numbers]:
    tokens = np.asarray(digest.tokens)
    return WORD_KEYS.of_each(tokens), tokens


def _shape_rows(digest: Digest) -> tuple[Keys, Numbers]:
    tokens = np.asarray(digest.tokens)
    return SHAPE_KEYS.of_each(skeleton_of(tokens)), shapes_of(tokens)


def _passage_rows(digest: Digest) -> tuple[Keys, Numbers]:
    tokens, counts = np.asarray(digest.tokens), np.asarray(digest.tokens_a_line)
    starts = np.repeat(np.arange(len(counts), dtype=np.uint64) // PASSAGE_ROWS * PASSAGE_ROWS, counts)
    pairs = np.unique((tokens.astype(np.uint64) << np.uint64(32) | starts)[tokens >= NAME_BIT])
    return pairs >> np.uint64(32), pairs.astype(np.uint32)
