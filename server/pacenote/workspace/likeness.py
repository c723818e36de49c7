"""Pairs the lines of a text with those of its rewrite: the same ones, and those that were only touched up."""

import re
from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from pacenote.workspace.changes import Change, changes_between

WORD = re.compile(r"[\u3040-\ud7ff]|\w+")
SUBJECT = re.compile(r"""[\w"'$.\[\] -]*\w["'\]]? *(?::?=(?!=)|[:(])""")  # what a line sets, calls or defines
KEYWORD = re.compile(r"(?:if|for|while|switch|else|return)\W*")
LEAST_LIKENESS, SAME_SUBJECT = 0.6, 0.3
MOST_PAIRS, MOST_WORDS, LONGEST_SUBJECT = 2500, 100, 80  # beyond which lines count as different, to bound the time


@dataclass
class Alignment:
    pairs: list[tuple[str, str]] = field(default_factory=list)  # an old line and its touched-up form
    gaps: list[Change] = field(default_factory=list)  # the old and new lines that have no counterpart


def aligned(old: list[str], new: list[str]) -> Alignment:
    """Pairs old lines with their rewrites, ignoring indentation."""
    found = Alignment()
    for change in changes_between([line.strip() for line in old], [line.strip() for line in new]):
        row = place = 0
        for pair in [*_pairs(change.old, change.new), (len(change.old), len(change.new))]:
            if pair != (row, place):
                found.gaps.append(Change(change.top + row, change.old[row : pair[0]], change.new[place : pair[1]]))
            found.pairs += [(change.old[pair[0]], change.new[pair[1]])] if pair[0] < len(change.old) else []
            row, place = pair[0] + 1, pair[1] + 1
    return found


def rewrites(old: list[str], new: list[str]) -> bool:
    """Whether `new` may do the job of `old`: it ends as that did, or takes up a word that sets a part of it apart."""
    olds, news = ([_words(line) for line in lines if _words(line)] for lines in (old, new))
    if not (olds and news):
        return False
    counts = Counter(word for words in olds for word in set(words))
    is_taken_up = any(0 < 2 * counts[word] <= len(olds) for words in news for word in words)
    return is_taken_up or (olds[-1][0] == news[-1][0] and counts[olds[-1][0]] < len(olds))


def _words(line: str) -> list[str]:
    return WORD.findall(line)[:MOST_WORDS]


def _pairs(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs the most alike lines first, so that no two pairs cross."""
    if len(old) * len(new) > MOST_PAIRS:
        return []
    scored = [(-_likeness(one, other), row, place) for row, one in enumerate(old) for place, other in enumerate(new)]
    pairs: list[tuple[int, int]] = []
    for score, row, place in sorted(scored):
        if -score >= LEAST_LIKENESS and all((row - taken) * (place - other) > 0 for taken, other in pairs):
            pairs.append((row, place))
    return sorted(pairs)


def _likeness(old: str, new: str) -> float:
    """Scores two lines from 0 to 1 by their words. By characters, any two calls would share their brackets."""
    olds, news = _words(old), _words(new)
    if not (olds and news):
        return 0
    shared = sum(block.size for block in SequenceMatcher(None, olds, news).get_matching_blocks())
    subject = SUBJECT.match(old[:LONGEST_SUBJECT])
    has_same_subject = subject and not KEYWORD.fullmatch(subject[0]) and new.startswith(subject[0])
    likeness = 2 * shared / (len(olds) + len(news))
    return max(likeness, LEAST_LIKENESS + likeness * SAME_SUBJECT) if has_same_subject else likeness
