"""The line that is being drafted, and what its own syntax says about a next token."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

from pacenote.context import lexer
from pacenote.context.languages import Language
from pacenote.context.lexicon import END, KEYWORDS, TOKEN, shift, word_parts

QUOTES = "\"'`"
SCANNED = 600  # characters above the line, in which a bracket may have been left open
Ranking = list[tuple[str, float]]  # tokens and their chances, the likeliest first


@dataclass(frozen=True)
class Line:
    tokens: tuple[str, ...]
    inherited: str = ""  # the innermost bracket that earlier lines left open
    opened: str = ""  # its own open brackets and quote
    is_prose: bool = False  # in a comment, or in a string of several lines

    def then(self, token: str) -> Self:
        sign, opened = token.strip(), self.opened
        if opened and (opened[-1] == sign if opened[-1] in QUOTES else opened[-1] == lexer.PAIRS.get(sign)):
            opened = opened[:-1]
        elif len(sign) == 1 and not self.in_string and sign in ("([{" if self.is_prose else "([{" + QUOTES):
            opened += sign
        return type(self)((*self.tokens, token), self.inherited, opened, self.is_prose)

    @property
    def in_string(self) -> bool:
        return bool(self.opened) and self.opened[-1] in QUOTES

    def traits(self, candidates: list[str], fragment: str) -> list[list[float]]:
        """A row for each candidate: what it is, how it fits here, and where here is."""
        last = self.tokens[-1] if self.tokens else END
        innermost = (self.inherited + self.opened)[-1:]
        parts = {part for token in self.tokens[-12:] for part in word_parts(token)}
        here = [
            *(len(fragment) == length for length in range(3)),
            min(len(fragment), 8) / 8,
            fragment.isidentifier(),
            min(len(self.tokens), 16) / 16,
            min(len(self.opened), 3) / 3,
            self.inherited in ("(", "["),
            self.in_string,
            self.is_prose,
            last == ".",
            last.isidentifier(),
            last.strip() in ("(", ","),
            len(self.tokens) > 1
            and self.tokens[-2] in ("def", "class", "const", "let", "var", "function", "func", "fn"),
        ]
        rows = []
        for token in candidates:
            sign = token.strip()
            closes = lexer.PAIRS.get(sign)
            rows.append(
                [
                    token.isidentifier(),
                    token in KEYWORDS,
                    token == fragment,
                    min(len(token) - len(fragment), 12) / 12,
                    token[0].isupper(),
                    token == END,
                    token == END and bool(self.opened),
                    sign == ",",
                    sign in ("(", "[", "{"),
                    closes is not None and closes == innermost,
                    closes is not None and closes != innermost,
                    self.in_string and sign == innermost,
                    token in self.tokens,
                    not parts.isdisjoint(word_parts(token)),
                    *here,
                ]
            )
        return rows


class Position(NamedTuple):
    """Where the next token would go."""

    line: Line  # up to that token
    fragment: str  # what has been typed of it
    text: str = ""  # from the cursor to here

    def then(self, token: str) -> "Position":
        return Position(self.line.then(token), "", self.text + token[len(self.fragment) :])

    def along(self, rest: str) -> Iterator[tuple["Position", str]]:
        """Each token with its position, if the line goes on with `rest` and then ends."""
        position = self
        for token in [*TOKEN.findall(self.fragment + rest), END]:
            yield position, token
            position = position.then(token)


def begin(above: str, indent_above: int, typed: str, language: Language) -> Position:
    """The last token that was typed is the fragment, since it may be unfinished."""
    above = above[-SCANNED:].partition("\n")[2] if len(above) > SCANNED else above
    inherited, text = _innermost_bracket(above, language), typed.lstrip()
    is_prose = language.kind == "prose" or text.startswith("*") or lexer.scan(typed, language).region == "comment"
    line = Line(tuple(shift(indent_above, lexer.depth(typed))), inherited, is_prose=is_prose)
    *whole, fragment = TOKEN.findall(text) or [""]
    for token in whole:
        line = line.then(token)
    return Position(line, fragment)


@lru_cache(1)
def _innermost_bracket(above: str, language: Language) -> str:
    unclosed = lexer.scan(above, language).unclosed
    return unclosed[-1][0] if unclosed else ""
