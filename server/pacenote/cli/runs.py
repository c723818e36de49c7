"""`pacenote runs`, `undo` and `redo`: the agent's past runs."""

import json
import time
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote import inert
from pacenote.cli.command import async_command
from pacenote.cli.output import BAD_USAGE, FAILURE, JsonFlag, fail, tell
from pacenote.config.projects import project_here
from pacenote.errors import ActionError, PacenoteError

if TYPE_CHECKING:
    from pacenote.agent.undo import Undoing

app = typer.Typer(
    help="List the agent's runs in this project, read one, and delete old ones.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
RunArgument = Annotated[str, typer.Argument(help='A run\'s name, its trajectory, or "last".')]
LONGEST_TITLE = 60


@app.command("list")
def list_runs(as_json: JsonFlag = False) -> None:
    """The latest first."""
    from pacenote.agent.report import ending
    from pacenote.agent.trajectory import Trajectory, Unreadable

    def row(each: Trajectory | Unreadable) -> dict[str, str]:
        if isinstance(each, Unreadable):
            return {"run": each.run, "started": "", "outcome": "unreadable", "task": "", "reason": each.reason}
        return {
            "run": each.started.run,
            "started": time.strftime("%Y-%m-%d %H:%M", time.localtime(each.started.time)),
            "outcome": ending(each.records).outcome,
            "task": each.task,
        }

    runs = list(map(row, Trajectory.all_in(project_here())))
    if as_json:
        print(json.dumps({"runs": runs}))
        return
    for run in runs:
        title = run.get("reason") or run["task"].partition("\n")[0][:LONGEST_TITLE]
        print(run["run"], f"{run['outcome']:7}", inert.plain(title), sep="  ")
    if not runs:
        tell("The agent has not run here.")


@app.command()
def show(run: RunArgument = "last", as_json: JsonFlag = False) -> None:
    """Every step of a run, and then its report."""
    from pacenote.agent import trajectory
    from pacenote.agent.report import report
    from pacenote.agent.steps import told
    from pacenote.cli.terminal import draw

    try:
        found = trajectory.Trajectory.find(run, project_here())
    except ActionError as error:
        fail(error, BAD_USAGE)
    if as_json:
        print(json.dumps(report(found).as_json() | {"records": list(map(trajectory.as_json, found.records))}))
    else:
        draw("\n\n".join([*filter(None, map(told, found.records)), "## Report", report(found).markdown()]))


@app.command()
def prune(
    days: Annotated[float, typer.Option(min=0, help="Keep the runs that were active in so many days.")] = 30,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="In every project, not only this one.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete old runs, which can then be neither read, resumed nor undone."""
    from pacenote.agent.retention import idle_days
    from pacenote.agent.trajectory import FILE, Trajectory, Unreadable

    deleted = []
    for each in Trajectory.all_in(None if everywhere else project_here()):
        try:
            if isinstance(each, Unreadable):
                tell(f"{each.reason} It was not deleted.")
            elif idle_days(each.folder / FILE) > days:
                each.delete()
                deleted.append(each.started.run)
        except (OSError, PacenoteError) as error:
            tell(str(error))
    print(json.dumps({"deleted": deleted}) if as_json else f"Deleted {len(deleted)} run{'s' * (len(deleted) != 1)}.")


@async_command
async def undo(
    run: RunArgument = "last",
    everything: Annotated[
        bool, typer.Option("--all", help="Also take back, unasked, changes that may have been your own.")
    ] = False,
    message: Annotated[int, typer.Option(min=0, metavar="N", help="Only what the run's Nth message changed.")] = 0,
    as_json: JsonFlag = False,
) -> int:
    """Take back a run's changes to files. A file that has been edited since is left alone, and the exit code is 1."""
    from pacenote.agent import undo as undoing
    from pacenote.agent.trajectory import Trajectory
    from pacenote.cli.context import CommandContext

    async def choose(question: str, choices: dict[str, str]) -> str | None:
        if everything:
            return next(iter(choices))
        return await context.terminal.choose(question, choices) if context.terminal.is_attended else None

    context = CommandContext(project_here(), {})
    trajectory = Trajectory.find(run, context.files.root)
    return _report(await undoing.undo(trajectory, context.files, choose, message), as_json)


@async_command
async def redo(run: RunArgument = "last", as_json: JsonFlag = False) -> int:
    """Take back an undo. A file that has been edited since is left alone, and the exit code is 1."""
    from pacenote.agent import undo as undoing
    from pacenote.agent.trajectory import LAST, Trajectory
    from pacenote.cli.context import CommandContext

    files = CommandContext(project_here(), {}).files
    trajectory = undoing.last_undone(files.root) if run == LAST else Trajectory.find(run, files.root)
    return _report(await undoing.redo(trajectory, files), as_json)


def _report(undoing: "Undoing", as_json: bool) -> int:
    print(json.dumps(undoing.as_json()) if as_json else undoing)
    return FAILURE if undoing.refused else 0
