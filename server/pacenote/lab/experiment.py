"""One experiment from its spec to its report, with the dashboard kept up to date meanwhile."""

import asyncio
import shlex
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from pacenote.agent.sandbox.bubblewrap import why_missing
from pacenote.errors import ActionError
from pacenote.lab import cost
from pacenote.lab.design import load
from pacenote.lab.folder import PAGE, Plan, ResultsFolder
from pacenote.lab.reporting.page import Dashboard
from pacenote.lab.running import cluster, local
from pacenote.lab.running.runner import Runner
from pacenote.lab.runs import RunResult
from pacenote.lab.statistics.analysis import ExperimentResults, analyse
from pacenote.models.base import Json

REDRAW_SECONDS = 1
REDRAW_PAUSE_FACTOR = 30  # wait this many times as long as a redraw took, so as not to slow the timed runs


@dataclass(frozen=True)
class Options:
    out: Path
    scheduler: str = ""
    concurrency: int | None = None
    retry_errors: bool = False
    max_usd: float | None = None  # for the whole, with the runs from before a stop


async def conduct(
    file: Path,
    options: Options,
    on_progress: Callable[[int, int, RunResult | None], None],
    tell: Callable[[str], None] = lambda _: None,
) -> Json:
    """Gives the report. `on_progress` gets the runs done and planned: once at the start, then with each that ends."""

    def how_to_go_on() -> str:
        if options.max_usd is not None and is_over_budget:
            used = f"It has used ${folder.spent():.4f} of its ${options.max_usd:g} (--max-usd)."
            return f"{used} The same command with a higher budget goes on from here."
        command = ["pacenote", "experiment", "run", str(file.resolve()), "--out", str(folder.root)]
        if options.max_usd is not None:
            command += ["--max-usd", f"{options.max_usd:g}"]
        if options.scheduler:
            command += ["--scheduler", options.scheduler]
        return f"It was stopped. To go on from here, run: {shlex.join(command)}"

    def redraw(*, is_live: bool) -> Json:
        planned = plan.control, plan.primary, plan.arms, plan.scenarios, plan.size
        so_far = ExperimentResults(plan.name, list(runner.finished), *planned, folder.retried())
        report = analyse(so_far)
        if not (is_live or report["finished"]):
            report["notices"].append(how_to_go_on())
        try:
            folder.write(PAGE, page.render(so_far, report, runner.running, is_live=is_live))
        except ActionError as error:  # no reason to withhold the verdict, or to hide what stopped the runs
            report["notices"].append(f"The dashboard is out of date. {error}")
        return report

    async def keep_redrawing() -> None:
        while True:
            started = time.monotonic()
            redraw(is_live=True)
            await asyncio.sleep(max(REDRAW_SECONDS, REDRAW_PAUSE_FACTOR * (time.monotonic() - started)))

    folder = ResultsFolder(options.out.resolve())
    design, page = load(file, [folder.root]), Dashboard(folder)
    if design.spec.scenarios and not options.scheduler and (missing := why_missing()):
        raise ActionError(f"{missing} Validators run code that a model wrote, and never without one.")
    if options.max_usd is not None:
        cost.require_prices(design)
    settled = design.spec.model_dump(include={"control", "primary", "repetitions"})
    settled |= {"arms": list(design.arms), "scenarios": list(design.scenarios)}
    plan = Plan(name=file.stem, fingerprint=design.fingerprint, **settled)
    with folder.held(plan):
        runner = Runner(design, folder, folder.resume(retry_errors=options.retry_errors))
        if options.max_usd is not None:
            runner.usd_left = options.max_usd - folder.spent()
        if forecast := cost.forecast(design, runner.waiting(), options.max_usd):
            tell(forecast)
        on_progress(len(runner.finished), plan.size, None)
        drawing, is_over_budget = asyncio.create_task(keep_redrawing()), False
        try:
            launcher = cluster.connected(options.scheduler) if options.scheduler else nullcontext(local.launch)
            async with launcher as launch:
                at_once = options.concurrency or design.spec.concurrency
                await runner.work(launch, at_once, lambda run: on_progress(len(runner.finished), plan.size, run))
                is_over_budget = len(runner.finished) < plan.size  # nothing else leaves runs undone without an error
        finally:
            drawing.cancel()
            report = redraw(is_live=False)
    return report
