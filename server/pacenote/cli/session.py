"""A session with the agent in a terminal: takes each line, and carries it out as a turn that can be stopped."""

import asyncio
from itertools import islice
from typing import Any

from pacenote import inert
from pacenote.agent.events import Prompted
from pacenote.agent.report import RunReport
from pacenote.agent.trajectory import Trajectory
from pacenote.chat.agent_commands import AgentCommands
from pacenote.cli.context import CommandContext
from pacenote.cli.output import tell
from pacenote.cli.prompt import PromptTerminal
from pacenote.cli.terminal import draw
from pacenote.config.projects import project_here
from pacenote.errors import PacenoteError

RECALLED_RUNS = 20
LEAVING = ("/exit", "/quit")
GREETING = "Give a task. @ names a file, /help lists the commands, Ctrl+C stops a turn, and Ctrl+D leaves."


async def converse(trajectory: Trajectory, flags: dict[str, Any], task: str, *, plans: bool) -> int:
    """Starts with `task`, if there is one."""

    def show_report(report: RunReport) -> None:
        draw("\n\n".join(filter(None, [inert.markdown(report.summary), report.in_brief()])))

    terminal = PromptTerminal(await asyncio.to_thread(_earlier_messages))
    async with CommandContext(project_here(), flags, terminal) as context:
        trajectory.require_root(context.files.root, "Resume")
        session = context.agent(trajectory, show_report)
        session.by_message, session.plans = True, plans
        commands = AgentCommands(session, terminal.choose)
        terminal.write(f"Going on with: {trajectory.task.splitlines()[0]}" if trajectory.task else GREETING, "dim")
        async with terminal.opened(context.files, lambda: "plan> " if session.plans else "> "):
            text = task.strip() or await terminal.next_message()
            while text and text.lower() not in LEAVING:
                await terminal.take_turn(_answer(commands, text, terminal))
                text = await terminal.next_message()
    if trajectory.task:
        tell(f"`pacenote agent --resume {trajectory.started.run} -i` goes on from here.")
    return 0


async def _answer(commands: AgentCommands, text: str, terminal: PromptTerminal) -> None:
    try:
        if markdown := await commands.answer(text):
            draw(markdown)
    except PacenoteError as error:
        terminal.write(error.for_user, "red")


def _earlier_messages() -> list[str]:
    """Oldest first. They come from the runs, so that there is no second store of what the user has typed."""
    runs = [each for each in islice(Trajectory.all_in(project_here()), RECALLED_RUNS) if isinstance(each, Trajectory)]
    return [each.text for run in reversed(runs) for each in run.records if isinstance(each, Prompted) and each.text]
