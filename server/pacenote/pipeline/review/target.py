"""Whether a suggestion was written for the line that its finding names. A model's line numbers are often one off."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from pacenote.pipeline.parts import LONGEST_LINE
from pacenote.pipeline.review.diffs import CONTEXT_ROWS, FileDiff
from pacenote.workspace.document import indentation

WORD, NAME, TOKEN = re.compile(r"\w+"), re.compile(r"\w[\w.]*"), re.compile(r"\w+|\S")
# What a line assigns to, or the key that it gives a value.
ASSIGNED = re.compile(r"""(?:[\w<>\[\]*&-]+\s+)*?([\w.$@"'\[\]-]+)\s*(?:[-+*/|&:]?=(?!=)|:\s+\S)""")
IMPORTING = ("import", "from", "use", "using", "include", "require")  # which start many lines that share nothing else
ALIKE = 0.7
NEXT_TO = 2  # lines


def is_meant_for(diff: FileDiff, row: int, new: list[str], said: str) -> bool:
    """Whether that row resembles the suggestion more than any near it does. `said` is the finding's own words."""
    old, written = diff.seen[row], [line for line in new if line.strip()]
    fix = max([*written, " ".join(map(str.strip, written))], key=lambda line: _likeness(old, line))
    near, is_kept = _around(diff, row, CONTEXT_ROWS), old.strip() == fix.strip()
    if _repeats_any([line for line in written if line != fix], _around(diff, row, len(new) - 1)):
        return False
    if (depth := indentation(written[0])) not in ("", indentation(old)):  # the indentation itself may be the fault
        return is_kept and not any(indentation(line) == depth and _could_replace(line, fix) for line in near)
    if is_kept or row + 1 not in diff.added:  # a line beside a removal is itself innocent
        return is_kept
    if not (_could_replace(old, fix) or _is_named(old, fix, said, near)):
        return False
    if (diff.replaced_by(row) or "").strip() == fix.strip():  # it changes this very line back
        return True
    rivals = (line for line in near if _could_replace(line, fix) and depth in ("", indentation(line)))
    return not any(_fits_as_well(line, old, fix, is_next_to=line in _around(diff, row, NEXT_TO)) for line in rivals)


def _around(diff: FileDiff, row: int, reach: int) -> list[str]:
    return diff.seen[max(row - reach, 0) : row] + diff.seen[row + 1 : row + 1 + reach]


def _repeats_any(others: Sequence[str], neighbours: Sequence[str]) -> bool:
    """Whether the suggestion also rewrites a neighbour, which would be there twice since only one line is replaced."""
    pairs = ((line, other) for other in others if WORD.search(other) for line in neighbours)
    return any(_likeness(line, other) >= ALIKE or _assigned(line) == _assigned(other) != "" for line, other in pairs)


def _could_replace(line: str, fix: str) -> bool:
    if _head(line) == _head(fix) not in ("", *IMPORTING):
        return True
    return _likeness(line, fix) >= ALIKE or _is_respelt(line, fix)


def _is_respelt(line: str, fix: str) -> bool:
    """Whether the two differ in one word, and only a little."""
    own, other = TOKEN.findall(line), TOKEN.findall(fix)
    pairs = [pair for pair in zip(own, other, strict=False) if pair[0] != pair[1]]
    return len(own) == len(other) and len(pairs) == 1 and SequenceMatcher(None, *pairs[0]).ratio() >= ALIKE


def _is_named(line: str, fix: str, said: str, near: Sequence[str]) -> bool:
    """Whether the finding names a word that the fix drops from this line alone, such as `system` of `os.system(x)`."""
    own, kept, elsewhere = (set(WORD.findall(text)) for text in (line, fix, " ".join(near)))
    dropped = {word for word in own - kept - elsewhere if len(word) > 2}
    return bool(own & kept and dropped.intersection(WORD.findall(said))) and not _assigned(line)


def _fits_as_well(line: str, old: str, fix: str, *, is_next_to: bool) -> bool:
    """Whether the suggestion may as well be for that other line. Next to the named one, a close call is enough."""
    if line.strip() == fix.strip():
        return is_next_to
    is_closer = _likeness(line, fix) > _likeness(old, fix)
    has_the_head = _head(line) == _head(fix) != _head(old)
    return is_closer or (is_next_to and (has_the_head or _shared_tokens(line, fix) >= _shared_tokens(old, fix)))


def _likeness(line: str, other: str) -> float:
    """From 0 to 1: the mean of how alike their words and their characters are."""
    line, other = line.strip()[:LONGEST_LINE], other.strip()
    words = SequenceMatcher(None, WORD.findall(line), WORD.findall(other)).ratio()
    characters = SequenceMatcher(None, line, other).ratio()
    return (words + characters) / 2


def _shared_tokens(line: str, other: str) -> int:
    matcher = SequenceMatcher(None, TOKEN.findall(line[:LONGEST_LINE]), TOKEN.findall(other))
    return sum(block.size for block in matcher.get_matching_blocks())


def _head(line: str) -> str:
    """What the line assigns to, or else its first name."""
    found = NAME.search(line)
    return _assigned(line) or (found[0] if found else "")


def _assigned(line: str) -> str:
    found = ASSIGNED.match(line.strip()[:LONGEST_LINE])
    return found[1] if found else ""
