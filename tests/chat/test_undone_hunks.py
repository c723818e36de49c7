"""Hunks follow the editor's undo and redo."""

import random

import pytest

from pacenote.chat.proposal import EditProposal
from pacenote.chat.selection import Selection
from pacenote.workspace.changes import changes_between
from pacenote.workspace.document import Dialect, Document


class Buffer:
    """An editor that reports an edit hunk by hunk, or as one change of the whole text."""

    def __init__(self, lines, is_whole):
        self.text, self.is_whole = Document("a", None, "\n".join(lines), "", Dialect()), is_whole

    def document(self):
        return self.text

    async def apply(self, document, changes):
        self.change([(change.top, len(change.old), change.new) for change in changes])

    def change(self, edits):
        lines = list(self.text.lines)
        for top, count, new in sorted(edits, reverse=True):
            lines[top : top + count] = new
            if not self.is_whole:
                self.text.replace((top, 0), (top + count, 0), "".join(f"{line}\n" for line in new))
        self.text.set_text("\n".join(lines))

    def become(self, lines):
        self.change([(each.top, len(each.old), each.new) for each in changes_between(self.text.lines, lines)])


@pytest.mark.parametrize("is_whole", [False, True])
async def test_an_undone_hunk_is_open_and_can_be_taken_again_and_a_redone_one_is_accepted(is_whole):
    for seed in range(300):
        rng = random.Random(seed)
        old = [line for row in range(6) for line in (f"line {row}", *[""] * rng.randrange(2))]
        new = [each for line in old for each in rng.choice([[line], [line], [], [f"{line}!"], [line, f"new {seed}"]])]
        old, new = (["head", "top", *lines, "end", ""] for lines in (old, new))
        buffer = Buffer(old, is_whole)
        selection = Selection(buffer, range(2, len(old) - 2), "a.txt")
        proposal = EditProposal(selection, old, changes_between(old, new), 0)
        buffer.text.on_change = lambda *change: (selection.note(*change), proposal.follow())  # noqa: B023
        taken = proposal.open if rng.randrange(2) else proposal.open[-1:]
        await proposal.accept(taken)
        accepted = list(buffer.text.lines)
        buffer.become(["typed", *accepted])
        buffer.become(accepted)
        buffer.become(old)
        assert proposal.open == proposal.hunks, seed
        buffer.become(accepted)
        assert [hunk for hunk in proposal.hunks if hunk.state == "accepted"] == taken, seed
        buffer.become(old)
        buffer.become(["typed", "more", *old])
        await proposal.accept(proposal.open)
        assert buffer.text.lines == ["typed", "more", *new], seed
