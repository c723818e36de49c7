"""An edit that the user takes or leaves, whole or hunk by hunk."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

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
    state: Literal["open", "accepted", "rejected"] = "open"


class Proposal(ABC):
    def __init__(self, name: str, before: list[str], changes: list[Change]) -> None:
        self.name = name
        self.before = before
        self.hunks = list(map(ProposedHunk, changes))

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
        await self._apply([hunk.change for hunk in hunks])
        for hunk in hunks:
            hunk.state = "accepted"

    def reject(self, hunks: list[ProposedHunk]) -> None:
        for hunk in hunks:
            hunk.state = "rejected"

    @abstractmethod
    async def _apply(self, changes: list[Change]) -> None: ...


class EditProposal(Proposal):
    def __init__(self, selection: Selection, snapshot: SelectionSnapshot, written: list[str]) -> None:
        rows = snapshot.rows
        changes = text.vetted(snapshot.lines[rows.start : rows.stop], snapshot.selected, written)
        placed = [Change(rows.start + change.top, change.old, change.new) for change in changes]
        super().__init__(selection.name, snapshot.lines, placed)
        self._selection = selection
        self._since = snapshot.since

    async def _apply(self, changes: list[Change]) -> None:
        lines = self._selection.document().lines
        await self._selection.apply([self._rebased(change, lines) for change in changes])

    def _rebased(self, change: Change, lines: list[str]) -> Change:
        """Moves a change to where its lines now are, if they are unedited. An insertion follows its neighbours."""
        held = change.rows or range(max(change.top - 1, 0), min(change.top + 1, len(self.before)))
        now = self._selection.carried(held, self._since)
        if lines[now.start : now.stop] != self.before[held.start : held.stop]:
            raise ActionError(f"Line {now.start + 1} has been edited since, so nothing was applied. Ask again.")
        return Change(now.start + change.top - held.start, change.old, change.new)


class FileProposal(Proposal):
    def __init__(self, files: Files, name: str, written: list[str]) -> None:
        self._files = files
        self._path = files.resolve(name, writing=True)
        if os.path.lexists(self._path):
            raise ActionError(f"{name} exists already. /agent can add to it.")
        super().__init__(files.name_of(self._path), [""], text.vetted([], [], written))

    async def _apply(self, changes: list[Change]) -> None:
        await self._files.write(self._path, None, Stored(text.applied(b"", changes, self.name)))
