"""Describes a change that the user made in whole tokens, so that it can be matched elsewhere."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from pacenote.workspace.changes import shared_ends

TOKEN = re.compile(r"[\w$\u0300-\u036f]+|[ \t]+|[-+*/%&|^<>=!:?]+|.")
DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
QUOTES = "\"'`"
Tokens = tuple[str, ...]


class TokenChange(NamedTuple):
    start: int  # among the line's tokens before the change
    removed: Tokens
    inserted: Tokens

    @property
    def stop(self) -> int:
        return self.start + len(self.removed)


@dataclass(frozen=True)
class Rewrite:
    """Within a line. It has several hunks if they only make sense together, as the two ends of a wrapping do."""

    line: Tokens
    hunks: tuple[TokenChange, ...]

    @property
    def key(self) -> object:
        return tuple((hunk.removed, hunk.inserted) for hunk in self.hunks)


@dataclass(frozen=True)
class WholeLines:
    lines: tuple[str, ...]
    is_added: bool
    above: str
    below: str

    @property
    def key(self) -> object:
        return self.is_added, tuple(line.strip() for line in self.lines)


Example = Rewrite | WholeLines


def tokens_of(line: str) -> Tokens:
    return tuple(TOKEN.findall(line))


def is_name(token: str) -> bool:
    return token.lstrip("$_")[:1].isalpha()


def examples_of(old: list[str], new: list[str], above: str, below: str) -> list[Example]:
    if len(old) == len(new):
        return [rewrite for pair in zip(old, new, strict=True) for rewrite in _rewrites(*map(tokens_of, pair))]
    if (old and new) or not any(map(is_name, tokens_of("".join(old + new)))):
        return []
    return [WholeLines(tuple(old or new), bool(new), above, below)]


def is_balanced(tokens: Iterable[str]) -> bool:
    depth = 0
    for token in tokens:
        depth += DEPTHS.get(token, 0)
        if depth < 0:
            return False
    return depth == 0


def _rewrites(old: Tokens, new: Tokens) -> Iterator[Rewrite]:
    if not "".join(old).strip() or "".join(old).strip() == "".join(new).strip():
        return  # a new line of code, or a new indentation
    group: list[TokenChange] = []
    for hunk in _hunks(old, new):
        group.append(hunk)
        if _pairing(token for each in group for token in each.removed) == _pairing(
            token for each in group for token in each.inserted
        ):
            yield Rewrite(old, tuple(group))
            group = []


def _hunks(old: Tokens, new: Tokens) -> list[TokenChange]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    hunks: list[TokenChange] = []
    for kind, start, stop, new_start, new_stop in matcher.get_opcodes():
        if kind != "equal":
            hunk = TokenChange(head + start, old[head + start : head + stop], new[head + new_start : head + new_stop])
            gap = old[hunks[-1].stop : hunk.start] if hunks else ()
            # Two different hunks with only signs between them are one change; two alike are the change made twice.
            if hunks and not _has_content(gap) and hunks[-1][1:] != hunk[1:]:
                last = hunks.pop()
                hunk = TokenChange(last.start, last.removed + gap + hunk.removed, last.inserted + gap + hunk.inserted)
            hunks.append(hunk)
    return hunks


def _has_content(tokens: Sequence[str]) -> bool:
    return any(is_name(token) or token[0].isdigit() for token in tokens)


def _pairing(tokens: Iterable[str]) -> tuple[int, ...]:
    """What they leave open."""
    text = "".join(tokens)
    brackets = (text.count(opener) - text.count(closer) for opener, closer in ("()", "[]", "{}"))
    return *brackets, *(text.count(quote) % 2 for quote in QUOTES)
