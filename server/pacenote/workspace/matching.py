"""Finds the one place that an edit means, and tells the model how to succeed where there is none."""

import re
from difflib import SequenceMatcher
from heapq import nlargest

from pacenote.errors import ActionError
from pacenote.workspace.document import indentation

WORD = re.compile(r"\w+")
MOST_SHOWN, CANDIDATES, LONGEST_SHOWN = 20, 30, 200


def replace_once(text: str, old: str, new: str) -> str:
    """All three have LF line breaks. An exact match comes first; failing that, white space may differ."""
    if not old.strip():
        raise ActionError("`old` is empty. Give text that is in the file; write_file makes a new one.")
    exact = [found.start() for found in re.finditer(f"(?={re.escape(old)})", text)]
    if exact:
        start = _only(text, exact)
        before = text[text.rfind("\n", 0, start) + 1 : start]
        if not (before.isspace() and indentation(old)):  # or the match is by chance, and the indentation is wrong
            return text[:start] + new + text[start + len(old) :]
    loose = re.compile(r"\s+".join(map(re.escape, old.split())))
    starts = [found.start() for found in re.finditer(f"(?={loose.pattern})", text)]
    if not starts:
        raise ActionError(f"`old` is not in the file. The nearest lines are:\n{_nearest(text, old)}")
    found = loose.match(text, _only(text, starts))
    assert found
    start, end = found.span()
    line_start = text.rfind("\n", 0, start) + 1
    indents = _indents(old, text[line_start:end])
    written = "\n".join(_reindented(line, indents) for line in _without_margins(new, old).split("\n"))
    if text[line_start:start].strip():
        return text[:start] + written.lstrip(" \t") + text[end:]
    is_whole_lines = not written and text.startswith("\n", end)
    return text[:line_start] + written + text[end + is_whole_lines :]


def _only(text: str, starts: list[int]) -> int:
    if len(starts) > 1:
        rows = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts[:MOST_SHOWN])
        raise ActionError(
            f"`old` matches {len(starts)} places (lines {rows}). Add lines around it until only one does."
        )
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

    def squeezed(rows: list[str]) -> str:
        return "\n".join(row.strip()[:LONGEST_SHOWN] for row in rows)

    def likeness(top: int) -> float:
        return SequenceMatcher(None, squeezed(lines[top : top + len(wanted)]), squeezed(wanted)).ratio()

    likely = nlargest(CANDIDATES, range(len(lines)), key=lambda top: sum(shared[top : top + len(wanted)]))
    top = max(likely, key=likeness)
    rows = range(max(top - 2, 0), min(top + len(wanted) + 2, len(lines)))
    return "\n".join(f"{row + 1}: {lines[row][:LONGEST_SHOWN]}" for row in rows)
