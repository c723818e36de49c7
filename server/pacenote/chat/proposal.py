"""An edit that the user takes or leaves, whole or hunk by hunk."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal, Self

from pacenote.chat.hunk_place import HunkPlace, PlacedText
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
            hunk.state, hunk.place = "accepted", replace(hunk.place, is_applied=True)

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
        self._known: list[PlacedText] = []  # before and after each accept, which is where an undo or a redo leads

    @classmethod
    def of(cls, selection: Selection, snapshot: SelectionSnapshot, written: list[str]) -> Self:
        rows = snapshot.rows
        changes = text.vetted(snapshot.lines[rows.start : rows.stop], snapshot.selected, written)
        placed = [Change(rows.start + change.top, change.old, change.new) for change in changes]
        return cls(selection, snapshot.lines, placed, snapshot.since)

    @classmethod
    def at(cls, selection: Selection, places: list[HunkPlace]) -> Self:
        """Rebuilds a proposal from where its hunks are now, some of which may be applied."""
        now = PlacedText(list(selection.document().lines), places)
        before = now.toggled([place for place in places if place.is_applied])
        changes = [Change(place.start, place.old, place.new) for place in before.places]
        proposal = cls(selection, before.lines, changes, len(selection.changes))
        proposal._known = [before, now]
        proposal._move_to(places)
        return proposal

    def follow(self) -> bool:
        changes, states = self._selection.changes[self._since :], [hunk.state for hunk in self.hunks]
        self._since += len(changes)
        if changes:
            known = next((each for each in reversed(self._known) if each.lines == self._selection.lines), None)
            self._move_to(known.places if known else [hunk.place.carried(changes) for hunk in self.hunks])
        return states != [hunk.state for hunk in self.hunks]

    def _move_to(self, places: list[HunkPlace]) -> None:
        for hunk, place in zip(self.hunks, places, strict=True):
            if place.is_applied != hunk.place.is_applied:
                hunk.state = "accepted" if place.is_applied else "open"
            hunk.place = place

    async def _apply(self, hunks: list[ProposedHunk]) -> None:
        lines = self._selection.document().lines
        self.follow()
        places = [hunk.place for hunk in hunks if not hunk.place.is_applied]  # a redo may have come first
        for place in places:
            if not place.is_intact(lines):
                raise ActionError(f"Line {place.start + 1} has been edited since, so nothing was applied. Ask again.")
        if places:
            now = PlacedText(list(lines), [hunk.place for hunk in self.hunks])
            self._known += [now, now.toggled(places)]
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
