"""Runs another vendor's headless agent. That needs to reach its own model, so it runs outside the sandbox."""

import os
import re
import secrets

from pacenote.agent.command_runner import CommandRunner, Output
from pacenote.agent.events import Answered, Ended, Observed, Prompted, Ran
from pacenote.agent.history import shortened
from pacenote.agent.loop import title_of
from pacenote.agent.sandbox.environment import UNATTENDED
from pacenote.agent.trajectory import Trajectory, recording
from pacenote.models.base import ToolCall
from pacenote.models.chat_model import Spent
from pacenote.workspace.secrets import mask

NAME = "an external agent"
# A workflow's tokens, and the files through which one step can steer the next.
WORKFLOW_VARIABLE = re.compile(r"(?:GITHUB|GH|ACTIONS|RUNNER|GIT)_")
LONGEST_OUTPUT = 40_000
PRELUDE = 'exec < "$PACENOTE_TASK_FILE"'


async def work(runner: CommandRunner, trajectory: Trajectory, command: str, task: str, seconds: float) -> Output:
    """Runs the agent and records the result. It gets the task on standard input, and also in a file."""
    call = ToolCall(secrets.token_hex(4), "run", {"command": mask(command)})
    with trajectory.held():
        file = trajectory.folder / "task.txt"
        with recording(file):
            file.write_text(task, "utf-8", "replace")
        env = {name: value for name, value in os.environ.items() if not WORKFLOW_VARIABLE.match(name)}
        env |= UNATTENDED | {"PACENOTE_TASK_FILE": str(file), "PWD": str(runner.files.root)}
        trajectory.add(Prompted(task, NAME))
        trajectory.add(Answered("", (call,), Spent(usd=None)))
        try:
            output = await runner.run_outside(f"{PRELUDE}\n{command}", env, seconds)
        finally:
            file.unlink(missing_ok=True)
        trajectory.add(Ran(mask(command), output.result, output.ok, sandboxed=False))
        trajectory.add(Observed(call.id, title_of(call), shortened(str(output), LONGEST_OUTPUT), output.ok))
        trajectory.add(Ended("done" if output.ok else "error", "", round(output.seconds, 1)))
    return output
