"""The index's n-gram and posting tables, as sorted arrays: 14 bytes a row, found by binary search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacenote.context.lexicon import NAME_BIT

Numbers: TypeAlias = NDArray[np.uint32]
Keys: TypeAlias = NDArray[np.uint64]
SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)
COPY_REACH = 24  # tokens
FRESH_NAME = COPY_REACH + 1


class Rows(NamedTuple):
    """One segment's part of a table, sorted by key."""

    keys: Keys
    values: Numbers
    files: NDArray[np.uint16]  # numbered within the segment

    def with_key(self, key: int) -> slice:
        wanted = np.uint64(key)
        return slice(self.keys.searchsorted(wanted), self.keys.searchsorted(wanted, "right"))


class Sample(NamedTuple):
    """Rows from several ranges of keys."""

    ranges: NDArray[np.intp]  # the one that each came from
    values: Numbers
    files: NDArray[np.intp]
    stands_for: NDArray[np.float64]  # how many rows of its range


@dataclass(frozen=True)
class IndexTable:
    """Rows of a key, a value and a file's number. Those of a replaced file stay until its segment is rewritten."""

    parts: Sequence[Rows]
    first_files: Sequence[int]  # the number that each part's first file has in the corpus

    def __len__(self) -> int:
        return sum(len(part.keys) for part in self.parts)

    def counts(self, keys: Keys) -> NDArray[np.intp]:
        each = (part.keys.searchsorted(keys, "right") - part.keys.searchsorted(keys) for part in self.parts)
        return sum(each, np.zeros(len(keys), np.intp))

    def sample(self, lowest: Keys, highest: Keys, most: int) -> Sample:
        """For each range of keys, all of its rows, or `most` that are spread evenly over it."""
        shape = len(self.parts), len(lowest)
        starts = np.array([part.keys.searchsorted(lowest) for part in self.parts], np.intp).reshape(shape)
        stops = np.array([part.keys.searchsorted(highest, "right") for part in self.parts], np.intp).reshape(shape)
        totals, ends = (stops - starts).sum(axis=0), (stops - starts).cumsum(axis=0)
        ranges, steps = (np.arange(most) < totals[:, None]).nonzero()
        steps = steps * np.maximum(totals, most)[ranges] // most  # as though the parts' rows were joined
        homes = (steps >= ends[:, ranges]).sum(axis=0)
        rows = steps + (stops - ends)[homes, ranges]
        values, files = np.empty(len(rows), np.uint32), np.array(self.first_files, np.intp)[homes]
        for home in np.bincount(homes).nonzero()[0].tolist():
            own = (homes == home).nonzero()[0]
            values[own] = self.parts[home].values[rows[own]]
            files[own] += self.parts[home].files[rows[own]]
        return Sample(ranges, values, files, np.maximum(totals / most, 1)[ranges])


class ContextKeys:
    """Packs a token's predecessors into 64 bits, nearest on top, so that rows that share more of them lie closer."""

    def __init__(self, *widths: int) -> None:
        self.length = len(widths)
        self._drops = 64 - np.array(widths, np.uint64)
        self._shifts = 64 - np.cumsum(widths).astype(np.uint64)
        self._unshared = (np.uint64(1) << self._shifts) - np.uint64(1)

    def of_each(self, tokens: Numbers) -> Keys:
        scrambled, keys = tokens.astype(np.uint64) * SCRAMBLER, np.zeros(len(tokens), np.uint64)
        for back, (drop, shift) in enumerate(zip(self._drops, self._shifts, strict=True), 1):
            keys[back:] |= scrambled[:-back] >> drop << shift
        return keys

    def sample(self, table: IndexTable, context: Numbers, most: int) -> Sample:
        """Rows that share the context's last token (range 0), its last two (range 1), and so on."""
        recent = context[: -self.length - 1 : -1].astype(np.uint64) * SCRAMBLER
        lowest: Keys = np.bitwise_or.accumulate(recent >> self._drops << self._shifts)
        return table.sample(lowest, lowest | self._unshared, most)


WORD_KEYS, SHAPE_KEYS = ContextKeys(20, 10, 8, 7, 7, 6, 6), ContextKeys(10, 9, 8, 7, 6, 6, 6, 6, 6)


def skeleton_of(tokens: Numbers) -> Numbers:
    """Makes all names one token, so that `self.a = ` matches `self.b = `."""
    return np.minimum(tokens, np.uint32(NAME_BIT))


def shapes_of(tokens: Numbers) -> Numbers:
    """Replaces each name by the distance to its last use, so that `self.a = a` predicts `self.b = b`."""
    names = np.flatnonzero(tokens >= NAME_BIT)
    names = names[np.argsort(tokens[names], kind="stable")]
    shapes, distances = tokens.copy(), np.diff(names)
    repeats = (np.diff(tokens[names]) == 0) & (distances <= COPY_REACH)
    shapes[names] = FRESH_NAME
    shapes[names[1:][repeats]] = distances[repeats]
    return shapes
