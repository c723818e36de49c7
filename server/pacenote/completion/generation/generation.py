"""One call to the model, which later requests can share while the user types along its answer."""

import asyncio
from dataclasses import dataclass, field, replace

from pacenote.completion.candidate import Candidate
from pacenote.completion.cursor import Cursor
from pacenote.completion.suggestion import Suggestion


@dataclass(eq=False)
class Generation:
    cursor: Cursor
    candidate: Candidate = field(default_factory=Candidate.pending)  # the answer so far
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None
    is_closing: bool = False  # the answer is whole, and only the connection is left to close
    is_preempted: bool = False

    def publish(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.changed.set()

    def cancel(self) -> None:
        if self.task and not self.is_closing:
            self.task.cancel()

    def at(self, cursor: Cursor) -> Candidate | None:
        """What it offers at `cursor`. None if the user has typed something else, or has typed all of it."""
        if self.is_preempted:
            return None
        candidate = self.candidate
        if cursor == self.cursor or candidate.error:
            return candidate
        rest = candidate.followed(self.cursor, cursor)
        if candidate.suggestion.final:
            return rest if rest and (rest.suggestion.text.strip() or cursor.is_at(self.cursor)) else None
        unfiltered = Suggestion(candidate.output.text if candidate.output else "")
        if rest is None and unfiltered.followed(self.cursor, cursor):  # along words that are not shown yet
            return replace(candidate, suggestion=Suggestion(final=False), rated=None)
        return rest
