"""Looks down from the cursor, and then from the top, for a place where a repeated change applies."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.next_edit.blocks import LONGEST_LINE, Blocks
from pacenote.completion.next_edit.edit import Edit, applied
from pacenote.completion.next_edit.examples import Rewrite, WholeLines
from pacenote.completion.next_edit.history import Repeat
from pacenote.completion.next_edit.lines_rule import LinesRule
from pacenote.completion.next_edit.rewrite_rule import RewriteRule
from pacenote.context.languages import Language
from pacenote.context.outline import top_level_row
from pacenote.workspace.document import Point

REACH = 5000  # rows each way
PARSED_ROWS = 150
MOST_CHECKED, MOST_PARSED = 100, 12  # places


def search(repeats: Sequence[Repeat], lines: list[str], cursor: Point, language: Language) -> list[Edit]:
    """The edits for one place, or none. A place where they would add a duplicate or a syntax error is passed over."""
    reach = range(max(cursor.row - REACH, 0), min(cursor.row + REACH, len(lines)))
    blocks = Blocks(lines, reach, language)
    rules = [(_rule(repeat, blocks), _rows_for(repeat, blocks)) for repeat in repeats]
    places = (
        place
        for row in chain(range(cursor.row, reach.stop), range(reach.start, cursor.row))
        if len(lines[row]) <= LONGEST_LINE
        for place in sorted(
            ((edits, rule) for rule, rows in rules if row in rows for edits in rule.edits_at(lines, row)),
            key=lambda place: place[0],
        )
    )
    fresh = (edits for edits, rule in islice(places, MOST_CHECKED) if not rule.makes_a_duplicate(edits))
    return next((edits for edits in islice(fresh, MOST_PARSED) if _still_parses(edits, lines, language)), [])


def _rule(repeat: Repeat, blocks: Blocks) -> RewriteRule | LinesRule:
    if rewrites := [each for each in repeat.examples if isinstance(each, Rewrite)]:
        return RewriteRule(rewrites, repeat.rows, blocks)
    return LinesRule([each for each in repeat.examples if isinstance(each, WholeLines)], blocks)


def _rows_for(repeat: Repeat, blocks: Blocks) -> set[int]:
    """Changes are what sets a pasted copy and its original apart, so they must not spread from one to the other."""
    rows = set(blocks.rows)
    changed = {("".join(each.line) if isinstance(each, Rewrite) else each.above).strip() for each in repeat.examples}
    pasted = {row for paste in repeat.pastes for row in paste if row in rows}
    inside = repeat.rows & pasted
    # A paste that starts as the next line does is seen one row late.
    is_in_copy = inside and all(row in pasted or row + 1 in pasted for row in repeat.rows)
    other_side = rows - pasted if is_in_copy else set() if inside else pasted
    is_a_copy = any(blocks.lines[row].strip() in changed - {""} for row in other_side)
    return rows - other_side if is_a_copy else rows


def _still_parses(edits: list[Edit], lines: list[str], language: Language) -> bool:
    row = edits[0].start.row
    top = min(top_level_row(lines, row - PARSED_ROWS), row)
    near = [line[:LONGEST_LINE] for line in lines[top : row + PARSED_ROWS]]
    context = FilterContext("", "", replace(language, bare_text=False), "")  # with no cursor, every bracket must count
    return context.errors(applied(edits, near, top)) <= context.errors("\n".join(near))
