"""Whether an arm beats the control on the primary metric.

Runs of one scenario are alike, so pooling them finds winners that are not there. The unit is the scenario instead: each
gives one difference, and those are tested. Only with a single scenario are the runs themselves compared.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, variance
from typing import Literal

from pacenote.lab.runs import HIGHER_IS_BETTER, Metric, Run
from pacenote.lab.statistics import classic, power
from pacenote.lab.statistics.classic import ALPHA, Estimate, Values

SMALLEST_GAP = 0.05  # worth settling: in points for a share, and otherwise as a part of the control's mean
Pairs = Sequence[tuple[Values, Values]]  # the arm's values and the control's, for each scenario that has both
Word = Literal["better", "worse", "inconclusive"]


@dataclass(frozen=True)
class Needed:
    """To find a difference of `gap` four times in five."""

    gap: float
    runs: int  # an arm
    scenarios: int


@dataclass(frozen=True)
class Verdict:
    word: Word
    estimate: Estimate  # of the arm less the control
    holm_p: float | None
    test: str
    scenarios: int
    needed: Needed | None = None


def decide(runs: list[Run], control: str, metric: Metric, arms: Iterable[str] = ()) -> dict[str, Verdict]:
    """For each arm in `runs`, and any more `arms`."""
    others = [arm for arm in dict.fromkeys([*arms, *(run.arm for run in runs)]) if arm != control]
    pairs = {arm: _paired(runs, (arm, control), metric) for arm in others}
    tests, verdicts = [_compare(own, metric) for own in pairs.values()], {}
    for arm, (estimate, test), p in zip(pairs, tests, classic.holm([each.p for each, _ in tests]), strict=True):
        if estimate.interval and metric in HIGHER_IS_BETTER:  # two shares cannot be further apart
            estimate = replace(estimate, interval=(max(estimate.interval[0], -1), min(estimate.interval[1], 1)))
        verdict = Verdict("inconclusive", estimate, p, test, len(pairs[arm]))
        if p is not None and p < ALPHA and estimate.value:
            verdict = replace(
                verdict, word="better" if (estimate.value > 0) == (metric in HIGHER_IS_BETTER) else "worse"
            )
        elif pairs[arm]:
            verdict = replace(verdict, needed=_needed(pairs[arm], metric, ALPHA / len(pairs), estimate))
        verdicts[arm] = verdict
    return verdicts


def _paired(runs: list[Run], arms: tuple[str, str], metric: Metric) -> Pairs:
    by_scenario = defaultdict[str, list[Run]](list)
    for run in runs:
        by_scenario[run.scenario] += [run] * (run.arm in arms)
    pairs = []
    for own in by_scenario.values():
        values = _charged(own, metric)
        first, second = ([value for run, value in values if run.arm == arm] for arm in arms)
        pairs += [(first, second)] * bool(first and second)
    return pairs


def _charged(runs: list[Run], metric: Metric) -> list[tuple[Run, float]]:
    """A run that did not finish costs twice its scenario's worst, or giving up would look cheap, or like a tie."""
    worst = max((value for run in runs if (value := run.value(metric)) is not None), default=None)
    penalty = 0.0 if metric in HIGHER_IS_BETTER else None if worst is None else 2 * worst or 1
    charged = []
    for run in runs:
        value = run.value(metric)
        has_broken_the_linter = metric == "lint" and value is None and run.outcome == "failure"
        value = penalty if has_broken_the_linter or not run.is_complete else value
        charged += [] if value is None else [(run, value)]
    return charged


def _compare(pairs: Pairs, metric: Metric) -> tuple[Estimate, str]:
    if len(pairs) == 1:
        if metric == "success":
            return classic.fisher(*pairs[0]), "Fisher's exact test"
        return classic.welch(*pairs[0]), "Welch's t-test"
    differences = _differences(pairs)
    if metric == "success" and pairs and all(len(side) == 1 for pair in pairs for side in pair):
        return replace(classic.mean(differences), p=classic.sign_test(differences)), "McNemar's exact test"
    if len(pairs) > 1 and classic.is_constant(differences) and not classic.is_constant([0, *differences]):
        # All agree exactly, so their deviation says nothing. Shares still have that of sampling.
        if metric != "success":
            return Estimate(fmean(differences), p=classic.sign_test(differences)), "a sign test by scenario"
        return classic.mean(differences, math.sqrt(_sampling_variance(pairs))), "a paired t-test by scenario"
    return classic.mean(differences), "a paired t-test by scenario"


def _needed(pairs: Pairs, metric: Metric, alpha: float, seen: Estimate) -> Needed | None:
    """For the difference seen, or the smallest worth settling unless that is ruled out. Always more than so far."""
    differences, usual = _differences(pairs), fmean(fmean(control) for _, control in pairs)
    gap = max(abs(fmean(differences)), SMALLEST_GAP * (1 if metric in HIGHER_IS_BETTER else usual))
    if seen.interval and seen.value and max(map(abs, seen.interval)) < gap:
        gap = abs(seen.value)
    repetitions = max(round(fmean(len(side) for pair in pairs for side in pair)), 1)
    if len(pairs) == 1:
        if metric == "success":
            goes_up = differences[0] > 0 if differences[0] else usual < 0.5
            low = min(max(usual if goes_up else usual - gap, 0), 1 - gap)
            runs: int | None = power.for_shares(low, min(low + gap, 1), alpha)
        else:
            spread = sum(variance(side) for side in pairs[0] if not classic.is_constant(side))
            runs = power.for_means(gap, spread, alpha) if spread and gap else None
        return Needed(gap, max(runs, repetitions + 1), 1) if runs else None
    if not classic.is_constant(differences):
        count = power.scenarios(gap, variance(differences), alpha) if gap else None
    elif metric == "success":
        count = power.scenarios(gap, _sampling_variance(pairs), alpha)
    else:
        count = math.floor(math.log2(2 / alpha)) + 1 if differences[0] else None  # for the sign test
    count = count and max(count, len(pairs) + 1)
    return Needed(gap, count * repetitions, count) if count else None


def _differences(pairs: Pairs) -> list[float]:
    return [fmean(arm) - fmean(control) for arm, control in pairs]


def _sampling_variance(pairs: Pairs) -> float:
    """Of one scenario's difference. A success and a failure are added to each side, so that it is never zero."""
    return fmean(
        sum(power.variance_of((sum(side) + 1) / (len(side) + 2)) / len(side) for side in pair) for pair in pairs
    )
