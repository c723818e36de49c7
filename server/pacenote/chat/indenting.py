"""Indents a model's code as the selection is. Models start at the margin or part of the way, and use their own step."""

from itertools import accumulate

from pacenote.context.languages import Language
from pacenote.context.lexer import lines_in_literals, opens_block
from pacenote.errors import ActionError
from pacenote.workspace.document import indentation
from pacenote.workspace.reindenting import filled, indent_step

Indents = dict[int, str]  # by row, for the lines of code


def indented(written: list[str], selected: list[str], document: list[str], language: Language) -> list[str]:
    """Indents `written` like `selected`, which has no blank lines. Strings move only if indented with the code."""
    indents = {row: indentation(written[row]) for row in _rows_of_code(written, selected, language)}
    is_only_respaced = [line.strip() for line in filled(written)] == [line.strip() for line in selected]
    if is_only_respaced and (indents[0] or not indentation(selected[0])):  # then that is the edit
        return written
    if language.kind != "prose":
        indents = _in_the_step_of(_example(selected, document, language), indents, written)
    indents = _placed(indents, written, selected, language)
    return [indents[row] + line.lstrip(" \t") if row in indents else line for row, line in enumerate(written)]


def _rows_of_code(written: list[str], selected: list[str], language: Language) -> list[int]:
    inside, offsets = lines_in_literals("", "\n".join(written), language), accumulate(len(line) + 1 for line in written)
    own = set(selected)
    return [0] + [
        row
        for row, (line, offset) in enumerate(zip(written[1:], offsets, strict=False), 1)
        if line.strip() and not (inside.get(offset) == "string" and (line in own or not indentation(line)))
    ]


def _example(selected: list[str], document: list[str], language: Language) -> list[str]:
    """Lines that show how to indent. A recipe needs its tab even if it is the Makefile's first."""
    if any(map(indentation, selected)):
        return selected
    return ["\trecipe"] if language.name == "make" else filled(document)


def _in_the_step_of(example: list[str], indents: Indents, written: list[str]) -> Indents:
    own, step = indent_step(written[row] for row in indents), indent_step(example)
    has_tabs = any("\t" in indent for indent in indents.values())
    if any(line.startswith("\t") for line in example) and not any(line.startswith("  ") for line in example):
        own = "\t" if has_tabs else "    " if all(len(indent) % 4 < 2 for indent in indents.values()) else "  "
        step = "\t"
    elif has_tabs and not any("\t" in indentation(line) for line in example) and any(map(indentation, example)):
        own, step = "\t", step or "    "
    elif not (own and step) or any(len(indent) % len(own) for indent in indents.values()):
        return indents
    elif _kept({row: indent.replace(own, step) for row, indent in indents.items()}, written, example) < _kept(
        indents, written, example
    ):
        return indents  # a continued line was taken for a step
    return {row: indent.replace(own, step) for row, indent in indents.items()}


def _placed(indents: Indents, written: list[str], selected: list[str], language: Language) -> Indents:
    first = indentation(selected[0])
    margin = min((indentation(selected[row]) for row in _rows_of_code(selected, selected, language)), key=len)
    if indents[0] == first:
        return indents
    own, later = min(indents.values(), key=len), list(indents.values())[1:]
    choices = [{row: margin + indent[len(own) :] for row, indent in indents.items()}]
    if later and not indents[0] and min(map(len, later)) >= len(margin):  # only the first line may have lost its own
        is_opener = opens_block(written[0], language)
        choices[:0] = [indents | {0: first}] * (not is_opener or len(later[0]) > len(first))
    best = max(choices, key=lambda choice: _kept(choice, written, selected))
    if best[0] == first:
        return best
    # The selection starts deeper than it ends. The first line then says where the rest go, if that moves no line.
    if len(first) >= len(indents[0]):
        by_the_first = {row: first[len(indents[0]) :] + indent for row, indent in indents.items()}
        best = max(best, by_the_first, key=lambda choice: _kept(choice, written, selected))
    repeated = {line.strip() for line in selected}
    is_flat = len(set(indents.values())) == 1 and len(indents) > 1
    if not 0 < _kept(best, written, selected) == sum(written[row].strip() in repeated for row in best) or is_flat:
        raise ActionError("Its indentation does not fit the selection. Ask again, or select whole blocks.")
    return best


def _kept(indents: Indents, written: list[str], selected: list[str]) -> int:
    """How many lines are then just as in the selection."""
    own = set(selected)
    return sum(indent + written[row].lstrip(" \t") in own for row, indent in indents.items())
