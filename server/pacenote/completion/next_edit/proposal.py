"""One place that a rule would change, with its reason and its chance of being right."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pacenote.completion.next_edit.edit import Edit, change_of
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.history import Spot
from pacenote.workspace.changes import Change

RuleName = Literal["rename", "parameter", "repeat", "import", "model"]


@dataclass(frozen=True, eq=False)
class Proposal:
    file: File
    edits: list[Edit]  # in order, and apart
    rule: RuleName
    reason: str
    chance: float
    key: object  # shared by all the places of one change
    origin: int | None = None  # the number of the burst that led to it
    is_harmful: Callable[[], bool] = lambda: False  # its rule's own checks, which are too slow to run on every place

    @cached_property
    def change(self) -> Change:
        return change_of(self.edits, self.file.lines)

    @property
    def place(self) -> Spot:
        """It stays the same when lines above it come or go."""
        return self.file.key, self.key, "\n".join(self.file.lines[max(self.row - 2, 0) : self.row + 3])

    @property
    def row(self) -> int:
        return self.edits[0].start.row


def quoted(text: str, longest: int = 40) -> str:
    text = " ".join(text.split())
    return f"`{text if len(text) <= longest else text[: longest - 1] + '…'}`"
