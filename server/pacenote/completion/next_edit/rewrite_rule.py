"""Finds the next place for a change within a line that the user has made twice."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, takewhile

from pacenote.completion.next_edit.blocks import Blocks
from pacenote.completion.next_edit.collisions import Collisions
from pacenote.completion.next_edit.duplicates import repeats_an_entry
from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.examples import DEPTHS, Rewrite, TokenChange, Tokens, is_balanced, is_name, tokens_of
from pacenote.context import lexer
from pacenote.context.lexicon import KEYWORDS
from pacenote.workspace.document import Point

REACH = 3  # tokens of context on each side
EDGE = "\n"  # stands for the line's start or end


class RewriteRule:
    """A rename applies wherever the name stands. Any other change also needs what its examples had in common."""

    def __init__(self, examples: Sequence[Rewrite], rows: Collection[int], blocks: Blocks) -> None:
        """`rows` are where the examples are."""
        self._blocks = blocks
        self._hunks = examples[0].hunks
        self._spacings = [{_spacing(each.line, each.hunks[n]) for each in examples} for n in range(len(self._hunks))]
        self._settings = {self._setting(each.line, each.hunks[0].start) for each in examples}
        self._callee = self._opening = ""
        self._left: Tokens = ()
        self._right: Tokens = ()
        self._is_placed = True
        removed = [token for hunk in self._hunks for token in hunk.removed]
        inserted = [token for hunk in self._hunks for token in hunk.inserted]
        is_rename = len(removed) == len(inserted) == 1 and _is_own_name(removed[0]) and is_name(inserted[0])
        self._collisions = Collisions(removed[0], inserted[0], rows, blocks) if is_rename else None
        if not is_rename:
            self._learn_context(examples, removed)
        self._needles = [token for token in (*removed, *self._left, *self._right, self._callee) if token.strip()]

    def edits_at(self, lines: Sequence[str], row: int) -> Iterator[list[Edit]]:
        if not self._is_placed or not all(needle in lines[row] for needle in self._needles):
            return
        line = tokens_of(lines[row])
        if self._opening in ("", _opening(line)):
            for start in range(len(line) + 1):
                if self._starts_at(line, start) and (hunks := self._place(line, start, self._hunks)):
                    yield [_edit(row, line, hunk) for hunk in hunks]

    def makes_a_duplicate(self, edits: Sequence[Edit]) -> bool:
        return repeats_an_entry(edits, self._blocks) or bool(self._collisions and self._collisions.at(edits[0]))

    def _learn_context(self, examples: Sequence[Rewrite], removed: list[str]) -> None:
        left = _shared([_leftwards(each.line, each.hunks[0].start) for each in examples])
        right = _shared([_rightwards(each.line, each.hunks[-1].stop) for each in examples])
        if not any(map(_is_own_name, removed)):
            self._callee = _only({_callee(each.line, each.hunks[0].start) for each in examples})
        if self._callee and not removed and {",", " "} & set(self._hunks[0].inserted):
            left = left if left[:1] in (("(",), (",",)) else ()  # a new argument, whatever the one before it
        elif not removed and right and _is_own_name(right[0]):
            left, self._callee = (), ""  # such as `self.`, which belongs to the name wherever that stands
        self._left, self._right = left, right
        if not (self._callee or any(map(is_name, (*removed, *left, *right)))):
            self._opening = _only({_opening(each.line) for each in examples})
            is_sign = any(token.strip() and not token[0].isdigit() for token in removed)
            self._is_placed = bool(self._opening) or is_sign

    def _starts_at(self, line: Tokens, start: int) -> bool:
        first = self._hunks[0]
        if line[start : start + len(first.removed)] != first.removed:
            return False
        if _leftwards(line, start)[: len(self._left)] != self._left or self._callee not in ("", _callee(line, start)):
            return False
        return not self._is_done(line, start) and self._setting(line, start) in self._settings

    def _is_done(self, line: Tokens, start: int) -> bool:
        """An insertion leaves its place looking as it did."""
        first = self._hunks[0]
        if first.removed:
            return False
        if self._callee and len(self._hunks) == 1 and (names := set(filter(is_name, first.inserted))):
            return names <= set(line)
        before, after, inserted = ("".join(part).strip() for part in (line[:start], line[start:], first.inserted))
        return before.endswith(inserted) or after.startswith(inserted)

    def _place(self, line: Tokens, start: int, hunks: Sequence[TokenChange]) -> list[TokenChange] | None:
        """Between two hunks stands the shortest stretch whose brackets pair up."""
        hunk = hunks[0]._replace(start=start)
        if line[start : hunk.stop] != hunk.removed or _spacing(line, hunk) not in self._spacings[-len(hunks)]:
            return None
        if len(hunks) == 1:
            return [hunk] if _rightwards(line, hunk.stop)[: len(self._right)] == self._right else None
        ends = (end for end in range(hunk.stop + 1, len(line) + 1) if is_balanced(line[hunk.stop : end]))
        return next(([hunk, *rest] for end in ends if (rest := self._place(line, end, hunks[1:]))), None)

    def _setting(self, line: Tokens, start: int) -> tuple[bool, lexer.Region]:
        """Whether it follows a dot, and whether it is in code, a string or a comment."""
        region = lexer.scan("".join(line[:start]), self._blocks.language).region
        is_interpolated = region == "string" and line[start - 1] == "{"
        return line[start - 1 : start] == (".",), "code" if is_interpolated else region


def _is_own_name(token: str) -> bool:
    return is_name(token) and token not in KEYWORDS and token.lower() not in ("true", "false")


def _spacing(line: Tokens, hunk: TokenChange) -> bool:
    """Context passes over blanks, so this tells on which side of one an insertion belongs."""
    return not hunk.removed and "".join(line[hunk.start : hunk.start + 1]).isspace()


def _leftwards(line: Tokens, at: int) -> Tokens:
    return (*(token for token in reversed(line[:at]) if token.strip()), EDGE)


def _rightwards(line: Tokens, at: int) -> Tokens:
    return (*(token for token in line[at:] if token.strip()), EDGE)


def _shared(sides: list[Tokens]) -> Tokens:
    """As far as the first name, comma or closer: what lies beyond is likelier to be alike by chance."""
    alike = [each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*sides, strict=False))][:REACH]
    ends = (n + 1 for n, token in enumerate(alike) if is_name(token) or token in ",)]}")
    return tuple(alike[: next(ends, REACH)])


def _only(values: set[str]) -> str:
    return next(iter(values)) if len(values) == 1 else ""


def _opening(line: Tokens) -> str:
    first = _rightwards(line, 0)[0]
    return first if is_name(first) else ""


def _callee(line: Tokens, at: int) -> str:
    """The name before the innermost bracket that is open there."""
    depth = 0
    for token, before in pairwise(_leftwards(line, at)):
        depth += DEPTHS.get(token, 0)
        if depth > 0:
            return before if is_name(before) else ""
    return ""


def _edit(row: int, line: Tokens, hunk: TokenChange) -> Edit:
    start, stop = (sum(map(len, line[:at])) for at in (hunk.start, hunk.stop))
    return Edit(Point(row, start), Point(row, stop), "".join(hunk.inserted))
