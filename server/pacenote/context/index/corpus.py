"""The index of one family of languages in a project. An update makes a new corpus, so any thread may read one."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pacenote.context.index.builder import build_segment
from pacenote.context.index.digest import Definition, Digest, Source
from pacenote.context.index.segment import ENDING, Segment, SymbolKey, symbol_key
from pacenote.context.index.tables import IndexTable, Numbers
from pacenote.context.lexicon import number

SHORTEST_START = 2  # a single letter starts too many words, so it finds only itself
MOST_REMEMBERED = 20_000  # spellings, or lists of definitions


class Layer(NamedTuple):
    segment: Segment
    live: NDArray[np.bool_]  # for each of its files, whether it still counts


@dataclass(frozen=True, eq=False)
class Corpus:
    """Files are numbered through all the layers, including those that no longer count."""

    layers: tuple[Layer, ...] = ()
    libraries: Callable[[Source, str], list[Source]] | None = None  # finds the files of a module that it lacks
    _spellings: dict[int, str] = field(default_factory=dict)
    _definitions: dict[tuple[SymbolKey, str], tuple[Definition, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, digests: Sequence[Digest]) -> Self:
        """One that is held in memory alone."""
        segment = Segment("", b"".join(build_segment(digests)))
        return cls().updated([], [(segment, segment.versions)])

    def updated(self, removed: Collection[str], added: Iterable[tuple[Segment, Iterable[str]]]) -> Self:
        """A new corpus without the files named in `removed`, and with those that `added` names in each segment."""
        live = {segment: own.copy() for segment, own in self.layers}
        for segment, own in live.items():
            own[[segment.numbers[name] for name in removed if name in segment.numbers]] = False
        for segment, names in added:
            own = live.setdefault(segment, np.zeros(len(segment.numbers), np.bool_))
            own[[segment.numbers[name] for name in names]] = True
        return type(self)(tuple(Layer(segment, own) for segment, own in live.items() if own.any()))

    @cached_property
    def live(self) -> NDArray[np.bool_]:
        return np.concatenate([np.zeros(0, np.bool_), *(layer.live for layer in self.layers)])

    @cached_property
    def words(self) -> IndexTable:
        """The tokens before a token, and that token."""
        return self._table("words")

    @cached_property
    def shapes(self) -> IndexTable:
        """As `words`, with names made anonymous."""
        return self._table("shapes")

    @cached_property
    def passages(self) -> IndexTable:
        """A name, and the first row of each passage that has it."""
        return self._table("passages")

    def number_of(self, name: str) -> int | None:
        for (segment, live), first in zip(self.layers, self._first_files, strict=True):
            if (at := segment.numbers.get(name)) is not None and live[at]:
                return first + at
        return None

    def source_at(self, file: int) -> Source:
        home = int(np.searchsorted(self._first_files, file, "right")) - 1
        return self.layers[home].segment.sources[file - self._first_files[home]]

    def source(self, name: str) -> Source | None:
        file = self.number_of(name)
        return None if file is None else self.source_at(file)

    def modules_named(self, last_part: str) -> list[Source]:
        return [part.sources[at] for part, live in self.layers for at in part.modules.get(last_part, ()) if live[at]]

    def in_folder(self, folder: str) -> list[Source]:
        return [part.sources[at] for part, live in self.layers for at in part.folders.get(folder, ()) if live[at]]

    def definitions(self, name: str) -> tuple[Definition, ...]:
        return self._found("name", name)

    def derived_from(self, base: str) -> tuple[Definition, ...]:
        return self._found("base", base)

    def classes_ending(self, ending: str) -> list[Definition]:
        """`ending` is in lower case, and has three letters or more."""
        found = self._found("ending", ending[-ENDING:])
        return [entry for entry in found if entry.symbol.name.lower().endswith(ending)]

    def uses(self, names: Sequence[str]) -> list[float]:
        """About how many passages have each name, for each time that it is defined."""
        defined = self._table("definitions").counts(np.array([symbol_key("name", name) for name in names], np.uint64))
        passages = self.passages.counts(np.array([number(name) for name in names], np.uint64))
        return list((passages / np.maximum(defined, 1)).tolist())

    def files_with(self, name: str) -> NDArray[np.bool_]:
        """For each file's number, whether that file has the name."""
        found = np.zeros(len(self.live), np.bool_)
        for rows, first in zip(self.passages.parts, self._first_files, strict=True):
            found[first:][rows.files[rows.with_key(number(name))]] = True
        return found & self.live

    def spell(self, token: int) -> str:
        if (word := self._spellings.get(token)) is None:
            if len(self._spellings) > MOST_REMEMBERED:
                self._spellings.clear()
            spelt = (layer.segment.spell(token) for layer in self.layers)
            word = self._spellings[token] = next(filter(None, spelt), "")
        return word

    def words_starting(self, start: str, weights: NDArray[np.float64]) -> tuple[Numbers, NDArray[np.float64]]:
        """Those tokens, once for each segment, and about how many passages have them, with files so weighted."""
        past = start + ("\U0010ffff" if len(start) >= SHORTEST_START else "\0")
        found = [(np.zeros(0, np.uint32), np.zeros(0))]
        for layer, first in zip(self.layers, self._first_files, strict=True) if start else ():
            found.append(layer.segment.words_between(start, past, weights[first:]))
        tokens, counts = zip(*found, strict=True)
        return np.concatenate(tokens), np.concatenate(counts)

    @cached_property
    def _first_files(self) -> list[int]:
        return list(accumulate((len(layer.live) for layer in self.layers), initial=0))[:-1]

    def _table(self, name: Literal["words", "shapes", "passages", "definitions"]) -> IndexTable:
        return IndexTable([layer.segment.table(name) for layer in self.layers], self._first_files)

    def _found(self, kind: SymbolKey, text: str) -> tuple[Definition, ...]:
        if (found := self._definitions.get((kind, text))) is None:
            if len(self._definitions) > MOST_REMEMBERED:
                self._definitions.clear()
            key = symbol_key(kind, text)
            found = tuple(entry for segment, live in self.layers for entry in segment.definitions(key, live))
            self._definitions[kind, text] = found
        return found


EMPTY = Corpus()
