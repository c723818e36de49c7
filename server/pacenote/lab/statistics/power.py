"""How many runs it takes to see a difference that is really there."""

import math
from bisect import bisect_left
from collections.abc import Callable
from statistics import NormalDist

from scipy import special, stats

POWER = 0.8
MOST = 1_000_000


def for_shares(control: float, alternative: float, alpha: float, power: float = POWER) -> int:
    """The runs that each arm needs, by Fleiss's formula, whose correction for continuity fits Fisher's test."""
    gap, pooled, z = abs(alternative - control), (control + alternative) / 2, NormalDist().inv_cdf
    spreads = math.sqrt(2 * pooled * (1 - pooled)), math.sqrt(variance_of(control) + variance_of(alternative))
    plain = (z(1 - alpha / 2) * spreads[0] + z(power) * spreads[1]) ** 2 / gap**2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)


def for_means(gap: float, variance: float, alpha: float, power: float = POWER) -> int | None:
    """The runs that each arm needs. `variance` is that of one run in each arm, added up."""
    return _fewest(lambda runs: _power(gap / math.sqrt(variance / runs), 2 * runs - 2, alpha) >= power)


def scenarios(gap: float, variance: float, alpha: float, power: float = POWER) -> int | None:
    """The scenarios that the paired test needs. `variance` is that of a scenario's difference."""
    return _fewest(lambda count: _power(gap / math.sqrt(variance / count), count - 1, alpha) >= power)


def repetitions(gap: float, variance: float, spread: float, count: int, alpha: float, power: float) -> int | None:
    """The repetitions that `count` scenarios need. Their true differences vary by `spread`, which none averages out."""

    def is_enough(times: int) -> bool:
        return _power(gap / math.sqrt((spread**2 + variance / times) / count), count - 1, alpha) >= power

    return _fewest(is_enough, 1)


def variance_of(share: float) -> float:
    return share * (1 - share)


def _power(shift: float, freedom: int, alpha: float) -> float:
    """The chance that a t-test finds the shift, in the right direction."""
    critical = -special.stdtrit(freedom, alpha / 2)
    return float(stats.nct.sf(critical, freedom, min(abs(shift), 1000)))


def _fewest(is_enough: Callable[[int], bool], least: int = 2) -> int | None:
    found = bisect_left(range(MOST), True, lo=least, key=is_enough)
    return found if found < MOST else None
