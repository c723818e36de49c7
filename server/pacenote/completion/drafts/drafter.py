"""Writes the rest of a line token by token, and offers as much of it as is likely to be right."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from pacenote.completion.cursor import CLOSERS, Cursor
from pacenote.completion.drafts.block import next_lines
from pacenote.completion.drafts.features import DraftFeatures, Weights
from pacenote.completion.drafts.line import Line, Position, Ranking, begin
from pacenote.completion.drafts.names import NewNames
from pacenote.completion.drafts.nearby import Nearby
from pacenote.completion.drafts.network import Matrix, Network
from pacenote.completion.drafts.rules import among, with_parameter
from pacenote.context.index.corpus import Corpus
from pacenote.context.lexicon import END, LONGEST_LINE, Lexicon, number
from pacenote.workspace.secrets import MASK

LEAST_CONFIDENCE, LEAST_FOR_A_BLOCK = 0.81, 0.7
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
        self._names: NewNames | None = None
        self._rankings: dict[tuple[Line, str], Ranking] = {}

    def prepare(
        self,
        name: str,
        lines: tuple[list[str], list[str]],
        corpus: Corpus,
        closeness: Weights,
        edited: Collection[str] = (),
    ) -> None:
        """Quick, unless the `lines` above and below the cursor's have changed. `edited` are ones just typed."""
        old = self._features
        nearby = old.nearby if old and old.nearby.lines == lines else None
        if old and nearby and old.corpus is corpus and old.closeness is closeness:
            return
        if nearby is None and len(self._lexicon) > MOST_REMEMBERED:
            self._lexicon = Lexicon()
        here = self._lexicon.spellings
        nearby = nearby or Nearby(self._lexicon, *lines, edited)
        self._features = DraftFeatures(nearby, corpus, closeness, lambda n: here.get(n) or corpus.spell(n))
        self._names = NewNames(self._lexicon, nearby, corpus, closeness, name)
        self._rankings.clear()

    def draft(self, cursor: Cursor) -> Draft | None:
        options = self.options(cursor, LEAST_CONFIDENCE, self.ranked, MOST_TOKENS) if has_room(cursor) else ()
        likely = (draft for draft in options if draft.confidence >= LEAST_CONFIDENCE)
        best = max(likely, key=lambda draft: draft.worth, default=None)
        return self._with_next_lines(best, cursor) if best and best.worth > 0 else None

    def _with_next_lines(self, draft: Draft, cursor: Cursor) -> Draft:
        assert self._features
        (above, below), (text, confidence) = self._features.nearby.lines, draft
        following = [] if cursor.line_after else list(next_lines(above, cursor.line_before + text, below))
        if following:
            *_, (end, _) = self.start(cursor).along(text)
            confidence *= dict(self.ranked(end)).get(END, 0)
        for line, chance in following:
            text, confidence = f"{text}\n{line}", confidence * chance
            if confidence >= LEAST_FOR_A_BLOCK:
                draft = Draft(text, confidence)
        return draft

    def start(self, cursor: Cursor) -> Position:
        assert self._features
        above = cursor.before[: len(cursor.before) - cursor.column]
        return begin(above, self._features.nearby.indent, cursor.line_before, cursor.language)

    def evidence(self, line: Line, fragment: str) -> tuple[list[str], Matrix]:
        assert self._features and self._names
        known = self._lexicon.numbers([*line.tokens, fragment or END])[:-1]
        tokens, values = self._features.extract(known, fragment, self._names.groups(line, fragment))
        candidates = [self._features.spell(token) for token in tokens]
        traits = line.traits(candidates, fragment) or np.empty((0, 0))
        return candidates, np.concatenate([values, traits], axis=1, dtype=np.float32)

    def familiarity(self, token: str) -> tuple[bool, bool]:
        """Whether it occurs in this file, and whether in the project."""
        assert self._features
        return number(token) in self._features.nearby.words, self._features.corpus.spell(number(token)) == token

    def options(
        self, cursor: Cursor, least: float, rank: Callable[[Position], Ranking], most_tokens: int
    ) -> Iterator[Draft]:
        """Takes the likeliest token each time, until the chance is below `least`, and yields each place to stop."""
        position, confidence = self.start(cursor), 1.0
        rest, enclosed = cursor.line_after.strip(), position.line.then(position.fragment).opened
        for _ in range(most_tokens):
            (line, fragment, text), ranked = position, rank(position)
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
            position, confidence = position.then(token), confidence * chance
            if confidence < least:
                return

    def ranked(self, position: Position) -> Ranking:
        assert self._features and self._names
        line, fragment, _ = position
        if (line, fragment) not in self._rankings:
            if len(self._rankings) > MOST_REMEMBERED:
                self._rankings.clear()
            candidates, evidence = self.evidence(line, fragment)
            chances = self._network.probabilities(evidence) if candidates else []
            ranking = sorted(zip(candidates, chances, strict=True), key=lambda pair: -pair[1])
            if importable := self._names.importable(line, fragment):
                ranking = among(ranking, importable)
            self._rankings[line, fragment] = with_parameter(ranking, position, self._features.nearby.lines[0])
        return self._rankings[line, fragment]


def has_room(cursor: Cursor) -> bool:
    """Whether part of a line can go there: only closers follow it."""
    return cursor.column <= LONGEST_LINE and not cursor.line_after.strip(CLOSERS + ", \t:")
