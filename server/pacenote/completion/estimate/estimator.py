"""Lists the pieces that could be shown once the model has begun to answer, each with its chance of being right."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from pacenote.completion.candidate import Candidate
from pacenote.completion.cursor import Cursor
from pacenote.completion.drafts.drafter import Drafter, has_room
from pacenote.completion.drafts.line import Position, Ranking
from pacenote.completion.drafts.network import Network
from pacenote.completion.estimate.features import evidence, has_spoken, joint
from pacenote.completion.probabilities import RatedText
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexicon import END

WEIGHTS = Path(__file__).with_name("weights.npz")  # `benchmarks/train_estimate.py` fits them
MOST_TOKENS = 40


class Estimator:
    def __init__(self, drafter: Drafter) -> None:
        """`drafter` must be prepared for each cursor."""
        self._drafter = drafter

    @cached_property
    def network(self) -> Network:
        return Network.load(WEIGHTS)

    def pieces(self, cursor: Cursor, answer: Candidate, least: float, *, with_drafts: bool) -> list[Candidate]:
        """Those down to a chance of `least`, and the first that is less likely. `answer` must be rated."""
        assert answer.rated is not None
        said, offered, pieces = answer.rated, answer.suggestion.text, []
        rank = partial(self._ranked, said)
        for text, confidence in self._drafter.options(cursor, least, rank, MOST_TOKENS) if has_room(cursor) else ():
            is_withheld = (
                len(text) > len(offered) and len(said.text.rstrip()) > len(offered) and _agree(text, said.text)
            )
            if is_withheld or not (with_drafts or offered.startswith(text)):
                break
            source = answer if offered and _agree(text, offered) else Candidate(source="draft")
            pieces.append(replace(source, suggestion=Suggestion(text), confidence=confidence, rated=None))
        return [*pieces, *self._whole_lines(cursor, answer, least)]

    def _ranked(self, said: RatedText, position: Position) -> Ranking:
        drafted = self._drafter.ranked(position)
        if not has_spoken(said, position):
            return drafted
        tokens, rows = evidence(said, position, drafted, self._drafter.familiarity)
        return sorted(zip(tokens, self.network.probabilities(rows), strict=True), key=lambda pair: -pair[1])

    def _whole_lines(self, cursor: Cursor, answer: Candidate, least: float) -> Iterator[Candidate]:
        """The model's answer to the end of each line. Before other text on the line, only the whole of it will fit."""
        assert answer.rated is not None
        said, whole = answer.rated, answer.suggestion
        ends = [] if cursor.line_after.strip() else [end.end() for end in re.finditer(r"\S(?=[ \t]*\n)", whole.text)]
        is_finished = whole.final or (not cursor.line_after.strip() and "\n" in said.text[len(whole.text) :])
        ends += [len(whole.text)] if whole.text and is_finished and not whole.truncated else []
        first_line = whole.text.partition("\n")[0]
        confidence = self._chance_of(first_line, cursor, said, least) if ends else 0
        for end in ends:
            later = [token for token in said.tokens if len(first_line) <= token.start < end]
            suggestion = Suggestion(whole.text[:end], whole.replaces if end == len(whole.text) else 0)
            yield replace(answer, suggestion=suggestion, confidence=confidence * joint(later), rated=None)
            if confidence * joint(later) < least:
                return

    def _chance_of(self, text: str, cursor: Cursor, said: RatedText, least: float) -> float:
        confidence = 1.0
        for position, token in self._drafter.start(cursor).along(text) if text else ():
            if token == END or confidence < least:
                break
            confidence *= sum(
                chance for other, chance in self._ranked(said, position) if other.strip() == token.strip()
            )
        return confidence


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)
