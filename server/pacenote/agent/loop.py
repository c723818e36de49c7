"""The agent's loop: model, tools, model, until a final answer, a spent budget, or one call failing repeatedly."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from pacenote.agent.events import (
    REFUSED,
    AgentOutcome,
    Answered,
    Calling,
    Changed,
    Decided,
    Observed,
    Ran,
    Record,
)
from pacenote.agent.history import shortened
from pacenote.agent.model_caller import MOST_NESTING, ModelCaller
from pacenote.agent.report import spent_in
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.errors import ActionError, trying_to
from pacenote.models.base import ToolCall
from pacenote.models.chat_model import Spent
from pacenote.workspace.secrets import mask

MOST_FAILURES = 3
LONGEST_TITLE = 120
SUBJECTS = ("path", "command", "url", "query", "pattern", "name", "id")


@dataclass(frozen=True)
class Loop:
    caller: ModelCaller
    tools: dict[str, Tool]
    context: ToolContext
    records: list[Record]  # which `context.record` adds to
    steer: Callable[[str], Awaitable[bool]]  # adds what the user has said meanwhile, if anything
    earlier_usd: float = 0  # that count towards the budget

    async def run(self) -> tuple[AgentOutcome, str]:
        turns, failures, first = 0, Counter[str](), len(self.records)
        while not (reason := self._spent_budget(turns, spent_in(self.records[first:]))):
            if await self.steer(""):
                failures.clear()
            reply, turns = await self.caller.next(self.records), turns + 1
            self.context.record(Answered(reply.text, reply.calls, reply.spent, reply.thoughts))
            if reply.calls:
                if stuck := await self._act(reply.calls, failures):
                    return "stuck", f"The same call failed {MOST_FAILURES} times: {title_of(stuck)}"
            elif reply.truncated:
                return "error", "The model's answer was cut off. Raise chat.max_tokens, or resume the run."
            elif not reply.text.strip():
                return "error", "The model gave an empty answer."
            elif not await self.steer(reply.text):
                return _ending(self.records[first:])
        return "budget", reason

    async def _act(self, calls: Sequence[ToolCall], failures: Counter[str]) -> ToolCall | None:
        """Gives the call that it is stuck on, if any. A refusal ends the batch, whose later calls count on that one."""
        is_refused = False
        for call in calls:
            if is_refused:
                skipped = self.context.templates.render("agent/skipped").strip()
                self.context.record(Observed(call.id, title_of(call), skipped, False, "Skipped, after your refusal."))
                continue
            key, known = json.dumps([call.name, call.arguments], sort_keys=True), len(self.records)
            ok, since = await self._observe(call), self.records[known:]
            if ok and any(isinstance(record, Changed) for record in since):
                failures.clear()  # a test that fails again after a repair is not the same failure
            failures[key] += not ok
            if failures[key] == MOST_FAILURES:
                return call
            is_refused = any(isinstance(record, Decided) and record.decision == "no" for record in since)
        return None

    def _spent_budget(self, turns: int, spent: Spent) -> str:
        limits = self.context.settings.agent
        if turns >= limits.max_turns:
            return f"It has used its {limits.max_turns} turns (agent.max_turns)."
        if spent.tokens >= limits.max_tokens:
            return f"It has used its {limits.max_tokens:,} tokens (agent.max_tokens)."
        if limits.max_usd is not None and self.earlier_usd + (spent.usd or 0) >= limits.max_usd:
            return f"It has used its ${limits.max_usd:g} (agent.max_usd)."
        return ""

    async def _observe(self, call: ToolCall) -> bool:
        self.context.show(Calling(title_of(call)))
        for_user = ""
        try:
            result = await self._use(call)
        except ActionError as error:
            result = ToolResult(str(error), ok=False)
            if error.for_user != str(error):
                for_user = shortened(mask(error.for_user), self.context.room)
        output = shortened(mask(result.output), self.context.room)
        self.context.record(Observed(call.id, title_of(call), output, result.ok, for_user))
        return result.ok

    async def _use(self, call: ToolCall) -> ToolResult:
        if isinstance(call.arguments, str):
            raise ActionError(
                f"The arguments were cut off, are no JSON object, or nest deeper than the limit of {MOST_NESTING}. "
                "Try again, in smaller steps.",
                for_user="The model's call was cut off or malformed.",
            )
        if call.name not in self.tools:
            raise ActionError(
                f"There is no tool {call.name}. There are: {', '.join(self.tools)}.",
                for_user="The model called a tool that does not exist.",
            )
        with trying_to(f"carry out {call.name}"):
            return await self.tools[call.name].use(call.arguments)


def title_of(call: ToolCall) -> str:
    arguments = call.sendable_arguments
    title = " ".join(f"{call.name} {next((arguments[key] for key in SUBJECTS if key in arguments), '')}".split())
    return title if len(title) <= LONGEST_TITLE else title[: LONGEST_TITLE - 1] + "…"


def _ending(records: list[Record]) -> tuple[AgentOutcome, str]:
    """Decides the outcome. A run whose every action was refused is not done, whatever the model says."""
    calls = [call for record in records if isinstance(record, Answered) for call in record.calls]
    results = [record.result for record in records if isinstance(record, Ran)]
    was_refused = any(isinstance(record, Decided) and record.decision in ("no", "nobody") for record in records)
    if results and set(results) == {REFUSED}:
        return "refused", "Every command was refused."
    has_acted = results or any(isinstance(record, Changed) for record in records)
    if was_refused and not has_acted and any(call.name in ("edit_file", "write_file") for call in calls):
        return "refused", "Every edit was refused."
    return "done", ""
