"""`pacenote agent`: one task, or a session, in a terminal."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from pacenote.cli.output import BAD_USAGE, JsonFlag, MaxUsdOption, ModelOption, fail, given, has_keyboard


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
    plan: Annotated[bool, typer.Option("--plan", help="Only read, until you approve a plan.")] = False,
    interactive: Annotated[bool, typer.Option("--interactive", "-i", help="Stay in a session afterwards.")] = False,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Have the agent do a task in this project, or with none open a session. Exits with 3 if it runs out of budget."""
    from pacenote.cli.terminal import carry_out, exit_code, print_report

    task = sys.stdin.buffer.read().decode("utf-8-sig", "replace").replace("\r\n", "\n") if task == "-" else task
    can_converse = has_keyboard() and sys.stdout.isatty() and sys.stderr.isatty() and not as_json
    if interactive and not can_converse:
        fail("A session needs a terminal, and takes no --json.", BAD_USAGE)
    if not (task.strip() or resume or can_converse):
        fail('Give a task, such as: pacenote agent "make the tests pass"', BAD_USAGE)
    if resume and trajectory:
        fail("A resumed run keeps its trajectory. Give that file to --resume, and leave out --trajectory.", BAD_USAGE)
    flags = given(model=model, max_turns=max_turns, max_usd=max_usd, allow_commands=allow)
    flags |= {"allow_edits": True, "allow_sandboxed": True} if yes else {}

    async def run() -> int:
        from pacenote.agent.run import check_workspace, is_unfinished
        from pacenote.agent.trajectory import Trajectory
        from pacenote.cli.context import CommandContext
        from pacenote.config.projects import project_here

        root = project_here().resolve()
        found = Trajectory.find(resume, root) if resume else Trajectory.begin(root, trajectory)
        check_workspace(root)
        if interactive or (can_converse and not (task.strip() or is_unfinished(found.records))):
            from pacenote.cli.session import converse

            return await converse(found, {"agent": flags}, task, plans=plan)
        async with CommandContext(project_here(), {"agent": flags}) as context:
            session = context.agent(found, partial(print_report, as_json=as_json))
            session.plans = plan
            return exit_code(await session.work(task))

    raise typer.Exit(carry_out(run()))
