"""`pacenote experiment`: planning, checking, running and reporting on one."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote import inert
from pacenote.cli.command import async_command
from pacenote.cli.output import BAD_USAGE, FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, fail, tell
from pacenote.errors import ActionError, trying_to
from pacenote.lab.metrics import Metric

if TYPE_CHECKING:
    from pacenote.lab.runs import RunResult

app = typer.Typer(
    help="Find out whether a model, a prompt or a tool helps.", no_args_is_help=True, rich_markup_mode=None
)
SpecArgument = Annotated[Path, typer.Argument(help="The experiment, in TOML.")]


@app.command()
def run(
    spec: SpecArgument,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="For the results; SPEC-runs by default.")] = None,
    scheduler: Annotated[str, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = "",
    concurrency: Annotated[int | None, typer.Option(min=1, help="Runs at once, in place of the spec's.")] = None,
    retry_errors: Annotated[
        bool, typer.Option("--retry-errors", help="Repeat the runs that ended in an error.")
    ] = False,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run an experiment, or go on with one that was stopped. Exits with 3 if it is inconclusive or out of budget."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    if max_usd is not None and not 0 < max_usd < math.inf:
        fail("--max-usd should be a number above 0.", BAD_USAGE)
    with _needing_the_lab():
        from pacenote.cli.terminal import carry_out
        from pacenote.lab.experiment import Options, conduct
        from pacenote.lab.folder import PAGE

    def show(done: int, planned: int, ended: "RunResult | None") -> None:
        bar.update(task, completed=done, total=planned)
        if ended is None:
            tell(f"{done} of {planned} runs are done. The dashboard: {(options.out / PAGE).resolve().as_uri()}")
        else:
            told = f"{ended.scenario}, {ended.arm}, {ended.repetition}: {ended.outcome}. {ended.reason}"
            tell(inert.plain(f"[{done}/{planned}] {' '.join(told.split())}"))

    options = Options(out or spec.with_name(f"{spec.stem}-runs"), scheduler, concurrency, retry_errors, max_usd)
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "left", TimeRemainingColumn()
    drawing: dict[str, Any] = {"transient": True, "disable": not sys.stderr.isatty(), "redirect_stdout": False}
    with Progress(
        *columns, console=Console(stderr=True), refresh_per_second=1, speed_estimate_period=3600, **drawing
    ) as bar:
        task = bar.add_task("", total=None)
        found = carry_out(conduct(spec, options, show, lambda text: tell(inert.plain(text))))
    _conclude(found, as_json)


@app.command()
def report(
    runs: Annotated[Path, typer.Argument(metavar="RUNS.jsonl", help="One run a line, or an experiment's folder.")],
    control: Annotated[str | None, typer.Option(metavar="ARM", help="What the other arms are compared with.")] = None,
    primary: Annotated[Metric | None, typer.Option(help="The metric of the verdict; success by default.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the dashboard here too.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Report on runs, from Pacenote or any other program. Exits with 3 if it is inconclusive."""
    with _needing_the_lab():
        from pacenote.lab.folder import RUNS
        from pacenote.lab.reporting.page import Dashboard
        from pacenote.lab.results import of_file
        from pacenote.lab.statistics.analysis import analyse

        results, folder = of_file(runs / RUNS if runs.is_dir() else runs, control, primary)
    found = analyse(results)
    if html:
        with trying_to(f"write {html}"):
            html.write_text(Dashboard(folder).render(results, found), "utf-8", "replace")
    _conclude(found, as_json)


@app.command()
def plan(
    control: Annotated[str, typer.Argument(help="The control's expected success, such as 60%; or its mean.")] = "60%",
    alternative: Annotated[str, typer.Argument(help="The least that would be worth finding.")] = "80%",
    alternatives: Annotated[int, typer.Option(min=1, max=10, help="How many arms there are beside the control.")] = 1,
    scenarios: Annotated[int | None, typer.Option(min=1, help="How many scenarios you have.")] = None,
    spread: Annotated[str, typer.Option(help="How much the difference varies by scenario, as a deviation.")] = "0",
    deviation: Annotated[str | None, typer.Option(help="For means, such as seconds: one run's deviation.")] = None,
    power: Annotated[float, typer.Option(min=0.5, max=0.999, help="The chance of finding it.")] = 0.8,
    as_json: JsonFlag = False,
) -> None:
    """Say how many runs it takes to tell two arms apart."""
    with _needing_the_lab():
        from pacenote.lab.planning import size_for

        size = size_for(control, alternative, deviation, spread, alternatives, scenarios, power)
    if as_json:
        print(json.dumps(asdict(size)))
        return
    layout = f" (scenarios: {size.scenarios:,}, repetitions: {size.repetitions:,})" if size.scenarios else ""
    usual, hoped = (f"{100 * x:g}%" if deviation is None else f"{x:g}" for x in (size.control, size.alternative))
    print(f"To find {hoped} against {usual}, {power:.0%} of the time, takes {size.runs:,} runs an arm{layout}.")
    if not scenarios:
        tell("That is for one scenario, or for many. A few need more runs: give --scenarios.")
    elif (size.scenarios or 1) > scenarios:
        tell(f"With that spread, no number of repetitions of {scenarios} scenarios would do.")


@app.command()
@async_command
async def check(spec: SpecArgument, as_json: JsonFlag = False) -> int:
    """Read a spec, and prove that each of the agent's scenarios fails untouched and passes with its solution."""
    from pacenote.lab.design import load
    from pacenote.lab.scenarios.tasks import Task, fault_of

    design = load(spec)
    settings, planned = design.arms[design.spec.control].settings, len(list(design.schedule()))
    faults = {name: await fault_of(each, settings) for name, each in design.scenarios.items() if isinstance(each, Task)}
    sound = "It fails untouched, and passes with its solution."
    lines = [*(f"{name}: {fault or sound}" for name, fault in faults.items()), f"{planned:,} runs are planned."]
    print(json.dumps({"planned": planned, "faults": faults}) if as_json else inert.plain("\n".join(lines)))
    return FAILURE if any(faults.values()) else 0


@contextmanager
def _needing_the_lab() -> Iterator[None]:
    """A missing extra, or an ActionError in the block, ends the command as bad usage."""
    from pacenote import extras

    try:
        extras.require("scipy", "lab")
        yield
    except ActionError as error:
        fail(inert.plain(str(error)), BAD_USAGE)


def _conclude(found: dict[str, Any], as_json: bool) -> None:
    from pacenote.lab.reporting.words import as_text

    print(json.dumps(found, allow_nan=False) if as_json else inert.plain(as_text(found)))
    is_settled = any(arm["verdict"] in ("better", "worse") for arm in found["arms"].values())
    raise typer.Exit(0 if is_settled else OUT_OF_BUDGET)
