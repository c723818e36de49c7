"""Describes a change that the user made in whole tokens, so that it can be matched elsewhere."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import NamedTuple

from pacenote.context.lexicon import KEYWORDS
from pacenote.workspace.changes import shared_ends
from pacenote.workspace.document import indentation

TOKEN = re.compile(r"[\w$\u0300-\u036f]+|[ \t]+|[-+*/%&|^<>=!:?]+|.")
DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
QUOTES = "\"'`"
AROUND = 3  # rows that are kept on each side
ALIKE = 0.75
Tokens = tuple[str, ...]
Lines = tuple[str, ...]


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
    above: Lines  # nearest first
    below: Lines
    others: int = 0  # different rewrites that the same line had
    others_removed: Tokens = ()  # what they all removed

    @cached_property
    def key(self) -> object:
        return tuple((hunk.removed, hunk.inserted) for hunk in self.hunks)

    @cached_property
    def renames(self) -> tuple[str, str] | None:
        """The old name and the new, if that is all there is to it."""
        (_, removed, inserted), *rest = self.hunks
        is_a_swap = not rest and len(removed) == len(inserted) == 1
        return (removed[0], inserted[0]) if is_a_swap and is_own_name(removed[0]) and is_name(inserted[0]) else None


@dataclass(frozen=True)
class WholeLines:
    """Lines that were added, deleted or replaced."""

    old: Lines
    new: Lines
    above: Lines  # nearest first
    below: Lines

    @cached_property
    def key(self) -> object:
        return "lines", stripped(self.old), stripped(self.new)


Example = Rewrite | WholeLines


@lru_cache(2048)
def tokens_of(line: str) -> Tokens:
    return tuple(TOKEN.findall(line))


def common_start(sides: Iterable[Tokens]) -> Tokens:
    return tuple(column[0] for column in takewhile(lambda each: len(set(each)) == 1, zip(*sides, strict=False)))


def stripped(lines: Iterable[str]) -> Lines:
    return tuple(line.strip() for line in lines)


def is_name(token: str) -> bool:
    return token.lstrip("$_")[:1].isalpha()


def is_own_name(token: str) -> bool:
    return is_name(token) and token not in KEYWORDS and token.lower() not in ("true", "false")


@lru_cache(2048)
def shape_of(tokens: Tokens) -> Tokens:
    """With one token for all names, and one for all numbers."""
    return tuple("a" if is_own_name(token) else "0" if token[0].isdigit() else token for token in tokens)


def names_in(*lines: str) -> list[str]:
    return list(dict.fromkeys(token for line in lines for token in tokens_of(line) if is_own_name(token)))


def examples_of(old: Lines, new: Lines, above: Lines, below: Lines) -> list[Example]:
    """The rewrites within its lines, and the change as a whole unless one rewrite says it all."""
    if stripped(old) == stripped(new) or not any(map(is_name, tokens_of("".join(old + new)))):
        return []
    found: list[Example] = []
    for at, line in _paired(old, new):
        groups = [group for group in _rewrites(tokens_of(old[at]), tokens_of(line)) if not _only_aligns(group)]
        others = len({tuple(hunk[1:] for hunk in group) for group in groups}) - 1
        removed = tuple(token for group in groups for hunk in group for token in hunk.removed)
        around = (*old[:at][::-1], *above)[:AROUND], (*old[at + 1 :], *below)[:AROUND]
        found += [Rewrite(tokens_of(old[at]), group, *around, others, removed) for group in groups]
    is_a_new_line = len(old) == len(new) == 1 and not old[0].strip()
    is_said = len(old) == len(new) == 1 and len({each.key for each in found}) == 1
    return found if is_said or is_a_new_line else [*found, WholeLines(old, new, above, below)]


def _only_aligns(hunks: Sequence[TokenChange]) -> bool:
    """That is a formatter's work, and each line needs another width."""
    return all("".join(side).isspace() for hunk in hunks for side in (hunk.removed, hunk.inserted))


def _paired(old: Lines, new: Lines) -> Iterator[tuple[int, str]]:
    """Which old row became which line. Where their numbers differ, only lines that are still much alike count."""
    if len(old) == len(new):
        yield from enumerate(new)
        return
    for at, line in enumerate(old):
        for close in get_close_matches(line.strip(), stripped(new), 1, ALIKE):
            yield at, indentation(line) + close


def _rewrites(old: Tokens, new: Tokens) -> Iterator[tuple[TokenChange, ...]]:
    if not "".join(old).strip() or "".join(old).strip() == "".join(new).strip():
        return  # a new line of code, or a new indentation
    group: list[TokenChange] = []
    for hunk in hunks_between(old, new):
        group.append(hunk)
        if _pairing(token for each in group for token in each.removed) == _pairing(
            token for each in group for token in each.inserted
        ):
            yield tuple(group)
            group = []


def hunks_between(old: Tokens, new: Tokens) -> list[TokenChange]:
    head, tail = shared_ends(old, new)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail], autojunk=False)
    hunks: list[TokenChange] = []
    for kind, start, stop, new_start, new_stop in matcher.get_opcodes():
        if kind != "equal":
            hunk = TokenChange(head + start, old[head + start : head + stop], new[head + new_start : head + new_stop])
            gap = old[hunks[-1].stop : hunk.start] if hunks else ()
            # Two different hunks with only signs between them are one change; two alike are the change made twice.
            if hunks and not _has_content(gap) and hunks[-1][1:] != hunk[1:] and not _are_apart(hunks[-1], gap, hunk):
                last = hunks.pop()
                hunk = TokenChange(last.start, last.removed + gap + hunk.removed, last.inserted + gap + hunk.inserted)
            hunks.append(hunk)
    return hunks


def _are_apart(first: TokenChange, gap: Tokens, second: TokenChange) -> bool:
    """Two renames, as from `f(a)` to `g(b)`. Those in `a.b` or `a/b` are one."""
    sides = (*first[1:], *second[1:])
    return bool({*gap} & {*"(,:="}) and all(len(side) == 1 and is_name(side[0]) for side in sides)


def _has_content(tokens: Sequence[str]) -> bool:
    return any(is_name(token) or token[0].isdigit() for token in tokens)


def _pairing(tokens: Iterable[str]) -> tuple[int, ...]:
    """What they leave open."""
    text = "".join(tokens)
    brackets = (text.count(opener) - text.count(closer) for opener, closer in ("()", "[]", "{}"))
    return *brackets, *(text.count(quote) % 2 for quote in QUOTES)
