"""The index of some files of one family, read in place. A file's text and symbols are decoded when first needed."""

import hashlib
import json
import mmap
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pacenote.context.imports import Import
from pacenote.context.index import packing
from pacenote.context.index.digest import Definition, Digest, Source, module_path
from pacenote.context.index.packing import Arrays, Strings
from pacenote.context.index.tables import Numbers, Rows
from pacenote.context.symbols import Symbol

PASSAGE_ROWS = 8
ENDING = 3  # a class can be found by this many of its name's last letters
LEAST_SIZE = 200  # what a file counts as, which keeps a segment's file numbers within 16 bits
SymbolKey = Literal["name", "base", "ending"]


def symbol_key(kind: SymbolKey, text: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"{kind} {text}".encode(errors="replace"), digest_size=8).digest())


class Segment:
    def __init__(self, name: str, content: bytes | mmap.mmap) -> None:
        header, self._arrays = packing.unpack(content)
        self.name = name
        self.family: str = header["family"]
        self.versions: dict[str, str] = header["versions"]  # by the file's name, in the order of their numbers
        self.numbers = {file: number for number, file in enumerate(self.versions)}

    def table(self, name: Literal["words", "shapes", "passages", "definitions"]) -> Rows:
        return Rows(*(self._arrays[f"{name}.{column}"] for column in Rows._fields))

    def size(self, files: Iterable[str] | None = None) -> int:
        """The bytes of text in those files, or in all."""
        sizes = np.maximum(np.diff(self._arrays["texts.starts"]), LEAST_SIZE)
        return int((sizes if files is None else sizes[[self.numbers[file] for file in files]]).sum())

    @cached_property
    def sources(self) -> list[Source]:
        return [StoredSource(name, self.family, self._arrays, number) for name, number in self.numbers.items()]

    @cached_property
    def modules(self) -> dict[str, list[int]]:
        """File numbers, by the last part of the module's path."""
        return self._grouped(lambda name: module_path(name).rpartition("/")[2])

    @cached_property
    def folders(self) -> dict[str, list[int]]:
        return self._grouped(lambda name: name.rpartition("/")[0])

    def definitions(self, key: int, live: NDArray[np.bool_]) -> Iterator[Definition]:
        table = self._definitions
        rows = table.with_key(key)
        for at, file in zip(table.values[rows].tolist(), table.files[rows].tolist(), strict=True):
            if live[file]:
                yield Definition(self.sources[file], _decoded(Strings(self._arrays, "symbols")[at]))

    def spell(self, token: int) -> str:
        numbers = self._arrays["spellings.numbers"]
        at = numbers.searchsorted(np.uint32(token))
        is_known = at < len(numbers) and numbers.item(at) == token
        return self._vocabulary[self._arrays["spellings.places"].item(at)] if is_known else ""

    def words_between(self, low: str, high: str, weights: NDArray[np.float64]) -> tuple[Numbers, NDArray[np.float64]]:
        """Those tokens, each with its number of passages times the mean weight of its first and last files."""
        words = slice(bisect_left(self._vocabulary, low), bisect_left(self._vocabulary, high))
        columns = ("numbers", "passages", "first_files", "last_files")
        numbers, passages, first, last = (self._arrays[f"vocabulary.{column}"][words] for column in columns)
        return numbers, passages * (weights[first] + weights[last]) / 2

    def digests(self, files: Iterable[str]) -> Iterator[Digest]:
        """What those files were packed from."""
        spellings = {n: self._vocabulary[at] for at, n in enumerate(self._arrays["vocabulary.numbers"].tolist())}
        for file in files:
            number = self.numbers[file]
            tokens, counts = (
                array("I", self._arrays[name][slice(*self._arrays[starts][number : number + 2])].tobytes())
                for name, starts in (("tokens", "token_starts"), ("tokens_a_line", "line_starts"))
            )
            own = {token: spellings[token] for token in set(tokens)}
            yield Digest(self.sources[number], self.versions[file], tokens, counts, own)

    @cached_property
    def _definitions(self) -> Rows:
        return self.table("definitions")

    @cached_property
    def _vocabulary(self) -> Strings:
        return Strings(self._arrays, "vocabulary")

    def _grouped(self, key: Callable[[str], str]) -> dict[str, list[int]]:
        groups = defaultdict(list)
        for name, number in self.numbers.items():
            groups[key(name)].append(number)
        return dict(groups)


class StoredSource(Source):
    """It refers to the arrays and not to the segment, so that no cycle keeps a deleted file mapped."""

    _arrays: Arrays
    _number: int

    def __init__(self, name: str, family: str, arrays: Arrays, number: int) -> None:
        vars(self).update(name=name, family=family, _arrays=arrays, _number=number)  # a Source is frozen

    @cached_property
    def text(self) -> str:
        return Strings(self._arrays, "texts")[self._number]

    @cached_property
    def symbols(self) -> list[Symbol]:
        encoded, starts = Strings(self._arrays, "symbols"), self._arrays["symbol_starts"]
        return [_decoded(encoded[at]) for at in range(*starts[self._number : self._number + 2])]

    @cached_property
    def imports(self) -> list[Import]:
        return [Import(*entry) for entry in json.loads(Strings(self._arrays, "imports")[self._number])]


def _decoded(text: str) -> Symbol:
    name, kind, owner, start, stop, signature, doc, bases = json.loads(text)
    return Symbol(name, kind, owner, range(start, stop), signature, doc, tuple(bases))
