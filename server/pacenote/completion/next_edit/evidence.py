"""What is known of a place where a change could be repeated. `benchmarks/next_edits.py` fits its weights."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pacenote.completion.drafts.network import Network
from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.examples import AROUND, Example, Lines, tokens_of

WEIGHTS = Path(__file__).with_name("weights.npz")


class Form(NamedTuple):
    """What kind of change it is."""

    renames: bool = False
    removes: float = 0  # sizes are logarithms
    inserts: float = 0
    is_whole_lines: bool = False
    is_wrapping: bool = False
    removed_words: float = 0  # counting the parts of a compound name
    files_with_removed: float = 0
    inserts_a_new_name: bool = False
    others_in_its_line: float = 0
    only_inserts: bool = False
    only_removes: bool = False
    corrects_spelling: bool = False
    redefines: bool = False  # an example was the definition of what it removed
    removes_what_is_gone: bool = False  # a name whose definition or import was taken out lately
    inserts_what_has_come: bool = False


class Likeness(NamedTuple):
    """How a place compares with the examples."""

    fits: bool = False  # it has what two or more of them had in common
    is_twin: bool = False
    matches_in_its_line: float = 0
    left: float = 0  # the characters that are the same up to the change
    right: float = 0
    tokens_shared: float = 0
    same_callee: bool = False
    same_opening: bool = False
    same_setting: bool = False
    leaves_a_part: bool = False  # its example had another change too, which this line has no place for
    same_literal: float = 0
    in_string: bool = False
    in_comment: bool = False
    is_import: bool = False
    lines_above: float = 0  # that are the same
    lines_below: float = 0
    line_above: float = 0  # its share of the same tokens
    line_below: float = 0
    left_shape: float = 0  # the tokens that are the same but for names and numbers
    right_shape: float = 0
    starts_alike: bool = False  # in shape, all the way
    ends_alike: bool = False


class Situation(NamedTuple):
    """Where the place is, and what the user has been doing."""

    examples: float
    has_two: bool
    files_changed: float
    age: float
    is_latest: bool
    is_next_in_turn: bool  # the user is repeating a series of changes, and this one came next
    is_in_this_file: bool
    has_an_example: bool  # its file
    kinship: float
    crosses_into_tests: bool
    distance: float
    is_above: bool
    places_in_its_file: float
    places_before_it: float
    places_passed_over: float  # between two examples, and left as they were
    files_with_places: float
    places_left_here: float  # below the latest edit, for a place that is not one of them
    places_above_the_first: float  # example, in its file
    new_text_elsewhere: float  # in its file, where both forms may be wanted
    has_the_new_names: bool  # its file
    has_the_new_names_near: bool
    is_still_used: bool  # a name that it would remove, elsewhere in its file
    defines_the_old_name: bool
    shares_a_function: bool  # with the latest edit
    repeated_lately: float  # the share of the latest changes that repeated an earlier one
    repeated_last: bool


class Match(NamedTuple):
    edits: list[Edit]
    likeness: Likeness

    @property
    def row(self) -> int:
        return self.edits[0].start.row


def size(count: float) -> float:
    return math.log1p(count) / 3


def surroundings(examples: Sequence[Example], lines: list[str], rows: range) -> dict[str, float]:
    """The fields of `Likeness` that compare the lines around those rows."""
    above, below = lines[max(rows.start - AROUND, 0) : rows.start][::-1], lines[rows.stop : rows.stop + AROUND]
    return {
        "lines_above": max(_run(each.above, above) for each in examples),
        "lines_below": max(_run(each.below, below) for each in examples),
        "line_above": max(overlap("".join(each.above[:1]), "".join(above[:1])) for each in examples),
        "line_below": max(overlap("".join(each.below[:1]), "".join(below[:1])) for each in examples),
    }


def overlap(line: str, other: str) -> float:
    own, its = set(tokens_of(line.strip()[:200])), set(tokens_of(other.strip()[:200]))
    return len(own & its) / len(own | its) if own or its else 0.5


def chances(rows: Sequence[Sequence[float]]) -> list[float]:
    """Each row is a form, a likeness and a situation, joined."""
    scores = _network().activations(np.array(rows, np.float32))[-1][:, 0].tolist() if rows else []
    return [1 / (1 + math.exp(-max(score, -30))) for score in scores]


def _run(known: Lines, lines: list[str]) -> float:
    alike = takewhile(lambda pair: pair[0].strip() == pair[1].strip(), zip(known, lines, strict=False))
    return size(sum(len(line.strip()) for line, _ in alike))


@cache
def _network() -> Network:
    return Network.load(WEIGHTS)
