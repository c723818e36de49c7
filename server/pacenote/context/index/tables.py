"""The index's n-gram and posting tables, as sorted arrays: 16 bytes a row, found by binary search."""

from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacenote.context.lexicon import NAME_BIT

Numbers: TypeAlias = NDArray[np.uint32]
Keys: TypeAlias = NDArray[np.uint64]
SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)
COPY_REACH = 24  # tokens
FRESH_NAME = COPY_REACH + 1


@dataclass(frozen=True)
class IndexTable:
    """Rows of a key, a value and a file's number, sorted by key. It never changes, so threads can share it."""

    keys: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    values: Numbers = field(default_factory=lambda: np.empty(0, np.uint32))
    files: Numbers = field(default_factory=lambda: np.empty(0, np.uint32))

    def updated(self, dropped: list[int], keys: Keys, values: Numbers, files: Numbers) -> Self:
        kept = ~np.isin(self.files, dropped) if dropped else slice(None)
        order, old_keys = np.argsort(keys, kind="stable"), self.keys[kept]
        at = np.searchsorted(old_keys, keys[order])
        return type(self)(
            np.insert(old_keys, at, keys[order]),
            np.insert(self.values[kept], at, values[order]),
            np.insert(self.files[kept], at, files[order]),
        )

    def rows(self, key: int) -> slice:
        return slice(*self.keys.searchsorted(np.array([key, key + 1], np.uint64)).tolist())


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

    def sample(self, table: IndexTable, context: Numbers, most: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """For each length of context, `most` rows spread over those that share it, and how many each stands for."""
        recent = context[: -self.length - 1 : -1].astype(np.uint64) * SCRAMBLER
        lowest = np.bitwise_or.accumulate(recent >> self._drops << self._shifts)
        starts = table.keys.searchsorted(lowest)[:, None]
        counts = table.keys.searchsorted(lowest | self._unshared, "right")[:, None] - starts
        steps = np.arange(most) * np.maximum(counts, most) // most
        return starts + steps, (steps < counts) * np.maximum(counts / most, 1)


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
