"""An arm's values beside the control's, scenario by scenario."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from pacenote.lab.metrics import HIGHER_IS_BETTER, Metric
from pacenote.lab.runs import RunResult
from pacenote.lab.statistics.classic import Values
from pacenote.lab.statistics.power import variance_of

SamplePair = tuple[Values, Values]  # the arm's values in one scenario, and the control's
Pairs = Sequence[SamplePair]


def paired(runs: list[RunResult], arm: str, control: str, metric: Metric) -> Pairs:
    """The arm's values and the control's, for each scenario in which both have one."""
    by_scenario = defaultdict[str, list[RunResult]](list)
    for run in runs:
        if run.arm in (arm, control):
            by_scenario[run.scenario].append(run)
    pairs = []
    for own in by_scenario.values():
        charged = _charged(own, metric)
        first, second = ([value for run, value in charged if run.arm == each] for each in (arm, control))
        if first and second:
            pairs.append((first, second))
    return pairs


def differences_of(pairs: Pairs) -> list[float]:
    return [fmean(arm) - fmean(control) for arm, control in pairs]


def sampling_variance(pairs: Pairs) -> float:
    """The variance of one scenario's difference. A success and a failure are added to each side, so it is never 0."""
    return fmean(sum(variance_of((sum(side) + 1) / (len(side) + 2)) / len(side) for side in pair) for pair in pairs)


def _charged(runs: list[RunResult], metric: Metric) -> list[tuple[RunResult, float]]:
    penalty, charged = _penalty(runs, metric), []
    for run in runs:
        value = run.value(metric)
        has_broken_the_linter = metric == "lint" and value is None and run.outcome == "failure"
        if has_broken_the_linter or not run.is_complete:
            value = penalty
        if value is not None:
            charged.append((run, value))
    return charged


def _penalty(runs: list[RunResult], metric: Metric) -> float | None:
    """The value of an unfinished run: twice its scenario's worst, or giving up would look cheap, or like a tie."""
    if metric in HIGHER_IS_BETTER:
        return 0.0
    values = [value for run in runs if (value := run.value(metric)) is not None]
    return (2 * max(values) or 1) if values else None
