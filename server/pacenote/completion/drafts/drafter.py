"""Writes the rest of a line token by token, and offers as much of it as is likely to be right."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from pacenote.completion.cursor import CLOSERS, Cursor
from pacenote.completion.drafts.features import DraftFeatures, Weights
from pacenote.completion.drafts.line import Line, begin
from pacenote.completion.drafts.nearby import Nearby
from pacenote.completion.drafts.network import Matrix, Network
from pacenote.context.index.corpus import Corpus
from pacenote.context.lexicon import END, LONGEST_LINE, Lexicon
from pacenote.workspace.secrets import MASK

LEAST_CONFIDENCE = 0.8
MISS_COST = 1.0  # how many saved keystrokes make up for reading one wrong draft
MOST_TOKENS = 12
MOST_REMEMBERED = 50_000  # spellings, or rankings


class Draft(NamedTuple):
    text: str
    confidence: float  # the chance that all of it is right

    @property
    def worth(self) -> float:
        """Accepting costs a keystroke too."""
        return self.confidence * (len(self.text) - 1) - MISS_COST * (1 - self.confidence)


class Drafter:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._lexicon = Lexicon()
        self._features: DraftFeatures | None = None
        self._rankings: dict[tuple[Line, str], list[tuple[str, float]]] = {}

    def prepare(
        self, above: list[str], below: list[str], corpus: Corpus, closeness: Weights, edited: Collection[str] = ()
    ) -> None:
        """Quick, unless something beyond the cursor's line has changed. `edited` are lines that were just typed."""
        old = self._features
        nearby = old.nearby if old and old.nearby.lines == (above, below) else None
        if old and nearby and old.corpus is corpus and old.closeness is closeness:
            return
        if nearby is None and len(self._lexicon) > MOST_REMEMBERED:
            self._lexicon = Lexicon()
        here = self._lexicon.spellings
        nearby = nearby or Nearby(self._lexicon, above, below, edited)
        self._features = DraftFeatures(nearby, corpus, closeness, lambda n: here.get(n) or corpus.spell(n))
        self._rankings.clear()

    def draft(self, cursor: Cursor) -> Draft | None:
        if cursor.column > LONGEST_LINE or cursor.line_after.strip(CLOSERS + ", \t:"):
            return None
        options = (draft for draft in self._options(cursor) if draft.confidence >= LEAST_CONFIDENCE)
        best = max(options, key=lambda draft: draft.worth, default=None)
        return best if best and best.worth > 0 else None

    def start(self, cursor: Cursor) -> tuple[Line, str]:
        assert self._features
        above = cursor.before[: len(cursor.before) - cursor.column]
        return begin(above, self._features.nearby.indent, cursor.line_before, cursor.language)

    def evidence(self, line: Line, fragment: str) -> tuple[list[str], Matrix]:
        assert self._features
        known = self._lexicon.numbers([*line.tokens, fragment or END])[:-1]
        tokens, values = self._features.extract(known, fragment)
        candidates = [self._features.spell(token) for token in tokens]
        traits = line.traits(candidates, fragment) or np.empty((0, 0))
        return candidates, np.concatenate([values, traits], axis=1, dtype=np.float32)

    def _options(self, cursor: Cursor) -> Iterator[Draft]:
        (line, fragment), text, confidence = self.start(cursor), "", 1.0
        rest, enclosed = cursor.line_after.strip(), line.then(fragment).opened
        for _ in range(MOST_TOKENS):
            ranked = self._ranked(line, fragment)
            token, chance = ranked[0] if ranked else (END, 0)
            new, following = token[len(fragment) :], line.then(token)
            # What the editor has put after the cursor is never written again, and never gets a new bracket to close.
            reaches_rest = new.strip() and line.opened == enclosed and rest.startswith(new.strip()[0])
            if token in (END, MASK) or reaches_rest or (rest and not following.opened.startswith(enclosed)):
                return
            # A draft that ends in `)` is right whether `)` or `);` comes, and one that ends in `item` if `items` does.
            can_end_here = token.strip() and (not rest or following.opened == enclosed)
            for ending in (token, token.rstrip()) if can_end_here else ():
                begins_so = sum(other_chance for other, other_chance in ranked if other.startswith(ending))
                yield Draft(text + ending[len(fragment) :], confidence * begins_so)
            line, text, fragment, confidence = following, text + new, "", confidence * chance
            if confidence < LEAST_CONFIDENCE:
                return

    def _ranked(self, line: Line, fragment: str) -> list[tuple[str, float]]:
        if (line, fragment) not in self._rankings:
            if len(self._rankings) > MOST_REMEMBERED:
                self._rankings.clear()
            candidates, evidence = self.evidence(line, fragment)
            chances = self._network.probabilities(evidence) if candidates else []
            self._rankings[line, fragment] = sorted(zip(candidates, chances, strict=True), key=lambda pair: -pair[1])
        return self._rankings[line, fragment]
