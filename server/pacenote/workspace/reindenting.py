"""Gives an edit's new lines the file's indentation, where the model wrote them with another."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, takewhile

from pacenote.errors import ActionError
from pacenote.workspace.changes import changes_between
from pacenote.workspace.document import indentation

OPENS = re.compile(r"(?:[:{(\[]|\b(?:do|then))\s*$")
CLOSES = re.compile(r"\s*(?:[})\]]|</|(?:end|fi|done|else|elif|except|finally)\b)")
DEFINES = re.compile(r"[@#/]|(?:async def|def|class|func|function|fn|pub|export|if __name__)\b")
LONG_STRING = re.compile(r"\"{3}|'{3}|`|<<\S")  # its lines may stand anywhere
UNCLEAR = (
    "It is unclear how `new` should be indented. "
    "Give `old` and `new` as whole lines, each with the indentation that it has in the file."
)


def indent_step(lines: Iterable[str]) -> str:
    """One level of indentation; empty if no block opens in these lines."""
    steps = Counter(
        indentation(line).removeprefix(indentation(above))
        for above, line in pairwise(filled(lines))
        if OPENS.search(above) and len(indentation(line)) > len(indentation(above))
    )
    return next((step for step, _ in steps.most_common(1)), "")


def filled(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if line.strip()]


def falls_left(old: list[str], new: list[str], margin: str) -> bool:
    """Whether `new` goes to the left of `margin` before its first blank line, while `old` never does."""
    later = filled(old[1:]), takewhile(str.strip, new[1:])
    was, now = (any(_width(line) < _width(margin) for line in lines) for lines in later)
    return now and not was and not LONG_STRING.search(new[0])


def refuse_mixed_indentation(new: list[str], beside: str) -> None:
    """`new` must not end in spaces `beside` tabs, or the other way round: Python and make would stop there."""
    lines = filled(new)
    if lines[1:] and {indentation(lines[-1])[:1], beside[:1]} == {" ", "\t"}:
        raise _unclear()


def with_margin(old: list[str], new: list[str], margin: str, following: str) -> list[str]:
    """`new` as whole lines, where `old` starts after its line's indentation, `margin`.

    The later lines of `new` are indented either as in the file or from the first one. `following` is the next line.
    """
    if not filled(new):
        return new[1:]
    if not new[0].strip():
        return new
    olds, news = filled(old), filled(new)
    if own := indentation(new[0]):
        if olds[1:] and news[1:] and indentation(news[1]) == own + indentation(olds[1]):  # all move right together
            return [margin + new[0], *new[1:]]
        if own == margin:
            return new
        raise _unclear()
    is_shown = olds[1:] and not falls_left(old, new, margin)  # `old` shows that the model indents as the file does
    if is_shown or not news[1:] or not _is_from_the_first(olds[0], new, margin, following):
        return [margin + new[0], *new[1:]]
    step = "\t" if "\t" in margin else ""
    return [line and _shifted(line, margin, indent_step(new) or "    ", step) for line in new]


def reindented(old: list[str], new: list[str], found: list[str], step: str) -> list[str]:
    """The file's lines `found`, which the model wrote as `old`, changed as from `old` to `new`.

    A line that the model repeats stays exactly as it is in the file. `step` is the file's level of indentation.
    """
    rows = [row for row, line in enumerate(old) if line.strip()]
    places = dict(zip(rows, (row for row, line in enumerate(found) if line.strip()), strict=True))
    pairs = {(indentation(old[row]), indentation(found[place])) for row, place in places.items()}
    usual = "\t" if any(line[:1] == "\t" for line in new) else step.strip("\t") or "    "
    own_step = indent_step(old) or indent_step(new) or usual
    result, done = list[str](), 0
    for change in changes_between([line.rstrip() for line in old], [line.rstrip() for line in new]):
        replaced = [row for row in change.rows if row in places]
        start = places[replaced[0]] if replaced else _place_of(change.top, old, places)
        result += found[done:start]
        done = max(done, places[replaced[-1]] + 1 if replaced else start)
        while not replaced and done < min(start + len(change.old), len(found)) and not found[done].strip():
            done += 1  # the change is to blank lines
        if list(map(indentation, change.old)) == list(map(indentation, change.new)) and replaced == list(change.rows):
            kept = (indentation(found[places[row]]) for row in replaced)
            result += [line and indent + line.lstrip() for indent, line in zip(kept, change.new, strict=True)]
        else:
            indents = _indents(pairs)
            lines = _margins(change.old, change.new)
            result += [line and _reindented(line, indents, own_step, step) for line in lines]
    return result + found[done:]


def _margins(old: list[str], new: list[str]) -> list[str]:
    """`new` without the blank lines at its ends that `old` has too, since the file's own stay there."""
    if filled(old):
        while old and new and not old[0] and not new[0]:
            old, new = old[1:], new[1:]
        while old and new and not old[-1] and not new[-1]:
            old, new = old[:-1], new[:-1]
    return new


