"""Whether an arm beats the control on the primary metric.

Runs of one scenario are alike, so pooling them finds winners that are not there. The unit is the scenario instead: each
gives one difference, and those are tested. Only with a single scenario are the runs themselves compared.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

from pacenote.lab.metrics import HIGHER_IS_BETTER, Metric
from pacenote.lab.runs import RunResult
from pacenote.lab.statistics import classic, follow_up
from pacenote.lab.statistics.classic import ALPHA, Estimate
from pacenote.lab.statistics.pairs import Pairs, differences_of, paired, sampling_variance

Conclusion = Literal["better", "worse", "inconclusive"]
FEWEST_SCENARIOS = 6  # fewer all point the same way by chance more than one time in twenty
NARROW_SCOPE = "on these scenarios only"


@dataclass(frozen=True)
class ArmVerdict:
    conclusion: Conclusion
    estimate: Estimate  # of the arm less the control
    holm_p: float | None
    test: str
    scenarios: int
    needed: follow_up.FollowUpSize | None

    @property
    def scope(self) -> str | None:
        """A caveat if there are too few scenarios to speak for others, and otherwise None."""
        return NARROW_SCOPE if self.scenarios < FEWEST_SCENARIOS else None


def decide(runs: list[RunResult], control: str, metric: Metric, arms: Iterable[str] = ()) -> dict[str, ArmVerdict]:
    """The verdict on each arm in `runs`, and on any more `arms`."""
    others = [arm for arm in dict.fromkeys([*arms, *(run.arm for run in runs)]) if arm != control]
    pairs = [paired(runs, arm, control, metric) for arm in others]
    tests = [_compare(own, metric) for own in pairs]
    corrected, verdicts = classic.holm([estimate.p for estimate, _ in tests]), {}
    for arm, own, (estimate, test), p in zip(others, pairs, tests, corrected, strict=True):
        if estimate.interval and metric in HIGHER_IS_BETTER:  # two shares cannot be further apart
            estimate = replace(estimate, interval=(max(estimate.interval[0], -1), min(estimate.interval[1], 1)))
        conclusion = _conclude(estimate.value, p, metric)
        is_open = conclusion == "inconclusive" and own
        needed = follow_up.needed(own, metric, ALPHA / len(others), estimate) if is_open else None
        verdicts[arm] = ArmVerdict(conclusion, estimate, p, test, len(own), needed)
    return verdicts


def _conclude(difference: float | None, p: float | None, metric: Metric) -> Conclusion:
    if p is None or p >= ALPHA or not difference:
        return "inconclusive"
    return "better" if (difference > 0) == (metric in HIGHER_IS_BETTER) else "worse"


def _compare(pairs: Pairs, metric: Metric) -> tuple[Estimate, str]:
    if len(pairs) == 1:
        if metric == "success":
            return classic.fisher(*pairs[0]), "Fisher's exact test"
        return classic.welch(*pairs[0]), "Welch's t-test"
    differences = differences_of(pairs)
    if metric == "success" and pairs and all(len(side) == 1 for pair in pairs for side in pair):
        return replace(classic.mean(differences), p=classic.sign_test(differences)), "McNemar's exact test"
    if len(pairs) > 1 and classic.is_constant(differences) and not classic.is_constant([0, *differences]):
        # All agree exactly, so their deviation says nothing. Shares still have that of sampling.
        if metric != "success":
            return Estimate(fmean(differences), p=classic.sign_test(differences)), "a sign test by scenario"
        return classic.mean(differences, math.sqrt(sampling_variance(pairs))), "a paired t-test by scenario"
    return classic.mean(differences), "a paired t-test by scenario"
