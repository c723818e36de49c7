"""`pacenote agent`: one task, in a terminal."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pacenote.cli.output import BAD_USAGE, JsonFlag, MaxUsdOption, ModelOption, fail, given


def agent(
    task: Annotated[str, typer.Argument(help="What to do; - reads it from standard input.", show_default=False)] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Approve edits and sandboxed commands, and nothing more.")] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar='"COMMAND PREFIX"', help="Run commands that start so without asking.")
    ] = None,
    max_turns: Annotated[int | None, typer.Option(help="The most answers from the model.")] = None,
    max_usd: MaxUsdOption = None,
    trajectory: Annotated[Path | None, typer.Option(metavar="FILE", help="Append the trajectory here too.")] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help='Go on with a run: its name, its trajectory, or "last".')
    ] = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Have the agent do a task in this project. Exits with 3 if it runs out of budget."""
    from pacenote.cli.terminal import carry_out

    task = sys.stdin.buffer.read().decode("utf-8-sig", "replace").replace("\r\n", "\n") if task == "-" else task
    if not (task.strip() or resume):
        fail('Give a task, such as: pacenote agent "make the tests pass"', BAD_USAGE)
    if resume and trajectory:
        fail("A resumed run keeps its trajectory. Give that file to --resume, and leave out --trajectory.", BAD_USAGE)
    flags = given(model=model, max_turns=max_turns, max_usd=max_usd, allow_commands=allow)
    flags |= {"allow_edits": True, "allow_sandboxed": True} if yes else {}
    raise typer.Exit(carry_out(_run(task, flags, trajectory, resume, as_json)))


async def _run(task: str, flags: dict[str, Any], copy: Path | None, resume: str | None, as_json: bool) -> int:
    from pacenote.agent.run import AgentRun, check_workspace
    from pacenote.agent.trajectory import Trajectory
    from pacenote.chat.agent_run import run_and_report
    from pacenote.cli.context import CommandContext
    from pacenote.cli.terminal import exit_code, print_report
    from pacenote.config.projects import project_here

    async with CommandContext(project_here(), {"agent": flags}) as context:
        files = context.files
        trajectory = Trajectory.find(resume, files.root) if resume else Trajectory.begin(files.root, copy)
        check_workspace(files.root)
        run = AgentRun(trajectory, files, context.settings, await context.model("agent"), context.terminal)
        return exit_code(await run_and_report(run, task, partial(print_report, as_json=as_json)))
