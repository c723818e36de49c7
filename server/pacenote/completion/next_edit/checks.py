"""What every proposal must pass, whether a rule or a model made it."""

from dataclasses import replace

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.next_edit.blocks import LONGEST_LINE
from pacenote.completion.next_edit.edit import applied
from pacenote.completion.next_edit.proposal import Proposal
from pacenote.context.outline import top_level_row
from pacenote.context.syntax import is_python
from pacenote.context.validity import breaks_syntax
from pacenote.workspace.changes import Change

PARSED_ROWS = 60  # each way


def is_safe(proposal: Proposal) -> bool:
    """It changes something, and adds no duplicate, no clash of names and no syntax error."""
    change = proposal.change
    if change.old == change.new or any(len(line) > LONGEST_LINE for line in change.old) or proposal.is_harmful():
        return False
    return proposal.rule == "rename" or _still_parses(proposal)  # it was found in the tree, and swaps one name


def _still_parses(proposal: Proposal) -> bool:
    lines, language, row = proposal.file.lines, proposal.file.language, proposal.row
    top = min(top_level_row(lines, row - PARSED_ROWS), row)
    near = [line[:LONGEST_LINE] for line in lines[top : proposal.edits[-1].end.row + PARSED_ROWS]]
    before, after = "\n".join(near), applied(proposal.edits, near, top)
    context = FilterContext("", "", replace(language, bare_text=False), "")  # with no cursor, every bracket must count
    if context.errors(after) > context.errors(before):
        return False
    if language.name == "python" and _spoils_a_call(proposal.change):
        return False
    # Python's grammar lets a block pass that has lost its only line.
    return not (language.name == "python" and proposal.change.added_rows and breaks_syntax(before, after, language))


def _spoils_a_call(change: Change) -> bool:
    """The grammar takes arguments that Python refuses, such as one after a bare generator."""
    old, new = ("\n".join(side).strip() for side in (change.old, change.new))
    is_one_call = len(change.old) == len(change.new) == 1 and old.endswith(")") and new.endswith(")")
    return is_one_call and is_python(old) and not is_python(new)
