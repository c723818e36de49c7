"""Finds the one place that an edit means, and tells the model how to succeed where there is none."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from heapq import nlargest
from itertools import islice
from typing import Literal

from pacenote.errors import ActionError
from pacenote.workspace.document import indentation
from pacenote.workspace.reindenting import (
    falls_left,
    filled,
    indent_step,
    refuse_mixed_indentation,
    reindented,
    with_margin,
)

NOT_FOUND = "The text to replace is not in the file as the model gave it, so nothing was changed."
WORD = re.compile(r"\w+")
SPACE = re.compile(r"\s+")
MARK = r"[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]"  # accents, and Indic scripts with their vowel signs
# Of a script that puts spaces between words: not Thai, Lao, Burmese, Khmer, Chinese, Japanese or Korean.
LETTER = rf"(?:[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\ud7ff\uf900-\uffef]|{MARK})"
# A place within a word, a name with hyphens or a decimal number. An escape such as \n starts no word.
INSIDE = re.compile(
    rf"(?<={LETTER})(?<!\\[nrt])(?={LETTER})"
    r"|(?<=[A-Za-z]-)(?=[A-Za-z])|(?<=[A-Za-z])(?=-[A-Za-z\d])"
    r"|(?<=\d\.)(?=\d)|(?<=\d)(?=\.\d)"
)
BETWEEN_LETTERS = re.compile(r"(?<=\w)(?<!\\[nrt])(?=\w)")
MOST_SHOWN, CANDIDATES, LONGEST_SHOWN = 20, 30, 200


def replace_once(text: str, old: str, new: str, is_code: Callable[[int], bool] = lambda _: False) -> str:
    """Replaces the one match of `old`: an exact one, else one whose white space differs. All text has LF breaks.

    `is_code` tells whether an offset lies in code, where a run of letters is one name in any script.
    """
    if not old.strip():
        raise ActionError(
            "`old` is empty. Give text that is in the file; write_file makes a new one.",
            for_user="The model did not say which text to replace.",
        )
    if _squeezed(old) not in _squeezed(text):  # a model cannot see how the file composes its accents
        form: Literal["NFC", "NFD"] = "NFC" if unicodedata.is_normalized("NFC", text) else "NFD"
        old, new = unicodedata.normalize(form, old), unicodedata.normalize(form, new)
    if exact := list(islice(_starts_of_words(text, old), MOST_SHOWN + 1)):
        start = _only(text, exact)
        # Otherwise `old` takes only a part of some line's indentation, and the match is by chance.
        if not (_before(text, start).isspace() and indentation(old)) and not re.search(r"\n[ \t]+\Z", old):
            _refuse_part_of_a_name(text, (start, start + len(old)), old, is_code)
            return _replaced_exactly(text, start, old, new)
    span = _loose_match(text, old)
    _refuse_part_of_a_name(text, span, old, is_code)
    return _replaced_loosely(text, *span, old, new)


def replace_each(text: str, old: str, new: str, is_code: Callable[[int], bool] = lambda _: False) -> tuple[str, int]:
    """Replaces every exact match that is no part of a longer word, and counts them. With none, as `replace_once`."""
    parts, done = list[str](), 0
    for start in _starts_of_words(text, old) if old.strip() else ():
        if start >= done and not any(BETWEEN_LETTERS.match(text, at) for at in (start, start + len(old))):
            parts.append(text[done:start])
            done = start + len(old)
    if len(parts) < 2:
        return replace_once(text, old, new, is_code), 1
    if "\n" in new.strip("\n") or indentation(new) != indentation(old):
        _refuse_other_margins(text, old)
    return new.join([*parts, text[done:]]), len(parts)


def _refuse_other_margins(text: str, old: str) -> None:
    """`new` has one indentation, so it cannot serve places that have several."""
    lines = (line for line in text.split("\n") if old.strip("\n").partition("\n")[0] in line)
    if len(set(map(indentation, lines))) > 1:
        raise ActionError(
            "The matches of `old` are indented differently, so `new` cannot fit them all. Edit them one by one.",
            for_user="The places to replace are indented differently, so nothing was changed.",
        )


def _refuse_part_of_a_name(text: str, span: tuple[int, int], old: str, is_code: Callable[[int], bool]) -> None:
    if any(BETWEEN_LETTERS.match(text, at) and is_code(at) for at in span):
        raise ActionError(
            f"`old` matches only a part of a name. Copy whole lines. The nearest lines are:\n{_nearest(text, old)}",
            for_user=NOT_FOUND,
        )


def _replaced_exactly(text: str, start: int, old: str, new: str) -> str:
    before, end = _before(text, start), start + len(old)
    is_whole_lines = not before.strip() and not old.startswith("\n") and old.endswith("\n")
    if is_whole_lines and new.strip() and not new.endswith("\n") and end < len(text):
        new += "\n"  # or the next line would join it
    if old.startswith("\n") or not (new or is_whole_lines):
        return text[:start] + new + text[end:]
    margin, following = indentation(before), _following(text, start + len(old.rstrip()))
    olds, lines = ((before[len(margin) :] + part).split("\n") for part in (old, new))
    if before.isspace() or falls_left(olds, lines, margin):
        lines = with_margin(olds, lines, margin, following)
    else:
        lines[0] = margin + lines[0]
    if not any(map(indentation, olds)):  # the model may not have seen how the file indents
        refuse_mixed_indentation(lines, margin or indentation(following))
    return text[: start - len(before)] + "\n".join(lines) + text[end:]


def _loose_match(text: str, old: str) -> tuple[int, int]:
    """Finds `old` whatever its white space. If `old` shows a line's start or end, the match must have it too."""
    loose, outline = _squeezed(old).strip(), SPACE.sub(lambda space: "\n" if "\n" in space[0] else " ", f"\n{text}\n")
    starts_a_line, ends_a_line = re.match(r"\s\s|[\t\n]", old), "\n" in old[len(old.rstrip()) :]
    found = (
        start
        for start in _starts_of_words(outline.replace("\n", " "), loose)
        if (not starts_a_line or outline[start - 1] == "\n")
        and (not ends_a_line or outline[start + len(loose)] == "\n")
    )
    starts = list(islice(found, MOST_SHOWN + 1))
    if not starts:
        problem = "is not in the file"
        if loose in _squeezed(text):
            problem = "matches only a part of a word, a number or a line. Copy whole lines"
        raise ActionError(f"`old` {problem}. The nearest lines are:\n{_nearest(text, old)}", for_user=NOT_FOUND)
    start = _only(text, [place - 1 for place in _unsqueezed(f"\n{text}", starts)])
    (end,) = _unsqueezed(f"\n{text}", [starts[0] + len(loose)])
    return start, end - 1


