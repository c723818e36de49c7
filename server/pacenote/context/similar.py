"""Finds passages elsewhere in the project that use the same rare names as the text at the cursor."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Source
from pacenote.context.index.segment import PASSAGE_ROWS
from pacenote.context.lexicon import number

MOST_POSTINGS = 2000  # a name in more passages than this says nothing
UNKNOWN_RARITY = 0.5  # a name that no passage has still makes each a little less alike
NEAR_COPY = 0.75  # the share of a passage's lines, or of both texts' words, that the cursor's surroundings have too


class Passage(NamedTuple):
    source: Source
    rows: range
    likeness: float  # 1 if it has every name

    @property
    def text(self) -> str:
        return self.source.quote(self.rows)


def similar_passages(
    corpus: Corpus, names: dict[str, float], closeness: NDArray[np.float64], most: int
) -> list[Passage]:
    """The best matches first. Each goes on below the match, since the model needs to see what came next there."""
    table, places, weights, whole = corpus.passages, [], [], 0.0
    keys = np.array([number(name) for name in names], np.uint64)
    rows = table.sample(keys, keys, 2 * MOST_POSTINGS)
    for at, weight in enumerate(names.values()):
        own = np.flatnonzero((rows.ranges == at) & corpus.live[rows.files])
        count = rows.stands_for[own].sum()
        whole += 0 if count else UNKNOWN_RARITY * weight
        if 0 < count <= MOST_POSTINGS:
            rarity = math.log(1 + len(table) / PASSAGE_ROWS / count) * weight
            whole += rarity
            here = rows.files[own].astype(np.int64) << 32 | rows.values[own]
            places.append(np.union1d(here, here + PASSAGE_ROWS))
            weights.append(np.full(len(places[-1]), rarity))
    if not places:
        return []
    ends, which = np.unique(np.concatenate(places), return_inverse=True)
    likeness = np.bincount(which, np.concatenate(weights)) / whole
    scores, found = likeness * closeness[ends >> 32] ** 0.15, list[Passage]()
    for best in np.argsort(-scores, kind="stable")[: 4 * most]:
        source, row = corpus.source_at(ends[best] >> 32), int(ends[best] & 0xFFFFFFFF)
        overlaps = any(other.source is source and abs(other.rows.start - row) < 3 * PASSAGE_ROWS for other in found)
        if scores[best] and not overlaps:
            quoted = range(max(row - PASSAGE_ROWS, 0), row + PASSAGE_ROWS + 2)
            found.append(Passage(source, quoted, float(likeness[best])))
    return found[:most]


def is_near_copy(passage: str, surroundings: str) -> bool:
    """Whether a passage nearly repeats the surroundings. A model would go on as the copy does, whatever differs."""
    theirs, ours = distinct_lines(passage, 4), distinct_lines(surroundings, 4)
    their_words, our_words = (set(re.findall(r"\w+", text)) for text in (passage, surroundings))
    same_words = len(their_words & our_words) >= NEAR_COPY * len(their_words | our_words)
    return same_words or len(theirs & ours) >= NEAR_COPY * min(len(theirs), max(len(ours), 4))


def distinct_lines(text: str, shortest: int) -> set[str]:
    return {line for line in map(str.strip, text.split("\n")) if len(line) >= shortest}
