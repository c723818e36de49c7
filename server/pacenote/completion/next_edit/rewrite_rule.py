"""Finds the places for a change that the user has made within a line."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from pacenote.completion.next_edit.blocks import LONGEST_LINE
from pacenote.completion.next_edit.collisions import Collisions
from pacenote.completion.next_edit.duplicates import repeats_an_entry
from pacenote.completion.next_edit.edit import Edit, edit_in_line
from pacenote.completion.next_edit.entries import IMPORT
from pacenote.completion.next_edit.evidence import Likeness, Match, overlap, size, surroundings
from pacenote.completion.next_edit.examples import (
    DEPTHS,
    Rewrite,
    TokenChange,
    Tokens,
    common_start,
    is_name,
    is_own_name,
    names_in,
    shape_of,
    tokens_of,
)
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.leads import Instance, Lead
from pacenote.completion.next_edit.proposal import quoted
from pacenote.context import lexer
from pacenote.context.languages import Language
from pacenote.workspace.document import Point, indentation

REACH = 3  # tokens of context on each side
EDGE = "\n"  # stands for the line's start or end
COMPARED = 4  # examples
NEAR, MOST_NEAR = 60, 8  # rows below the latest example; those among them that are tried for their shape


class Context(NamedTuple):
    """What stands around a change in its line."""

    left: Tokens  # nearest first, and without blanks
    right: Tokens
    callee: str
    opening: str
    setting: tuple[bool, lexer.Region]  # whether it follows a dot, and whether it is in code, a string or a comment
    literal: str  # the string that it is in


class RewriteRule:
    """A change that removes a name applies wherever that stands. Any other also needs some of its context."""

    def __init__(self, examples: Sequence[Rewrite], lead: Lead) -> None:
        self._lead, self._examples, self._hunks = lead, examples[-COMPARED:], examples[0].hunks
        language = lead.latest.file.language
        self._contexts = [_context(each.line, each.hunks, language) for each in self._examples]
        self._spacings = [{_spacing(each.line, each.hunks[n]) for each in examples} for n in range(len(self._hunks))]
        self.removed, self.inserted = (" ".join("".join(hunk[side]) for hunk in self._hunks) for side in (1, 2))  # type: ignore[arg-type]
        self.twins = list(dict.fromkeys("".join(each.line).strip() for each in self._examples))
        self._is_specific = bool(names_in(self.removed))
        self._common = self._in_common()
        self._is_choosy = any(self._left_one_as_it_was(each) for each in lead.instances[-COMPARED:])
        if self._is_specific or any(map(is_name, tokens_of(self.removed))):
            self.needles = [max(("".join(hunk.removed) for hunk in self._hunks), key=len)]
        else:
            self.needles = list(dict.fromkeys(self._anchors()))
        latest = self._contexts[-1]
        self.names = names_in(self.removed) or names_in(_first_name(latest.left), _first_name(latest.right))

    def __str__(self) -> str:
        if self.removed.strip() and self.inserted.strip():
            return f"changed {quoted(self.removed)} to {quoted(self.inserted)}"
        return f"removed {quoted(self.removed)}" if self.removed.strip() else f"added {quoted(self.inserted)}"

    def rows_near(self, file: File) -> list[int]:
        """Where a change of signs or keywords that was made twice needs only the same shape, as in a list of fields."""
        lead, is_tied = self._lead, self._is_specific or self._common or any(map(str.isdigit, self.removed))
        is_a_series = not is_tied and len(lead.instances) > 1 and lead.age == 0
        return self._rows_below if is_a_series and file is lead.latest.file else []

    @cached_property
    def _rows_below(self) -> list[int]:
        latest, margin = self._lead.latest, indentation("".join(self._examples[-1].line))
        below = enumerate(latest.file.lines[(top := latest.made.rows.stop) : top + NEAR], top)
        return [row for row, line in below if 0 < len(line) < LONGEST_LINE and indentation(line) == margin][:MOST_NEAR]

    def matches(self, file: File, row: int) -> Iterator[Match]:
        """One match, with an edit for each place in the line that is as good as its best."""
        line, is_near = tokens_of(file.lines[row]), row in self.rows_near(file)
        found = [
            (hunks, context, likeness)
            for start in (range(len(line) + 1) if is_near else self._starts(line))
            if (hunks := self._place(line, start))
            and not self._is_done(line, start, context := _context(line, hunks, file.language))
            and (likeness := self._compare(context, is_near))
        ]
        if not found:
            return
        best, context, likeness = max(found, key=lambda each: _rank(each[2]))
        kept = list(best)
        for hunks, other, its in found:
            is_next_to_the_same = (other.left[0], other.right[0]) == (context.left[0], context.right[0])
            is_alike = self._is_specific or its.fits or (is_next_to_the_same and bool(self.removed))
            if self._is_choosy:
                is_alike = (other.left[:2], other.right[:1]) == (context.left[:2], context.right[:1])
            is_apart = all(hunk.stop < own.start or own.stop < hunk.start for hunk in hunks for own in kept)
            if is_alike and is_apart and (other.setting == context.setting or its.same_setting or likeness.is_twin):
                kept += hunks
        edits = sorted(edit_in_line(row, line, hunk) for hunk in kept)
        region, text = file.region_at(Point(row, edits[0].start.column)), file.lines[row].strip()
        yield Match(
            edits,
            likeness._replace(
                is_twin=text in self.twins,
                matches_in_its_line=size(len(found) - 1),
                leaves_a_part=all(not {*each.others_removed} <= {*line} for each in self._examples),
                tokens_shared=max(overlap(text, twin) for twin in self.twins),
                in_string=region == "string",
                in_comment=region == "comment",
                is_import=bool(IMPORT.match(text)),
                **surroundings(self._examples, file.lines, range(row, row + 1)),  # type: ignore[arg-type]
            ),
        )

    def makes_a_duplicate(self, file: File, edits: Sequence[Edit]) -> bool:
        blocks, names = file.blocks(edits[0].start.row), self._examples[0].renames
        if repeats_an_entry(edits, file.blocks_around(edits[0].start.row)):
            return True
        return bool(names and any(map(Collisions(*names, self._lead.rows_in(file), blocks).at, edits)))

    def _left_one_as_it_was(self, instance: Instance) -> bool:
        """Then not every match in a line is meant. The latest line may only be unfinished."""
        removed, rows = self._hunks[0].removed, instance.made.rows
        if (
            not removed
            or removed[0] in self._hunks[0].inserted
            or (self._examples[0].renames and instance is self._lead.latest)
        ):
            return False
        lines = map(tokens_of, instance.file.lines[rows.start : rows.stop])
        return any(line[at : at + len(removed)] == removed for line in lines for at in range(len(line)))

    def _in_common(self) -> Context | None:
        """What two or more examples share, if that is enough to place the change."""
        contexts, first = self._contexts, self._hunks[0]
        if len(self._lead.instances) < 2:
            return None
        if self._examples[0].renames:
            return contexts[0]._replace(left=(), right=(), callee="", opening="")
        left, right = _shared([each.left for each in contexts]), _shared([each.right for each in contexts])
        callee, opening = "" if self._is_specific else _only({each.callee for each in contexts}), ""
        if callee and not self.removed.strip() and {",", " "} & set(first.inserted):
            left = left if left[:1] in (("(",), (",",)) else ()  # a new argument, whatever the one before it
        elif not self.removed.strip() and right and is_own_name(right[0]):
            left, callee = (), ""  # such as `self.`, which belongs to the name wherever that stands
        if not (callee or any(map(is_name, (*tokens_of(self.removed), *left, *right)))):
            opening = _only({each.opening for each in contexts})
            if not (opening or any(token.strip() and not token[0].isdigit() for token in tokens_of(self.removed))):
                return None
        return contexts[0]._replace(left=left, right=right, callee=callee, opening=opening)

    def _anchors(self) -> Iterator[str]:
        """A row that has none of these cannot match."""
        if common := self._common:
            shared = (_first_name(common.left), _first_name(common.right), common.callee, common.opening)
            yield max(shared, key=len) or "".join(self._hunks[0].removed) or "".join(self._hunks[-1].removed)
        latest = self._contexts[-1]
        yield from filter(None, (_first_name(latest.left), _first_name(latest.right), latest.callee))

    def _starts(self, line: Tokens) -> Iterator[int]:
        removed = self._hunks[0].removed
        if removed:
            yield from (start for start, token in enumerate(line) if token == removed[0])
            return
        lefts, rights = ({each[side][0] for each in self._contexts} for side in (0, 1))
        for start in range(len(line) + 1):
            left = next((token for token in line[max(start - 2, 0) : start][::-1] if token.strip()), EDGE)
            right = next((token for token in line[start : start + 2] if token.strip()), EDGE)
            if left in lefts or right in rights:
                yield start

    def _compare(self, context: Context, is_near: bool) -> Likeness | None:
        """None if nothing ties the change to this place."""
        known, common = self._contexts, self._common
        same_setting = any(each.setting == context.setting for each in known)
        fits = bool(
            common
            and same_setting
            and (context.left[: len(common.left)], context.right[: len(common.right)]) == (common.left, common.right)
            and common.callee in ("", context.callee)
            and common.opening in ("", context.opening)
        )
        left = max((common_start([each.left, context.left]) for each in known), key=len)
        right = max((common_start([each.right, context.right]) for each in known), key=len)
        same_callee = bool(context.callee) and any(each.callee == context.callee for each in known)
        is_tied = any(map(is_name, (*left, *right, *tokens_of(self.removed)))) or (same_callee and (left or right))
        # Every example must have the shape.
        before, after = (common_start(shape_of(each[side]) for each in (context, *known)) for side in (0, 1))
        has_the_shape = is_near and same_setting and EDGE in (*before, *after) and len(before) + len(after) > 2
        if not (fits or is_tied or has_the_shape):
            return None
        return Likeness(
            fits=fits,
            left=size(sum(map(len, left))),
            right=size(sum(map(len, right))),
            same_callee=same_callee,
            same_opening=any(each.opening == context.opening for each in known),
            same_setting=same_setting,
            left_shape=size(len(before)),
            right_shape=size(len(after)),
            starts_alike=EDGE in before,
            ends_alike=EDGE in after,
            same_literal=size(len(context.literal)) * any(each.literal == context.literal for each in known),
        )

    def _is_done(self, line: Tokens, start: int, context: Context) -> bool:
        """An insertion leaves its place looking as it did, and so does a change whose new text holds the old."""
        first = self._hunks[0]
        removed, inserted = "".join(first.removed), "".join(first.inserted)
        if removed:
            count = len(first.inserted)
            around = (line[at : at + count] for at in range(max(start + len(first.removed) - count, 0), start + 1))
            return first.inserted in around
        if context.callee and len(self._hunks) == 1 and (names := set(filter(is_name, first.inserted))):
            is_an_argument = {",", " "} & set(first.inserted) and context.callee == self._contexts[-1].callee
            if is_an_argument and names <= set(line):
                return True
        before, after = "".join(line[:start]).strip(), "".join(line[start:]).strip()
        return before.endswith(inserted.strip()) or after.startswith(inserted.strip())

    def _place(self, line: Tokens, start: int) -> list[TokenChange]:
        """Between two hunks stands the shortest stretch whose brackets pair up. Empty if they do not all fit."""
        placed: list[TokenChange] = []
        for number, hunk in enumerate(self._hunks):
            starts = _balanced_ends(line, placed[-1].stop) if placed else [start]
            tried = (hunk._replace(start=at) for at in starts)
            if (found := next((each for each in tried if self._stands(line, each, number)), None)) is None:
                return []
            placed.append(found)
        return placed

    def _stands(self, line: Tokens, hunk: TokenChange, number: int) -> bool:
        if line[hunk.start : hunk.stop] != hunk.removed or _spacing(line, hunk) not in self._spacings[number]:
            return False
        is_an_end = 0 < number == len(self._hunks) - 1 and not hunk.removed  # only what follows can place it
        return not is_an_end or any(each.right[0] == _rightwards(line, hunk.start)[0] for each in self._contexts)


def _rank(likeness: Likeness) -> tuple[float, ...]:
    shape = likeness.left_shape + likeness.right_shape
    return likeness.fits, likeness.same_setting, likeness.left + likeness.right + shape


def _balanced_ends(line: Tokens, start: int) -> Iterator[int]:
    depth = 0
    for end, token in enumerate(line[start:], start + 1):
        if (depth := depth + DEPTHS.get(token, 0)) < 0:
            return
        if depth == 0:
            yield end


def _context(line: Tokens, hunks: Sequence[TokenChange], language: Language) -> Context:
    start, left = hunks[0].start, _leftwards(line, hunks[0].start)
    before = "".join(line[:start])
    scan = lexer.scan(before, language)
    is_interpolated = scan.region == "string" and before.endswith("{")
    setting = before.endswith("."), "code" if is_interpolated else scan.region
    literal = ""
    if scan.region == "string":
        rest = "".join(line)[scan.region_start :]
        literal = next((rest[1 : end - 1] for _, _, end in lexer.literals(rest, language)), "")
    first = _rightwards(line, 0)[0]
    return Context(left, _rightwards(line, hunks[-1].stop), _callee(left), first * is_name(first), setting, literal)


def _spacing(line: Tokens, hunk: TokenChange) -> bool:
    """Context passes over blanks, so this tells on which side of one an insertion belongs."""
    return not hunk.removed and "".join(line[hunk.start : hunk.start + 1]).isspace()


def _leftwards(line: Tokens, at: int) -> Tokens:
    return (*(token for token in reversed(line[:at]) if token.strip()), EDGE)


def _rightwards(line: Tokens, at: int) -> Tokens:
    return (*(token for token in line[at:] if token.strip()), EDGE)


def _first_name(side: Tokens) -> str:
    return next(filter(is_name, side), "")


def _shared(sides: list[Tokens]) -> Tokens:
    """As far as the first name, comma or closer: what lies beyond is likelier to be alike by chance."""
    alike = common_start(sides)[:REACH]
    ends = (n + 1 for n, token in enumerate(alike) if is_name(token) or token in ",)]}")
    return alike[: next(ends, REACH)]


def _only(values: set[str]) -> str:
    return next(iter(values)) if len(values) == 1 else ""


def _callee(left: Tokens) -> str:
    """The name before the innermost bracket that is open there."""
    depth = 0
    for token, before in pairwise(left):
        depth += DEPTHS.get(token, 0)
        if depth > 0:
            return before if is_name(before) else ""
    return ""