def _place_of(row: int, old: list[str], places: dict[int, int]) -> int:
    """Where in the file's lines a change starts that replaces no text."""
    above = next((each for each in range(row - 1, -1, -1) if each in places), None)
    if above is None:
        return 0
    below = next((places[each] for each in range(row, len(old)) if each in places), places[above] + 1)
    return min(places[above] + row - above, below)


def _is_from_the_first(old: str, new: list[str], margin: str, following: str) -> bool:
    """Whether the later lines of `new` are indented from its first, and not as in the file."""
    first, *later = filled(new)
    widths, width, next_width = list(map(_width, later)), _width(margin), _width(following)
    is_flat_here = OPENS.search(old) and next_width <= width  # as a list in YAML may be
    if OPENS.search(first) and widths[0] <= width and not (is_flat_here or CLOSES.match(later[0])):
        return True
    if first.startswith("- ") and widths[0] == width and re.match(r" *[\w-]+:", later[0]):
        raise _unclear()  # in YAML, a key of the item or one after the list
    if min(widths) >= width:
        return False
    if old in later:
        return True
    # Taken as it stands, `new` leaves the block. That must not take the file's next lines out of it.
    row = next(row for row, line in enumerate(new) if row and line.strip() and _width(line) < width)
    is_a_definition = not new[row - 1].strip() and (DEFINES.match(new[row]) or not new[row - 2].strip())
    goes_on = next_width > min(widths) and not (CLOSES.match(new[row]) and widths[-1] >= next_width)
    if goes_on or not (indentation(new[row]) or CLOSES.match(new[row]) or is_a_definition):
        raise _unclear()
    return False


def _width(line: str) -> int:
    return len(indentation(line).expandtabs(4))


def _indents(pairs: set[tuple[str, str]]) -> dict[str, str]:
    """What each indentation that the model wrote is in the file. Deeper must mean deeper in both."""
    ordered = sorted(pairs, key=lambda pair: len(pair[0]))
    if any(len(a) >= len(b) or len(a_found) >= len(b_found) for (a, a_found), (b, b_found) in pairwise(ordered)):
        raise _unclear()
    return dict(ordered)


def _reindented(line: str, indents: dict[str, str], own_step: str, step: str) -> str:
    own = indentation(line)
    base = max((each for each in indents if len(each) <= len(own)), key=len, default=next(iter(indents)))
    if all(written == found for written, found in indents.items()) and len(set(own + step + base)) == 1:
        return line
    step = step or ("\t" if "\t" in indents[base] else own_step)
    if len(own) >= len(base):
        return _shifted(line[len(base) :], indents[base], own_step, step)
    levels, rest = divmod(len(base) - len(own), len(own_step))
    if rest or not indents[base].endswith(step * levels):
        raise _unclear()
    return indents[base].removesuffix(step * levels) + line[len(own) :]


def _shifted(line: str, margin: str, own_step: str, step: str) -> str:
    """After `margin`, with each `own_step` of its indentation written as `step` if there is one."""
    own = indentation(line)
    return margin + own.replace(own_step, step or own_step) + line[len(own) :]


def _unclear() -> ActionError:
    return ActionError(UNCLEAR, for_user="The edit's indentation is unclear, so nothing was changed.")