def _replaced_loosely(text: str, start: int, end: int, old: str, new: str) -> str:
    before = _before(text, start)
    margin, news = indentation(before), _without_margins(new, old).split("\n")
    olds, found = _without_margins(old, old).split("\n"), (margin + text[start:end]).split("\n")
    later = [[indentation(line) for line in filled(lines)[1:]] for lines in (olds, found)]
    if len(later[0]) != len(later[1]):  # the lines are broken at other places
        if set(later[1]) - {margin}:
            raise ActionError(
                f"`old` is broken into other lines than the file's, which are:\n{_nearest(text, old)}",
                for_user=NOT_FOUND,
            )
        found = [line and margin + line.lstrip() for line in olds]
    elif margin and not indentation(olds[0]) and later[0] == later[1]:  # only the first line lacks its indentation
        news, olds = with_margin(olds, news, margin, _following(text, end)), [margin + olds[0], *olds[1:]]
    written = "\n".join(reindented(olds, news, found, indent_step(text.split("\n"))))
    if before.strip():
        return text[:start] + written.lstrip(" \t") + text[end:]
    is_whole_lines = not written and text.startswith("\n", end)
    return text[: start - len(before)] + written + text[end + is_whole_lines :]


def _before(text: str, place: int) -> str:
    """Returns the text before `place` on its line."""
    return text[text.rfind("\n", 0, place) + 1 : place]


def _following(text: str, place: int) -> str:
    """The next line that is not blank."""
    found = re.compile(r"\n([ \t]*\S.*)").search(text, place)
    return found[1] if found else ""


def _starts_of_words(text: str, part: str) -> Iterator[int]:
    """Where `part` starts, unless it would start or end inside a word."""
    return (at for at in _starts(text, part) if not (INSIDE.match(text, at) or INSIDE.match(text, at + len(part))))


def _starts(text: str, part: str) -> Iterator[int]:
    """Yields every start of `part`, overlapping ones too. A regular expression could take quadratic time."""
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
        raise ActionError(
            f"`old` matches {count} places (lines {rows}). Add lines around it until one does, or set replace_all.",
            for_user=f"The text to replace is in {count} places, so nothing was changed.",
        )
    return starts[0]


def _without_margins(new: str, old: str) -> str:
    """Strips as many outer blank lines from `new` as `old` has, since the match leaves those out."""
    above, below = (old[: len(old) - len(old.lstrip())].count("\n"), old[len(old.rstrip()) :].count("\n"))
    new = re.sub(rf"\A(?:[ \t]*\n){{0,{above}}}", "", new)
    for _ in range(below):
        new = new.rstrip(" \t").removesuffix("\n")
    return new.rstrip(" \t")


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
