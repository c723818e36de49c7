"""SciPy's tests, all two-sided. Each gives None where constant or missing data rules it out."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy import special, stats

ALPHA = 0.05
Values = Sequence[float]
Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    value: float | None = None
    interval: Interval | None = None  # at 95%
    p: float | None = None


def is_constant(values: Values) -> bool:
    """Whether the values are all the same, or differ only by rounding, which would give a t in the billions."""
    return len(values) < 2 or math.isclose(min(values), max(values), rel_tol=1e-9, abs_tol=1e-12)


def share(outcomes: Values) -> Estimate:
    """The share of successes, with Wilson's interval."""
    if not outcomes:
        return Estimate()
    low, high = stats.binomtest(int(sum(outcomes)), len(outcomes)).proportion_ci(method="wilson")
    return Estimate(fmean(outcomes), (float(low), float(high)))


def mean(values: Values, deviation: float | None = None) -> Estimate:
    """The mean, with the t interval and the test against zero. `deviation` stands in for the sample's own."""
    if len(values) < 2 or (is_constant(values) and not deviation):
        return Estimate(fmean(values) if values else None)
    centre, error, freedom = fmean(values), (deviation or stdev(values)) / math.sqrt(len(values)), len(values) - 1
    # As stats.t would give them, without its overhead on each call.
    reach = -float(special.stdtrit(freedom, ALPHA / 2)) * error
    p = 2 * float(special.stdtr(freedom, -abs(centre) / error))
    return Estimate(centre, (centre - reach, centre + reach), p)


def fisher(arm: Values, control: Values) -> Estimate:
    """The difference of two shares, with Newcombe's interval."""
    own, other = share(arm), share(control)
    if own.value is None or other.value is None or not (own.interval and other.interval):
        return Estimate()
    table = [[int(sum(side)), len(side) - int(sum(side))] for side in (arm, control)]
    down = math.hypot(own.value - own.interval[0], other.interval[1] - other.value)
    up = math.hypot(own.interval[1] - own.value, other.value - other.interval[0])
    difference = own.value - other.value
    return Estimate(difference, (difference - down, difference + up), float(stats.fisher_exact(table).pvalue))


def welch(arm: Values, control: Values) -> Estimate:
    difference = fmean(arm) - fmean(control) if arm and control else None
    if min(len(arm), len(control)) < 2 or (is_constant(arm) and is_constant(control)):
        return Estimate(difference)
    with warnings.catch_warnings(action="ignore"):  # of lost precision, where one side is constant
        result = stats.ttest_ind(arm, control, equal_var=False)
    low, high = result.confidence_interval()
    return Estimate(difference, (float(low), float(high)), float(result.pvalue))


def mann_whitney(first: Values, second: Values) -> Estimate:
    """The Mann-Whitney test. The value is U, for the first sample."""
    if not (first and second) or is_constant([*first, *second]):
        return Estimate()
    result = stats.mannwhitneyu(first, second)
    # With ties SciPy approximates, and can give less than any ordering of so few values has.
    least = min(2 / math.comb(len(first) + len(second), min(len(first), len(second), 50)), 1)
    return Estimate(float(result.statistic), p=max(float(result.pvalue), least))


def spearman(first: Values, second: Values) -> Estimate:
    if len(first) < 3 or is_constant(first) or is_constant(second):
        return Estimate()
    result = stats.spearmanr(first, second)
    # SciPy's t approximation gives 0 for a perfect order, which chance alone produces more often than that.
    return Estimate(float(result.statistic), p=max(float(result.pvalue), 2 / math.factorial(min(len(first), 100))))


def sign_test(differences: Values) -> float | None:
    ups, downs = sum(each > 0 for each in differences), sum(each < 0 for each in differences)
    return float(stats.binomtest(ups, ups + downs).pvalue) if ups + downs else None


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's correction of p-values. A comparison that could not be tested still counts as one that was made."""
    adjusted: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, index) in enumerate(sorted((p, index) for index, p in enumerate(ps) if p is not None)):
        adjusted[index] = highest = min(max(highest, (len(ps) - rank) * p), 1.0)
    return adjusted
