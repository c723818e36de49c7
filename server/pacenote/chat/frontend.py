"""What a chat needs from an editor or a terminal. All text is untrusted unless it is said to be inert."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Protocol

from pacenote.agent.events import Watcher
from pacenote.agent.report import RunReport
from pacenote.chat.conversation import Turn
from pacenote.chat.proposal import Proposal
from pacenote.models.chat_model import Spent

WriteAnswer = Callable[[Callable[[str], None]], Coroutine[Any, Any, Turn]]  # its argument draws the text so far


@dataclass(frozen=True)
class StepResult:
    """What came of a slash command that runs a pipeline step."""

    markdown: str  # inert
    notices: list[str]
    model: str
    spent: Spent
    proposal: Proposal | None


class Frontend(Protocol):
    """Draws a chat and asks the user. What happens next is always for `ChatController` to decide."""

    @property
    def watcher(self) -> Watcher:
        """Draws the agent's events, and asks for its approvals."""

    async def stream(self, generate: WriteAnswer) -> Turn | None:
        """Runs `generate` and draws the answer. Returns None if the user interrupts only this answer."""

    def show_progress(self, text: str) -> None:
        """Says what a pipeline step, such as /review, is doing."""

    def show_step(self, result: StepResult) -> None:
        """Draws what came of that step."""

    async def offer_proposal(self, proposal: Proposal) -> None:
        """The user's choice goes to `proposal.accept` or `reject`, now or later."""

    def offer_brief(self, brief: str) -> None:
        """If the user agrees, the brief as edited goes to `ChatController.start_agent`."""

    def show_report(self, report: RunReport) -> None:
        """May offer the controller's `undo` and `resume`."""

    def withdraw_offer(self) -> None:
        """The chat has moved on, so the last brief or report can no longer be acted on."""
