"""The next edit that is on offer, and what the user does with it: takes it, dismisses it or passes it by."""

from dataclasses import dataclass

from pacenote.completion.next_edit.history import EditHistory, key_of
from pacenote.completion.next_edit.proposal import Proposal
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import NextEditRow
from pacenote.workspace.document import Document


@dataclass
class Offer:
    proposal: Proposal
    revision: int  # of the history
    burst: int  # the number of the latest one
    row: NextEditRow | None  # None if usage figures are off
    is_taken: bool = False
    is_passed_by: bool = False


class Offers:
    def __init__(self, history: EditHistory, recorder: Recorder) -> None:
        self.latest: Offer | None = None
        self._history = history
        self._recorder = recorder
        self._taken: tuple[Proposal, int] | None = None  # with the history's revision then

    @property
    def standing(self) -> Proposal | None:
        """The one on offer, if nothing has been edited since."""
        offer = self.latest
        return offer.proposal if offer and offer.revision == self._history.revision and not offer.is_taken else None

    def offer(self, proposal: Proposal, milliseconds: float, *, counted: bool) -> None:
        """One that changes as the user types on, or that is offered again, counts once."""
        last, burst = self.latest, self._history.latest
        row = NextEditRow(proposal.rule, proposal.file.language.name, round(milliseconds)) if counted else None
        if last and last.row and row and last.row.outcome == "ignored":
            is_the_same = (last.proposal.key, last.proposal.change.old) == (proposal.key, proposal.change.old)
            row = last.row if last.burst == burst or is_the_same else row
            row.rule = proposal.rule
        self.latest = Offer(proposal, self._history.revision, burst, row)
        self._note()

    def moved_on(self) -> None:
        """Call it before each search. Edits elsewhere since the last offer speak against that."""
        offer = self.latest
        if offer and not (offer.is_taken or offer.is_passed_by) and offer.burst != self._history.latest:
            offer.is_passed_by = True
            self._history.pass_by(offer.proposal.place)

    def changed(self, document: Document) -> None:
        """Clients do not say that they have applied one, so that is read from the text."""
        offer = self.latest
        if offer is None or offer.is_taken or offer.proposal.file.key != key_of(document):
            return
        change, before = offer.proposal.change, offer.proposal.file.lines
        rows = range(change.top, change.top + len(change.new))
        if len(document.lines) == len(before) + change.added_rows and document.lines[rows.start : rows.stop + 1] == [
            *change.new,
            *before[change.rows.stop : change.rows.stop + 1],
        ]:
            offer.is_taken, self._taken = True, (offer.proposal, self._history.revision)
            self._history.took(offer.proposal.origin, rows, offer.proposal.file.key)
            if offer.row:
                offer.row.outcome = "accepted"
            self._note()

    def dismiss(self) -> None:
        offer = self.latest
        self._history.dismiss(offer.proposal.key if offer and not offer.is_taken else None)
        if offer and offer.row and not offer.is_taken:
            offer.row.outcome = "dismissed"
            self._note()
        self.latest = None

    def holds_tab(self, document: Document, row: int) -> bool:
        """Whether Tab has just brought the cursor to that row. Ghost text there would take the next press."""
        key, standing = key_of(document), self.standing
        has_gone_there = (
            standing and (standing.file.key, standing.row) == (key, row) and not self._history.ends_at(key, row)
        )
        taken, revision = self._taken or (None, 0)
        has_applied = taken and revision == self._history.revision and taken.file.key == key and taken.rule != "import"
        return bool(has_gone_there or (has_applied and taken and 0 <= row - taken.row <= len(taken.change.new)))

    def _note(self) -> None:
        if self.latest and self.latest.row:
            self._recorder.note(self.latest.row)
