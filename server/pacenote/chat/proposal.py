"""An edit that the user takes or leaves, whole or hunk by hunk."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, Self

from pacenote.chat.hunk_place import HunkPlace
from pacenote.chat.selection import Selection
from pacenote.chat.surroundings import SelectionSnapshot
from pacenote.errors import ActionError
from pacenote.workspace import text
from pacenote.workspace.changes import Change
from pacenote.workspace.disk import Stored
from pacenote.workspace.files import Files

CONTEXT_ROWS = 2


@dataclass(eq=False)
class ProposedHunk:
    change: Change
    place: HunkPlace  # where it is by now
    state: Literal["open", "accepted", "rejected"] = "open"


class Proposal(ABC):
    def __init__(self, name: str, before: list[str], changes: list[Change]) -> None:
        self.name = name
        self.before = before
        self.hunks = [ProposedHunk(change, HunkPlace.of(change, before)) for change in changes]

    @property
    def open(self) -> list[ProposedHunk]:
        return [hunk for hunk in self.hunks if hunk.state == "open"]

    @property
    def after(self) -> list[str]:
        lines = list(self.before)
        for hunk in reversed(self.hunks):
            lines[hunk.change.top : hunk.change.rows.stop] = hunk.change.new
        return lines

    def diff(self) -> str:
        return text.diff_of_lines(self.before, self.after, (f"a/{self.name}", f"b/{self.name}"))

    def diff_of(self, hunk: ProposedHunk) -> str:
        change, others = hunk.change, [other.change.rows for other in self.hunks if other is not hunk]
        top = max([change.top - CONTEXT_ROWS, 0, *(rows.stop for rows in others if rows.start < change.top)])
        stop = min([change.rows.stop + CONTEXT_ROWS, *(rows.start for rows in others if rows.start > change.top)])
        signed = (
            (" ", self.before[top : change.top]),
            ("-", change.old),
            ("+", change.new),
            (" ", self.before[change.rows.stop : stop]),
        )
        return "\n".join(sign + line for sign, lines in signed for line in lines).removesuffix("\n ")

    async def accept(self, hunks: list[ProposedHunk]) -> None:
        """Applies the hunks: all of them, or none if that fails."""
        await self._apply(hunks)
        for hunk in hunks:
            hunk.state, hunk.place.is_applied = "accepted", True

    def reject(self, hunks: list[ProposedHunk]) -> None:
        for hunk in hunks:
            hunk.state = "rejected"

    @abstractmethod
    def follow(self) -> bool:
        """Catches up with the user's edits. Returns whether they have undone or redone a hunk."""

    @abstractmethod
    async def _apply(self, hunks: list[ProposedHunk]) -> None: ...


class EditProposal(Proposal):
    def __init__(self, selection: Selection, before: list[str], changes: list[Change], since: int) -> None:
        super().__init__(selection.name, before, changes)
        self._selection = selection
        self._since = since  # how many of the selection's changes the hunks have followed

    @classmethod
    def of(cls, selection: Selection, snapshot: SelectionSnapshot, written: list[str]) -> Self:
        rows = snapshot.rows
        changes = text.vetted(snapshot.lines[rows.start : rows.stop], snapshot.selected, written)
        placed = [Change(rows.start + change.top, change.old, change.new) for change in changes]
        return cls(selection, snapshot.lines, placed, snapshot.since)

    @classmethod
    def at(cls, selection: Selection, places: list[HunkPlace]) -> Self:
        """Rebuilds a proposal from where its hunks are now, some of which may be applied."""
        before, changes, shift = list(selection.document().lines), [], 0
        for place in places:
            changes.append(Change(place.start + shift, place.old, place.new))
            before[place.start + shift : place.stop + shift] = place.old
            shift += len(place.old) - len(place.text)
        proposal = cls(selection, before, changes, len(selection.changes))
        proposal.hunks = [
            ProposedHunk(change, place, "accepted" if place.is_applied else "open")
            for change, place in zip(changes, places, strict=True)
        ]
        return proposal

    def follow(self) -> bool:
        changes, states = self._selection.changes[self._since :], [hunk.state for hunk in self.hunks]
        self._since += len(changes)
        for hunk in self.hunks if changes else ():
            hunk.place.follow(changes, self._selection.lines)
            if hunk.state != "rejected":
                hunk.state = "accepted" if hunk.place.is_applied else "open"
        return states != [hunk.state for hunk in self.hunks]

    async def _apply(self, hunks: list[ProposedHunk]) -> None:
        lines = self._selection.document().lines
        self.follow()
        places = [hunk.place for hunk in hunks if not hunk.place.is_applied]  # the user may have typed one out
        for place in places:
            if not place.is_intact(lines):
                raise ActionError(f"Line {place.start + 1} has been edited since, so nothing was applied. Ask again.")
        if places:
            await self._selection.apply([Change(place.start, place.old, place.new) for place in places])
            self.follow()


class FileProposal(Proposal):
    def __init__(self, files: Files, name: str, written: list[str]) -> None:
        self._files = files
        self._path = files.resolve(name, writing=True)
        if os.path.lexists(self._path):
            raise ActionError(f"{name} exists already. /agent can add to it.")
        super().__init__(files.name_of(self._path), [""], text.vetted([], [], written))

    def follow(self) -> bool:
        return False  # no editor's undo takes a new file away

    async def _apply(self, hunks: list[ProposedHunk]) -> None:
        changes = [hunk.change for hunk in hunks]
        await self._files.write(self._path, None, Stored(text.applied(b"", changes, self.name)))
