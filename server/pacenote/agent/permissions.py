"""Decides what may happen without asking. Anything else needs the user's approval, and is refused without one."""

from collections.abc import Awaitable, Callable

from pacenote.agent.events import Decided, Decision, Question, Record
from pacenote.config.arguments import plain_arguments
from pacenote.config.schema import AgentSettings
from pacenote.errors import ActionError

EDITS, SANDBOXED = "all edits", "all sandboxed commands"


class UnapprovedError(ActionError):
    pass


def host_grant(host: str) -> str:
    return f"all of {host}"


class Permissions:
    def __init__(
        self,
        settings: AgentSettings,
        ask: Callable[[Question], Awaitable[Decision]],
        record: Callable[[Record], None],
        approved: set[str],
    ) -> None:
        """`approved` has what the user has allowed for the run, and is added to."""
        self._approved = approved
        self._ask = ask
        self._record = record
        self._prefixes = list(map(plain_arguments, settings.allow_commands))
        self._granted = set(map(host_grant, settings.allow_hosts))
        self._granted |= {EDITS} if settings.allow_edits else set()
        self._granted |= {SANDBOXED} if settings.allow_sandboxed else set()

    def lists(self, command: str) -> bool:
        arguments = plain_arguments(command)
        return any(arguments[: len(prefix)] == prefix for prefix in self._prefixes)

    async def require(self, question: Question) -> None:
        if question.always in self._granted | self._approved:
            return
        decision = await self._ask(question)
        self._record(Decided(question.text, decision))
        if decision == "nobody":
            raise UnapprovedError(
                f"Refused, as there is nobody to approve it: {question.text} Do without, or say so.",
                for_user="Refused, as there is nobody to approve it.",
            )
        if decision == "no":
            raise UnapprovedError(
                f"The user refused: {question.text} Do not try it in another way, unless they say so.",
                for_user="You refused it.",
            )
        if decision == "always" and question.always:
            self._approved.add(question.always)
