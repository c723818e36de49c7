"""All of a report's figures, in the shape that --json prints."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import get_args

from pacenote.lab.metrics import Metric
from pacenote.lab.runs import RunResult
from pacenote.lab.statistics import classic, verdict
from pacenote.lab.statistics.classic import Estimate
from pacenote.models.base import Json

LENSES: dict[str, Callable[[RunResult], bool]] = {
    "all": lambda run: True,
    "completed": lambda run: run.is_complete,
    "successes": lambda run: run.outcome == "success",
}
ALL_TOOLS, MOST_TOOLS = "all tools", 30
# By the share of successes that both arms have. More runs of the same would most likely say the same.
SATURATED = {
    0.0: "No run of {} or of the control succeeded. Read why a few failed, or try easier scenarios.",
    1.0: "Every run of {} and of the control succeeded. Try harder scenarios, or make seconds or tokens the metric.",
}


@dataclass(frozen=True)
class ExperimentResults:
    name: str
    runs: list[RunResult]
    control: str
    primary: Metric
    arms: list[str]  # the control first
    scenarios: list[str]
    planned: int
    notices: list[str] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return len(self.runs) >= self.planned


def analyse(results: ExperimentResults) -> Json:
    """Computes the report. Nothing is tested until all runs are done: stopping early finds false winners."""
    by_arm = {arm: [run for run in results.runs if run.arm == arm] for arm in results.arms}
    metrics = [each for each in get_args(Metric) if any(run.value(each) is not None for run in results.runs)]
    lenses = {name: _lens(name, by_arm, metrics, results) for name in LENSES}
    is_finished = results.is_finished
    verdicts = verdict.decide(results.runs, results.control, results.primary, results.arms) if is_finished else {}
    costs = [run.usd for run in results.runs if run.outcome != "error" or run.usd]
    return {
        **{"name": results.name, "control": results.control, "primary": results.primary, "metrics": metrics},
        **{"runs": len(results.runs), "planned": results.planned, "finished": is_finished},
        "usd": None if None in costs else sum(filter(None, costs)),
        "arms": {arm: _summary(verdicts.get(arm), lenses["all"]["arms"][arm]) for arm in results.arms[1:]},
        "lenses": lenses,
        "tools": {"exploratory": True, "arms": {arm: _tools(own) for arm, own in by_arm.items() if is_finished}},
        "notices": [*results.notices, *_cautions(results, by_arm, verdicts)],
    }


def _values(runs: list[RunResult], metric: Metric) -> list[float]:
    return [value for run in runs if (value := run.value(metric)) is not None]


def _lens(name: str, by_arm: dict[str, list[RunResult]], metrics: list[Metric], results: ExperimentResults) -> Json:
    """Pooled, uncorrected figures over the runs that a lens picks. Picking by outcome biases a comparison."""

    def figure(arm: str, metric: Metric) -> Json:
        own, control = (_values(seen[each], metric) for each in (arm, results.control))
        level, test = (classic.share, classic.fisher) if metric == "success" else (classic.mean, classic.welch)
        is_tested = results.is_finished and arm != results.control and (name, metric) != ("successes", "success")
        estimate, against = level(own), test(own, control) if is_tested else Estimate()
        return {"mean": estimate.value, "interval": estimate.interval, "difference": against.value, "p": against.p}

    seen = {arm: list(filter(LENSES[name], own)) for arm, own in by_arm.items()}
    arms = {
        arm: {"runs": len(own), "outcomes": Counter(run.outcome for run in own)} | {m: figure(arm, m) for m in metrics}
        for arm, own in seen.items()
    }
    return {"exploratory": name != "all", "arms": arms}


def _summary(found: verdict.ArmVerdict | None, pooled: Json) -> Json:
    ps = {metric: pooled.get(metric, {}).get("p") for metric in get_args(Metric)}
    pooled_ps = {"fisher_p": ps.pop("success"), "welch_p": ps}
    if found is None:
        return {"verdict": None, "scope": None, **pooled_ps}
    figures = {"verdict": found.conclusion, "scope": found.scope, **pooled_ps}
    estimate = {"difference": found.estimate.value, "interval": found.estimate.interval, "p": found.estimate.p}
    about = {"holm_p": found.holm_p, "test": found.test, "scenarios": found.scenarios}
    return figures | estimate | about | {"needed": found.needed and asdict(found.needed)}


def _tools(runs: list[RunResult]) -> Json:
    """How the use of each tool goes with success. A model may make names up, so only the most used are listed."""
    counted = [(run, run.tools) for run in runs if run.tools is not None]
    totals = Counter[str]()
    for _, tools in counted:
        totals.update(tools)
    names = [name for name, _ in totals.most_common(MOST_TOOLS)]
    figures = {}
    for name in [ALL_TOOLS, *names] if counted else ():
        calls = [(run, sum(tools.values()) if name == ALL_TOOLS else tools.get(name, 0)) for run, tools in counted]
        won, lost = ([count for run, count in calls if (run.outcome == "success") == side] for side in (True, False))
        figures[name] = {
            "adoption": fmean(count > 0 for _, count in calls),
            "in_successes": fmean(won) if won else None,
            "in_failures": fmean(lost) if lost else None,
            "mann_whitney_p": classic.mann_whitney(won, lost).p,
            "spearman": {metric: _correlation(calls, metric) for metric in ("seconds", "tokens")},
        }
    return figures


def _correlation(calls: list[tuple[RunResult, int]], metric: Metric) -> Json:
    pairs = [(count, value) for run, count in calls if (value := run.value(metric)) is not None]
    found = classic.spearman([count for count, _ in pairs], [value for _, value in pairs])
    return {"rho": found.value, "p": found.p}


def _cautions(
    results: ExperimentResults, by_arm: dict[str, list[RunResult]], verdicts: dict[str, verdict.ArmVerdict]
) -> list[str]:
    def successes(arm: str) -> float:
        return fmean(_values(by_arm[arm], "success"))

    cautions = []
    for arm, own in by_arm.items():
        if errors := sum(run.outcome == "error" for run in own):
            cautions.append(f"{errors} of the {len(own)} runs of {arm} ended in an error, and count as failures.")
    for arm, found in verdicts.items():
        if unpaired := len({run.scenario for run in by_arm[arm] + by_arm[results.control]}) - found.scenarios:
            cautions.append(f"Scenarios left out for lack of a figure for {arm} or for the control: {unpaired}.")
        is_tied = results.primary == "success" and found.scenarios and successes(arm) == successes(results.control)
        if is_tied and (advice := SATURATED.get(successes(arm))):
            cautions.append(advice.format(arm))
        wins_otherwise = found.conclusion == "better" and results.primary != "success"
        if wins_otherwise and successes(arm) < successes(results.control):
            cautions.append(f"{arm} is better in {results.primary}, but succeeded less often than the control.")
    return cautions
