"""The lines around the cursor's own, prepared once for all the keystrokes on that line."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from pacenote.context.index.tables import shapes_of, skeleton_of
from pacenote.context.lexer import depth
from pacenote.context.lexicon import END, NAME_BIT, Lexicon

ROWS_ABOVE, ROWS_BELOW = 1500, 600
MARGIN = 32  # line ends before the first line, so that looking back never runs out
RECENT_ROWS = 25
EDITED_DISTANCE = 3  # a line that was just typed counts as this near, wherever it is


class Nearby:
    def __init__(self, lexicon: Lexicon, above: list[str], below: list[str], edited: Collection[str] = ()) -> None:
        self.lines = above, below
        self.indent = depth(next((line for line in reversed(above) if line.strip()), ""))
        encoded, lengths = lexicon.encode([*above, *below])
        counts = np.asarray(lengths, np.intp)
        margin = np.full(MARGIN, lexicon.numbers([END])[0], np.uint32)
        self.tokens = np.concatenate([margin, np.asarray(encoded)])
        self.skeleton, self.shapes = skeleton_of(self.tokens), shapes_of(self.tokens)
        self.gap = MARGIN + int(counts[: len(above)].sum())  # where the cursor's line would stand

        # In lines that are not blank: negative above the cursor and positive below.
        filled = np.cumsum(counts > 0) - np.count_nonzero(counts[: len(above)])
        rows = np.where(np.arange(len(counts)) < len(above), filled - 1, filled)
        for at in (at for at, line in enumerate([*above, *below]) if line in edited) if edited else ():
            rows[at] = min(max(rows[at], -EDITED_DISTANCE), EDITED_DISTANCE)
        self.rows = np.concatenate([np.full(MARGIN, -ROWS_ABOVE), np.repeat(rows, counts)])

        self.name_places = np.flatnonzero(self.tokens >= NAME_BIT)
        self.names = self.tokens[self.name_places]
        self.words, which = np.unique(self.tokens, return_inverse=True)
        up, down = self.rows < 0, self.rows > 0
        distance = np.abs(self.rows)
        is_only_use = up & (self.tokens >= NAME_BIT) & (np.bincount(which)[which] == 1)
        weights = [
            *(up * np.exp(-distance / reach) for reach in (2, 8, 40)),
            *(down * np.exp(-distance / reach) for reach in (2, 12)),
            up * 1.0,
            down * 1.0,
            *self._waiting(which),
            *(is_only_use * np.exp(-distance / reach) for reach in (12, 300)),
        ]
        self.uses = np.stack([np.bincount(which, weight) for weight in weights], axis=1)  # of each word
        self.prominent = np.argsort(-self.uses @ [2, 2, 1, 2, 1, 0.01, 0.01, 1, 5, 3, 1, 0.2])
        self.unused = self.words[self.uses[:, 7] > 0]
        in_turn = self.uses[:, 8] + self.uses[:, 10] / 2
        self.waiting: list[int] = [int(self.words[at]) for at in np.argsort(-in_turn)[:4] if in_turn[at] > 0.1]

    def _waiting(self, which: NDArray[np.intp]) -> NDArray[np.float64]:
        """Names just introduced and not used since, such as parameters: all, the next in turn, and the last line's."""
        weights = np.zeros((3, len(self.tokens)))
        recent = self.name_places[(self.name_places < self.gap) & (self.rows[self.name_places] >= -RECENT_ROWS)]
        if len(recent):
            unused = recent[np.bincount(which[recent])[which[recent]] == 1]
            last_used = recent[self.tokens[recent] == self.tokens[recent[-1]]][0]
            next_in_turn, of_the_last_line = unused[unused > last_used][:3], unused[self.rows[unused] == -1]
            weights[0, unused] = 1
            for row, places in ((1, next_in_turn), (2, of_the_last_line)):
                weights[row, places] = 3 / np.arange(1, len(places) + 1) ** 2
        return weights
