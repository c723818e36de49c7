"""Finds the tokens that might come next, and the features of each. A rule fills a few columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacenote.completion.drafts.nearby import MARGIN, Nearby
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.tables import (
    COPY_REACH,
    FRESH_NAME,
    SHAPE_KEYS,
    WORD_KEYS,
    ContextKeys,
    IndexTable,
    Numbers,
    skeleton_of,
)
from pacenote.context.lexicon import DEDENT, INDENT, INITIAL_SHIFT, NAME_BIT, initial, number

Weights: TypeAlias = NDArray[np.float64]
UNSEEN_NAME = NAME_BIT  # stands for "some name that the context lacks", and is never proposed
COMPARED = 14  # tokens
MOST_MATCHES, MOST_WORDS, MOST_CANDIDATES = 200, 24, 20
SAMPLE, SAMPLE_FOR_A_FRAGMENT = 32, 300
LENGTHS = np.array([1, 2, 3, 4, 6, 9, COMPARED])
LAYOUT = np.array([number(INDENT), number(DEDENT)], np.uint32)


class FeatureRows(NamedTuple):
    tokens: Numbers
    values: Weights  # a row for each token


@dataclass(frozen=True)
class DraftFeatures:
    nearby: Nearby
    corpus: Corpus
    closeness: Weights  # of each file in the corpus; 0 for the current one, which `nearby` has afresh
    spell: Callable[[int], str]

    def extract(self, line: list[int], fragment: str, more: list[FeatureRows]) -> tuple[list[int], Weights]:
        """The likeliest tokens that follow `line` and start with `fragment`, each with a row of evidence."""
        near = self.nearby
        context = np.concatenate([near.tokens[near.gap - MARGIN : near.gap], np.array(line, np.uint32)])[-2 * MARGIN :]
        skeleton = skeleton_of(context)
        copies = np.concatenate([np.array([UNSEEN_NAME], np.uint32), context[: -COPY_REACH - 1 : -1]])

        def named(group: FeatureRows) -> FeatureRows:
            back = np.where(group.tokens < FRESH_NAME, group.tokens, 0)
            tokens = np.where(group.tokens <= FRESH_NAME, copies[back], group.tokens)
            return FeatureRows(tokens, group.values * ((group.tokens > FRESH_NAME) | (tokens >= NAME_BIT))[:, None])

        groups = [
            self._repeats(near.tokens, near.tokens, context, len(line), 1),
            named(self._repeats(near.skeleton, near.shapes, skeleton, len(line), 2)),
            self._elsewhere(self.corpus.words, WORD_KEYS, context, SAMPLE_FOR_A_FRAGMENT if fragment else SAMPLE),
            named(self._elsewhere(self.corpus.shapes, SHAPE_KEYS, skeleton, SAMPLE // 2)),
            self._companions(context),
            _own_line(context[len(context) - len(line[-MARGIN:]) :]),
            *more,
            self._vocabulary(fragment),
        ]
        return self._merge([_starting_with(group, fragment) for group in groups], fragment)

    def _repeats(self, text: Numbers, outcomes: Numbers, context: Numbers, typed: int, shortest: int) -> FeatureRows:
        """What followed the same tokens in this file, by the length of the match and by its distance."""
        follows = text[MARGIN - 1 : -1] == context[-1]
        if shortest > 1:
            follows &= text[MARGIN - 2 : -2] == context[-2]
        places = np.flatnonzero(follows) + MARGIN
        start = max(int(places.searchsorted(self.nearby.gap)) - MOST_MATCHES * 3 // 4, 0)
        places = places[start : start + MOST_MATCHES]
        same = text[places[:, None] - np.arange(1, COMPARED + 1)] == context[: -COMPARED - 1 : -1]
        length, rows = np.logical_and.accumulate(same, axis=1).sum(axis=1), self.nearby.rows[places]
        near, whole_line = 8 / (8 + np.abs(rows)), length > min(typed, COMPARED - 1)
        alike = same.sum(axis=1)  # with gaps, as where one name differs
        more = [near, near * (length > 2), near * length**2 / 9, near * np.exp2(alike - 4.0), whole_line * near]
        more += [(rows == -1) * length, (rows == -2) * length, (rows == 1) * whole_line]
        return FeatureRows(outcomes[places], np.concatenate([length[:, None] >= LENGTHS, np.array(more).T], axis=1))

    def _elsewhere(self, table: IndexTable, keys: ContextKeys, context: Numbers, most: int) -> FeatureRows:
        """What followed them in other files."""
        rows = keys.sample(table, context, most)
        values = np.zeros((len(rows.values), keys.length))
        values[np.arange(len(values)), rows.ranges] = rows.stands_for * self.closeness[rows.files]
        return FeatureRows(rows.values, values)

    def _companions(self, context: Numbers) -> FeatureRows:
        """The names that came soon after each of the latest names before, such as the next parameter."""
        names, places = self.nearby.names, self.nearby.name_places
        latest = list(dict.fromkeys(context[context >= NAME_BIT][::-1].tolist()))[:3]
        which, at = (names[:-3] == np.array(latest, np.uint32)[:, None]).nonzero()
        near = 20 / (20 + np.abs(self.nearby.rows[places[at]]))
        nearest = np.argsort(-near)[: MOST_MATCHES // 5]
        which, at, near = which[nearest], at[nearest], near[nearest]
        values = np.zeros((3, len(at), 6))
        values[0, np.arange(len(at)), which] = values[1:, np.arange(len(at)), which + 3] = near
        return FeatureRows(names[at + np.arange(1, 4)[:, None]].ravel(), values.reshape(-1, 6))

    def _vocabulary(self, fragment: str) -> FeatureRows:
        """Whatever came before: the words used near the cursor, and the project's that fit the fragment."""
        words = self.nearby.words[self.nearby.prominent]
        if fragment:
            fitting = words[words >> INITIAL_SHIFT & 127 == initial(fragment)].tolist()
            near = [word for word in fitting if self.spell(word).startswith(fragment)][:MOST_WORDS]
        else:
            near = words[words >= NAME_BIT][:MOST_WORDS].tolist()
        far, uses = self.corpus.words_starting(fragment, self.closeness)
        commonest = np.argsort(-uses, kind="stable")[: 20 * MOST_WORDS]
        far, own = far[commonest], [number(fragment)] if fragment else []
        tokens = np.concatenate([np.array(near, np.uint32), far, np.array(own, np.uint32)])
        values = np.zeros((len(tokens), 3))
        values[: len(near), 0] = 1 / np.arange(1, len(near) + 1)
        values[len(near) : len(near) + len(far), 1] = uses[commonest]
        values[len(near) + len(far) :, 2] = 1
        return FeatureRows(tokens, values)

    def _merge(self, groups: list[FeatureRows], fragment: str) -> tuple[list[int], Weights]:
        tokens, which = np.unique(np.concatenate([group.tokens for group in groups]), return_inverse=True)
        columns, start = [], 0
        for group in groups:
            count, width = group.values.shape
            cells = which[start : start + count, None] * width + np.arange(width)
            columns.append(np.bincount(cells.ravel(), group.values.ravel(), len(tokens) * width).reshape(-1, width))
            start += count
        values = np.concatenate(columns, axis=1)
        if len(fragment) > 1 or not fragment.isascii():
            sure = {UNSEEN_NAME, *groups[-1].tokens.tolist()}  # the vocabulary's were chosen by their spelling
            fits = [token in sure or self.spell(token).startswith(fragment) for token in tokens.tolist()]
            tokens, values = tokens[fits], values[fits]
        totals = values.sum(axis=0)
        shares = values / (totals + 1e-9)
        support = shares.sum(axis=1) * ((tokens != UNSEEN_NAME) & (tokens != LAYOUT[0]) & (tokens != LAYOUT[1]))
        best = np.argsort(-support)[:MOST_CANDIDATES]
        best = best[support[best] > 0]
        place = np.minimum(self.nearby.words.searchsorted(tokens[best]), len(self.nearby.words) - 1)
        uses = self.nearby.uses[place] * (self.nearby.words[place] == tokens[best])[:, None]
        counts = np.concatenate([values[best], uses, np.broadcast_to(totals, (len(best), len(totals)))], axis=1)
        return tokens[best].tolist(), np.concatenate([shares[best], np.log1p(counts) / 2], axis=1)


def _own_line(line: Numbers) -> FeatureRows:
    """Each token of the line so far, and whether it followed the same one or two as the next will."""
    values = np.zeros((len(line), 3))
    values[:, 0] = line >= NAME_BIT
    values[1:, 1] = line[:-1] == line[-1:]
    values[2:, 2] = values[2:, 1] * (line[:-2] == line[-2:-1])
    return FeatureRows(line, values)


def _starting_with(group: FeatureRows, fragment: str) -> FeatureRows:
    """By the first character alone, which a token's number holds."""
    if not fragment:
        return group
    fits = group.tokens >> INITIAL_SHIFT & 127 == initial(fragment)
    if fragment.isidentifier():
        fits |= group.tokens == UNSEEN_NAME
    return FeatureRows(group.tokens[fits], group.values[fits])
