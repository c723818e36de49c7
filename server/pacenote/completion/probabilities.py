"""The probability of each token of an answer, matched to the text that the filters leave of it."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

MATCHED = 20  # characters, by which the filtered text is found in the answer


class RatedToken(NamedTuple):
    start: int  # negative if the user has typed its start since
    end: int
    chance: float | None


@dataclass(frozen=True)
class RatedText:
    """A suggestion as the model's tokens, with the one that followed it: that tells whether a word or line ended."""

    text: str
    tokens: tuple[RatedToken, ...]

    def after(self, typed: int) -> Self:
        tokens = (RatedToken(start - typed, end - typed, chance) for start, end, chance in self.tokens if end > typed)
        return type(self)(self.text[typed:], tuple(tokens))

    def within(self, start: int, end: int) -> list[RatedToken]:
        """The tokens that overlap that part of the text."""
        return [token for token in self.tokens if token.start < end and token.end > start]


@dataclass(frozen=True)
class TokenProbabilities:
    tokens: tuple[tuple[str, float | None], ...] = ()

    def adding(self, token: str, probability: float | None) -> Self:
        return type(self)((*self.tokens, (token, probability)))

    @property
    def are_known(self) -> bool:
        return any(chance is not None for _, chance in self.tokens)

    def along(self, text: str) -> RatedText:
        """Filters trim and indent, so the two are matched by what is not whitespace."""
        said = "".join(token for token, _ in self.tokens)
        if not text.strip():
            first = next(((token, chance) for token, chance in self.tokens if token), ("", None))
            return RatedText("\n", (RatedToken(0, 1, first[1]),)) if first[0].startswith("\n") else RatedText("", ())
        skipped = _solid(said).find(_solid(text)[:MATCHED])
        ends = [found.end() for found in re.finditer(r"\S", text)]
        text, tokens, count, at = text.rstrip(), [], -skipped, 0
        for token, chance in self.tokens if skipped >= 0 else ():
            start, before, count = at, count, count + len(_solid(token))
            if not token or count < 0 or (before < 0 and count == 0):
                continue
            if count >= len(ends):
                spare = _after_solid(token, len(ends) - before)
                text, at = text + spare, len(text) + len(spare)
                tokens.append(RatedToken(start, at, chance))
                if spare:
                    break
                continue
            blanks = len(token) - len(token.rstrip())
            at = min((ends[count - 1] if count > before else at) + blanks, ends[count] - 1)
            tokens.append(RatedToken(start, at, chance))
        return RatedText(text, tuple(tokens))


def _solid(text: str) -> str:
    return "".join(text.split())


def _after_solid(text: str, count: int) -> str:
    """What follows its first `count` characters that are not whitespace."""
    return re.sub(rf"\A(?:\s*\S){{{count}}}", "", text)
