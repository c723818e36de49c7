"""The slash commands of a session with the agent, in the terminal and over ACP."""

import asyncio
import re
from dataclasses import dataclass
from difflib import get_close_matches

from pacenote import inert
from pacenote.agent.events import Prompted
from pacenote.agent.report import report, spent_in
from pacenote.agent.steps import SUMMARISED
from pacenote.agent.tally import tally
from pacenote.agent.undo import Choose, redo, undo
from pacenote.chat.agent_session import AgentSession
from pacenote.chat.slash import SLASHED
from pacenote.errors import ActionError

# Each with what may follow it, and what it does.
COMMANDS = {
    "undo": ("N or all", "Take back what the last message changed, or message N, or all"),
    "redo": ("", "Take back the last undo"),
    "diff": ("", "Show all that has changed"),
    "cost": ("", "Show the tokens and dollars so far"),
    "model": ("NAME", "Show the model, or change it"),
    "compact": ("", "Summarise the conversation, to make room"),
    "plan": ("TASK", "Only read, until you approve a plan. With no task, turn that on or off"),
    "resume": ("", "Go on with a turn that was stopped"),
    "help": ("", "List these commands"),
}
LONGEST_QUOTE = 60


def is_command(text: str) -> bool:
    return bool(SLASHED.fullmatch(text.strip()))


@dataclass(frozen=True)
class AgentCommands:
    """Each command gives inert Markdown, or raises ActionError."""

    session: AgentSession
    choose: Choose

    async def answer(self, text: str) -> str:
        """Carries out a command, or gives any other message to the agent."""
        if not (slashed := SLASHED.fullmatch(text.strip())):
            await self.session.work(text)
            return ""
        name, words = slashed[1].lower(), slashed[2] or ""
        if name not in COMMANDS:
            nearest = get_close_matches(name, COMMANDS, n=1, cutoff=0)[0]
            raise ActionError(f"There is no /{name}; did you mean /{nearest}? /help lists the commands.")
        if words and not COMMANDS[name][0]:
            raise ActionError(f"/{name} takes nothing after it.")
        return str(await getattr(self, f"_{name}")(*[words] * bool(COMMANDS[name][0])))

    async def _undo(self, words: str) -> str:
        trajectory = self.session.trajectory
        said = [record.text for record in trajectory.records if isinstance(record, Prompted) and record.text]
        is_numbered, latest = re.fullmatch(r"[1-9]\d{0,5}", words), tally(trajectory.records).last_message
        if words.lower() not in ("", "all") and not (is_numbered and int(words) <= len(said)):
            listed = " ".join(f"{number}: {_quoted(text)}." for number, text in enumerate(said, 1))
            raise ActionError(f"Give the number of a message, or all. {listed}".strip())
        if not (said and (latest or words)):
            return "There is nothing to undo."
        message = int(words) if is_numbered else 0 if words else latest
        undone = await undo(trajectory, self.session.files, self.choose, message)
        return inert.code(f"Message {message}: {_quoted(said[message - 1])}\n" * bool(message) + str(undone))

    async def _redo(self) -> str:
        trajectory = self.session.trajectory
        if not trajectory.task:
            return "There is nothing to redo."
        return inert.code(str(await redo(trajectory, self.session.files)))

    async def _diff(self) -> str:
        return (await asyncio.to_thread(report, self.session.trajectory)).diffs() or "Nothing has changed."

    async def _cost(self) -> str:
        return f"So far: {spent_in(self.session.trajectory.records)}."

    async def _model(self, name: str) -> str:
        session, before = self.session, self.session.model_name
        if name and session.settings().model_named(name) is None:
            raise ActionError(f"There is no model {name}. `pacenote models list` shows those that there are.")
        session.model_name = name or before
        try:
            model = await session.ready_model()
        except BaseException:
            session.model_name = before
            raise
        return f"The model is {inert.literal(model.name)}, with a window of {model.window:,} tokens."

    async def _compact(self) -> str:
        return SUMMARISED if await self.session.compact() else "There is nothing to summarise."

    async def _plan(self, task: str) -> str:
        self.session.plans = bool(task) or not self.session.plans
        if task:
            await self.session.work(task)
            return ""
        return "It will only read, until you approve a plan." if self.session.plans else "It may act again."

    async def _resume(self) -> str:
        await self.session.work("")
        return ""

    async def _help(self) -> str:
        return "\n".join(f"- `{f'/{name} {words}'.strip()}`: {does}" for name, (words, does) in COMMANDS.items())


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_QUOTE else line[: LONGEST_QUOTE - 1] + "…"
