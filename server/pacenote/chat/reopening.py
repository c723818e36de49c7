"""Finds a stored chat's lines, and those of its last edit, in the file as it is now."""

from dataclasses import dataclass, replace

from pacenote.chat.proposal import EditProposal, FileProposal, Proposal
from pacenote.chat.selection import Buffer, Selection
from pacenote.chat.stored import StoredEdit, StoredHunk, StoredSelection, checksums
from pacenote.errors import ActionError
from pacenote.workspace.changes import Change
from pacenote.workspace.files import Files


@dataclass(frozen=True)
class FoundAgain:
    selection: Selection
    has_changed: bool  # within the selection
    proposal: Proposal | None
    hunks: list[StoredHunk]  # those that are in the proposal


def find_again(stored: StoredSelection, buffer: Buffer, files: Files) -> FoundAgain:
    """Raises ActionError if the file cannot be read."""
    lines = buffer.document().lines
    then, now = stored.checksums.split(), checksums(lines)
    changes, rows = Change(0, then, now).parts(), range(stored.start, stored.stop)
    for change in changes:
        rows = change.carry(rows)
    rows = range(min(rows.start, len(lines) - 1), min(rows.stop, len(lines)))
    selection = Selection(buffer, rows, stored.name)
    has_changed = then[stored.start : stored.stop] != now[rows.start : rows.stop]
    if stored.edit is None:
        return FoundAgain(selection, has_changed, None, [])
    if stored.edit.new_file:
        return FoundAgain(selection, has_changed, *_new_file(stored.edit, files))
    moved = [replace(hunk, place=hunk.place.carried(changes)) for hunk in stored.edit.hunks]
    hunks = [hunk for hunk in moved if hunk.place.is_intact(lines)]
    proposal = EditProposal.at(selection, [hunk.place for hunk in hunks])
    proposal.reject([own for own, hunk in zip(proposal.hunks, hunks, strict=True) if hunk.is_rejected])
    return FoundAgain(selection, has_changed, proposal if hunks else None, hunks)


def _new_file(edit: StoredEdit, files: Files) -> tuple[Proposal | None, list[StoredHunk]]:
    hunks = [hunk for hunk in edit.hunks[:1] if not (hunk.is_rejected or hunk.place.is_applied)]
    try:
        return FileProposal(files, edit.new_file, hunks[0].place.new) if hunks else None, hunks
    except ActionError:  # it exists by now, or is excluded
        return None, []
