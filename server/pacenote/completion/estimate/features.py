"""The tokens that may come next where the model has spoken, and the evidence for each."""

import math
from collections.abc import Callable
from os.path import commonprefix

import numpy as np

from pacenote.completion.drafts.line import Position, Ranking
from pacenote.completion.drafts.network import Matrix
from pacenote.completion.probabilities import RatedText, RatedToken
from pacenote.context.lexicon import END, KEYWORDS, TOKEN

RIVALS = 4  # of the drafts' tokens
UNRATED = 0.3  # stands for a probability that the server did not give
Familiarity = Callable[[str], tuple[bool, bool]]  # whether a token occurs in this file, and in the project


def has_spoken(said: RatedText, position: Position) -> bool:
    """Whether the model's answer leads to that position, and goes on from it."""
    return said.text.startswith(position.text) and len(said.text) > len(position.text)


def evidence(said: RatedText, position: Position, drafted: Ranking, known: Familiarity) -> tuple[list[str], Matrix]:
    """The model's own token is among them, and so is the likeliest draft that would finish it."""
    line, fragment, text = position
    ahead = fragment + said.text[len(text) :]
    own = next(TOKEN.finditer(ahead.partition("\n")[0]), [END])[0]
    is_open, chances = own == ahead, dict(drafted)  # an open token may yet grow
    if is_open and own not in chances:
        own = next((token for token in chances if token.rstrip() == own), own)
    finishing = [token for token in chances if token.startswith(own[: len(fragment) + 2])][:2]
    tokens = list(dict.fromkeys([own, *finishing, *list(chances)[:RIVALS]]))
    first = said.within(len(text), len(text) + 1)[:1]
    here = [
        *_scaled(drafted[0][1] if drafted else 0),
        *_scaled(chances.get(own, 0)),
        *_scaled(joint(first)),
        sum(chances.values()),
        any(token.chance is None for token in first),
        # Healing rates a token against the few rivals that fit what was typed, and there may have been none.
        any(token.chance == 1 for token in said.within(len(text), len(text) + len(own) - len(fragment))),
        *(min(len(text) - token.start, 4) / 4 for token in first or [RatedToken(len(text), 0, None)]),
        any(token.start < 0 for token in first),
        *known(own),
        is_open,
        not text,
        min(len(fragment), 4) / 4,
        fragment.isidentifier(),
        not line.tokens or not line.tokens[-1].isprintable(),
        line.tokens[-1:] == (".",),
        line.in_string,
        line.is_prose,
    ]
    rows = [
        [
            *_agreement(said, len(text), token[len(fragment) :], token == own, is_open and token.startswith(own)),
            *_scaled(chances.get(token, 0)),
            token in chances,
            *known(token),
            token.isidentifier(),
            token in KEYWORDS,
            token == END,
            token.isspace(),
            token == fragment,
            min(len(token) - len(fragment), 12) / 12,
            *here,
        ]
        for token in tokens
    ]
    return tokens, np.array(rows, np.float32)


def joint(tokens: list[RatedToken]) -> float:
    return math.prod(UNRATED if token.chance is None else token.chance for token in tokens)


def _agreement(said: RatedText, at: int, new: str, is_own: bool, finishes_own: bool) -> list[float]:
    """How sure the model was of the part that it shares with `new`, and of what it said after that part."""
    shared = len(commonprefix([new, said.text[at:]]))  # noqa: RUF071 - these are not paths
    following = said.within(at + shared, at + shared + 1)
    agreeing = [token for token in said.within(at, at + shared) if shared and (is_own or token not in following)]
    contradicts = not (is_own or finishes_own)
    return [
        is_own,
        contradicts,
        shared / max(len(new), 1),
        bool(agreeing),
        *_scaled(joint(agreeing) if agreeing else 0.5),
        *_scaled(joint(following) if following and contradicts else 0.5),
        *_scaled(joint(following) if following and not contradicts else 0.5),
        is_own and bool(following) and following[0] in agreeing,  # the model's token runs on past this one
    ]


def _scaled(chance: float) -> tuple[float, float]:
    """As it is, and as log odds."""
    return chance, math.log((chance + 0.001) / (1.001 - min(chance, 1))) / 4
