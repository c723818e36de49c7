"""Looks down from the cursor, and then from the top, for a place where a repeated change applies."""

from collections.abc import Sequence
from itertools import chain, islice

from pacenote.completion.next_edit.edit import Edit, applied
from pacenote.completion.next_edit.examples import Example, Rewrite, WholeLines
from pacenote.completion.next_edit.lines_rule import LinesRule
from pacenote.completion.next_edit.rewrite_rule import RewriteRule
from pacenote.completion.site import Site
from pacenote.context.languages import Language
from pacenote.context.outline import top_level_row
from pacenote.workspace.document import Point

REACH = 5000  # rows each way
LONGEST_LINE = 600
PARSED_ROWS = 150
MOST_TRIED = 12


def search(repeats: Sequence[Sequence[Example]], lines: list[str], cursor: Point, language: Language) -> list[Edit]:
    """The edits for one place, or none. A place where they would add a syntax error is passed over."""
    rules = [_rule(examples, language) for examples in repeats]
    rows = chain(range(cursor.row, min(cursor.row + REACH, len(lines))), range(max(cursor.row - REACH, 0), cursor.row))
    places = (
        edits
        for row in rows
        if len(lines[row]) <= LONGEST_LINE
        for edits in sorted(found for rule in rules for found in rule.edits_at(lines, row))
    )
    return next((edits for edits in islice(places, MOST_TRIED) if _is_harmless(edits, lines, language)), [])


def _rule(examples: Sequence[Example], language: Language) -> RewriteRule | LinesRule:
    if rewrites := [each for each in examples if isinstance(each, Rewrite)]:
        return RewriteRule(rewrites, language)
    return LinesRule([each for each in examples if isinstance(each, WholeLines)])


def _is_harmless(edits: list[Edit], lines: list[str], language: Language) -> bool:
    row = edits[0].start.row
    top = min(top_level_row(lines, row - PARSED_ROWS), row)
    near = [line[:LONGEST_LINE] for line in lines[top : row + PARSED_ROWS]]
    site = Site("", "", language, "")
    return site.misfit(applied(edits, near, top)) <= site.misfit("\n".join(near))
