"""Draws a proposal as one entry a hunk, and one for all of them."""

from collections.abc import Awaitable, Callable
from functools import partial

from pacenote import inert
from pacenote.chat.proposal import FileProposal, Proposal, ProposedHunk
from pacenote.chat.stored import StoredEdit, StoredHunk
from pacenote.lsp.chat.transcript import Action, Transcript, TranscriptEntry

Start = Callable[[str, Callable[[], Awaitable[None]]], None]


class ProposalView:
    def __init__(
        self, transcript: Transcript, proposal: Proposal, start: Start, entries: list[TranscriptEntry]
    ) -> None:
        """`entries` has one for each hunk and then, if there are several, one for all of them."""
        self._transcript = transcript
        self._proposal = proposal
        self._start = start
        self._entries = dict(zip(proposal.hunks, entries, strict=False))
        self._whole = entries[-1]
        before, after = ("\n".join(lines) for lines in (proposal.before, proposal.after))
        self._comparison = {"name": proposal.name, "before": before, "after": after}
        self._drawn: dict[ProposedHunk, str] = {}  # each hunk's state
        self.redraw()

    def follow(self) -> None:
        if self._proposal.follow():
            self.redraw()

    def stored(self) -> StoredEdit:
        self.follow()
        hunks = [StoredHunk(entry.key, hunk.place, hunk.state == "rejected") for hunk, entry in self._entries.items()]
        return StoredEdit(hunks, self._whole.key, self._proposal.name * isinstance(self._proposal, FileProposal))

    def redraw(self) -> None:
        """Draws only the hunks that have changed, since each redraw gives their actions new ids."""
        proposal, count = self._proposal, len(self._proposal.hunks)
        for hunk in [hunk for hunk in proposal.hunks if hunk.state != self._drawn.get(hunk)]:
            self._drawn[hunk] = hunk.state
            place = f"{inert.literal(proposal.name)}, line {hunk.change.top + 1}"
            state = "" if hunk.state == "open" else f": *{hunk.state}*"
            text = f"{place}{state}\n\n{inert.code(proposal.diff_of(hunk), 'diff')}"
            suffix = f" hunk {proposal.hunks.index(hunk) + 1}" * (count > 1)
            actions = self._actions([hunk].copy, "", suffix)
            self._transcript.set(self._entries[hunk], text, *(actions if hunk.state == "open" else ()))
        if self._whole not in self._entries.values():
            accepted = sum(hunk.state == "accepted" for hunk in proposal.hunks)
            text = (
                f"{len(proposal.open)} of {count} hunks are open."
                if proposal.open
                else f"Accepted {accepted} of {count} hunks."
            )
            actions = self._whole.actions or self._actions(lambda: proposal.open, "All", " all")
            self._transcript.set(self._whole, text, *(actions if proposal.open else ()))
        self._whole.comparison = self._comparison if proposal.open else None

    def _actions(self, hunks: Callable[[], list[ProposedHunk]], scope: str, suffix: str) -> list[Action]:
        def accept(_: str) -> None:
            self._start("Applying", partial(self._accept, hunks()))

        def reject(_: str) -> None:
            self._proposal.reject(hunks())
            self.redraw()

        return [
            Action(f"accept{scope}", f"Accept{suffix}", accept),
            Action(f"reject{scope}", f"Reject{suffix}", reject),
        ]

    async def _accept(self, hunks: list[ProposedHunk]) -> None:
        await self._proposal.accept(hunks)
        self.redraw()
