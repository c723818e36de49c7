"""Splits code in any language into tokens, and gives each a number.

A token's number is a checksum, so that processes agree on it without sharing a dictionary. Its top bit says whether
the token is a name, and the next seven hold its first character.
"""

import re
import zlib
from array import array
from collections.abc import Iterable
from functools import lru_cache

from pacenote.context.lexer import depth

TOKEN = re.compile(r"\w+| *[-+*/%=<>!&|^~]+ *|[,:;] *| *[^\w\s]|\s+")
WORD_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
END, INDENT, DEDENT = "\n", "\x0e", "\x0f"
NAME_BIT, INITIAL_SHIFT = 1 << 31, 24
LONGEST_LINE = 400
# Words that give a statement its shape in the common languages. A few are names elsewhere, which does no harm.
KEYWORDS = frozenset(
    """and as assert async await break case catch class const continue def defer do elif else end enum except export
    extends false False final finally fn for from func function if impl implements import in instanceof interface is
    lambda let local match mut new nil None not null of or package pass private protected pub public raise range return
    self static struct super switch then this throw throws true True try typeof undefined use var void while with
    yield""".split()  # noqa: SIM905 - a list would take 80 lines
)


def number(token: str) -> int:
    is_name = (token[0].isalpha() or token[0] == "_") and token not in KEYWORDS
    checksum = zlib.crc32(token.encode(errors="replace")) & 0xFFFFFF
    return is_name * NAME_BIT | initial(token) << INITIAL_SHIFT | checksum


def initial(token: str) -> int:
    return min(ord(token[0]), 127)


@lru_cache(4096)
def word_parts(name: str) -> tuple[str, ...]:
    return tuple(part.lower() for part in WORD_PART.findall(name))


class Lexicon:
    """Numbers tokens, and remembers how each is spelt."""

    def __init__(self) -> None:
        self.spellings: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        self._lines: dict[str, tuple[int, array[int]]] = {}
        self._indent, self._dedent = self.numbers([INDENT, DEDENT])

    def __len__(self) -> int:
        return len(self._numbers) + len(self._lines)

    def numbers(self, tokens: Iterable[str]) -> list[int]:
        return [self._numbers.get(token) or self._learn(token) for token in tokens]

    def encode(self, lines: Iterable[str]) -> "tuple[array[int], array[int]]":
        """The lines' token numbers, and how many each line has. Of indentation, only its changes are kept."""
        encoded, counts, previous = array("I"), array("I"), 0
        for line in lines:
            indent, numbers = self._lines.get(line) or self._learn_line(line)
            is_shifted = indent != previous and len(numbers) > 0
            if is_shifted:
                encoded.append(self._indent if indent > previous else self._dedent)
                previous = indent
            encoded += numbers
            counts.append(len(numbers) + is_shifted)
        return encoded, counts

    def _learn_line(self, line: str) -> "tuple[int, array[int]]":
        tokens = TOKEN.findall(line[:LONGEST_LINE].strip())
        found = self._lines[line] = depth(line), array("I", self.numbers([*tokens, END] if tokens else []))
        return found

    def _learn(self, token: str) -> int:
        found = self._numbers[token] = number(token)
        self.spellings[found] = token
        return found


def shift(previous: int, indent: int) -> list[str]:
    return [] if indent == previous else [INDENT if indent > previous else DEDENT]
