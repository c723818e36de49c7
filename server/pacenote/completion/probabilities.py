"""The probability of each token of an answer, matched to the text that the filters leave of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class TokenProbabilities:
    tokens: tuple[tuple[str, float | None], ...] = ()

    def adding(self, token: str, probability: float | None) -> "TokenProbabilities":
        return TokenProbabilities((*self.tokens, (token, probability)))

    def along(self, text: str) -> Iterator[tuple[int, float]]:
        """Where each token of `text` starts, and the chance that its line is right up to its end.

        Filters trim and indent, so the two are matched by what is not whitespace.
        """
        solid = [at for at, character in enumerate(text) if not character.isspace()]
        said = ["".join(token.split()) for token, _ in self.tokens]
        skipped = "".join(said).find("".join(text.split())[:20])
        confidence, last_row = 1.0, 0
        for start, (_, chance) in zip(accumulate(map(len, said), initial=-skipped), self.tokens, strict=False):
            if skipped >= 0 and 0 <= start < len(solid) and chance is not None:
                at = solid[start - 1] + 1 if start else 0
                confidence = chance * (confidence if (row := text.count("\n", 0, solid[start])) == last_row else 1)
                last_row = row
                yield at, confidence

    def of(self, text: str, length: int) -> float | None:
        """The chance that the first `length` characters are right, if the model said."""
        return min((confidence for start, confidence in self.along(text) if start < length), default=None)
