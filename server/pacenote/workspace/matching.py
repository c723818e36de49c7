"""Finds the one place that an edit means, and tells the model how to succeed where there is none."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from heapq import nlargest
from itertools import islice
from typing import Literal

from pacenote.errors import ActionError
from pacenote.workspace.document import indentation

WORD = re.compile(r"\w+")
SPACE = re.compile(r"\s+")
MOST_SHOWN, CANDIDATES, LONGEST_SHOWN = 20, 30, 200


def replace_once(text: str, old: str, new: str) -> str:
    """All three have LF line breaks. An exact match comes first; failing that, white space may differ."""
    if not old.strip():
        raise ActionError("`old` is empty. Give text that is in the file; write_file makes a new one.")
    if _squeezed(old) not in _squeezed(text):  # a model cannot see how the file composes its accents
        form: Literal["NFC", "NFD"] = "NFC" if unicodedata.is_normalized("NFC", text) else "NFD"
        old, new = unicodedata.normalize(form, old), unicodedata.normalize(form, new)
    if exact := list(islice(_starts(text, old), MOST_SHOWN + 1)):
        start = _only(text, exact)
        before = text[text.rfind("\n", 0, start) + 1 : start]
        if not (before.isspace() and indentation(old)):  # or the match is by chance, and the indentation is wrong
            return text[:start] + new + text[start + len(old) :]
    loose = _squeezed(old).strip()
    starts = list(islice(_starts(_squeezed(text), loose), MOST_SHOWN + 1))
    if not starts:
        raise ActionError(f"`old` is not in the file. The nearest lines are:\n{_nearest(text, old)}")
    start = _only(text, _unsqueezed(text, starts))
    (end,) = _unsqueezed(text, [starts[0] + len(loose)])
    line_start = text.rfind("\n", 0, start) + 1
    indents = _indents(old, text[line_start:end])
    written = "\n".join(_reindented(line, indents) for line in _without_margins(new, old).split("\n"))
    if text[line_start:start].strip():
        return text[:start] + written.lstrip(" \t") + text[end:]
    is_whole_lines = not written and text.startswith("\n", end)
    return text[:line_start] + written + text[end + is_whole_lines :]


def _starts(text: str, part: str) -> Iterator[int]:
    """Overlapping ones too. A regular expression would take quadratic time on text that repeats itself."""
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start


def _squeezed(text: str) -> str:
    return SPACE.sub(" ", text)


def _unsqueezed(text: str, places: list[int]) -> list[int]:
    """Where those places in the squeezed text, which are in order, are in `text`."""
    found, lost, spaces = [], 0, SPACE.finditer(text)
    space = next(spaces, None)
    for place in places:
        while space and space.start() < place + lost:
            lost, space = lost + len(space[0]) - 1, next(spaces, None)
        found.append(place + lost)
    return found


def _only(text: str, starts: list[int]) -> int:
    if len(starts) > 1:
        rows = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:MOST_SHOWN])
        count = f"over {MOST_SHOWN}" if len(starts) > MOST_SHOWN else len(starts)
        raise ActionError(f"`old` matches {count} places (lines {rows}). Add lines around it until only one does.")
    return starts[0]


def _without_margins(new: str, old: str) -> str:
    """The match leaves out the blank lines around `old`, so as many go from `new`."""
    above, below = (old[: len(old) - len(old.lstrip())].count("\n"), old[len(old.rstrip()) :].count("\n"))
    new = re.sub(rf"\A(?:[ \t]*\n){{0,{above}}}", "", new)
    for _ in range(below):
        new = new.rstrip(" \t").removesuffix("\n")
    return new.rstrip(" \t")


def _indents(old: str, actual: str) -> dict[str, str]:
    """What each indentation that the model wrote is in the file."""
    written, found = ([indentation(line) for line in text.split("\n") if line.strip()] for text in (old, actual))
    pairs = list(zip(written, found, strict=False))
    return dict(reversed(pairs if len(written) == len(found) else pairs[:1]))


def _reindented(line: str, indents: dict[str, str]) -> str:
    own = indentation(line)
    if not line.strip():
        return ""
    if own in indents:
        return indents[own] + line[len(own) :]
    (low, low_found), *deeper = sorted(indents.items(), key=lambda pair: len(pair[0]))
    high, high_found = deeper[-1] if deeper else (low, low_found)
    unit = (high_found or own)[:1] or " "
    if deeper and len(high) > len(low):
        scale = (len(high_found) - len(low_found)) / (len(high) - len(low))
    else:
        scale = 1 / 4 if unit == "\t" and "\t" not in own + low else 1
    return unit * round(len(low_found) + scale * (len(own) - len(low))) + line[len(own) :]


def _nearest(text: str, old: str) -> str:
    lines, wanted = text.split("\n"), old.strip().split("\n")[:MOST_SHOWN]
    words = set(WORD.findall(old))
    shared = [len(words.intersection(WORD.findall(line[:LONGEST_SHOWN]))) for line in lines]

    def trimmed(rows: list[str]) -> str:
        return "\n".join(row.strip()[:LONGEST_SHOWN] for row in rows)

    def likeness(top: int) -> float:
        return SequenceMatcher(None, trimmed(lines[top : top + len(wanted)]), trimmed(wanted)).ratio()

    likely = nlargest(CANDIDATES, range(len(lines)), key=lambda top: sum(shared[top : top + len(wanted)]))
    top = max(likely, key=likeness)
    rows = range(max(top - 2, 0), min(top + len(wanted) + 2, len(lines)))
    return "\n".join(f"{row + 1}: {lines[row][:LONGEST_SHOWN]}" for row in rows)
