"""The size of an experiment, before it is run."""

import math
from dataclasses import dataclass

from pacenote.errors import ActionError
from pacenote.lab.statistics import power
from pacenote.lab.statistics.classic import ALPHA


@dataclass(frozen=True)
class Expectation:
    """As typed, since a share may be 0.6, 60 or 60%."""

    control: str
    alternative: str
    deviation: str | None  # of one run; with it, the two above are means
    spread: str  # the deviation of the true difference from one scenario to another


@dataclass(frozen=True)
class Size:
    control: float  # as they were understood
    alternative: float
    runs: int  # an arm
    scenarios: int | None = None
    repetitions: int | None = None


def size_for(expected: Expectation, alternatives: int, scenarios: int | None, chance: float) -> Size:
    """With `scenarios`, for the paired test that the verdict uses. More are asked for if no repeating would do."""
    is_share, alpha = expected.deviation is None, ALPHA / alternatives
    control, other, spread = (
        _number(each, is_share) for each in (expected.control, expected.alternative, expected.spread)
    )
    gap = abs(other - control)
    variance = (
        power.variance_of(control) + power.variance_of(other)
        if is_share
        else 2 * _number(expected.deviation or "", False) ** 2
    )
    if gap < 1e-9 or not (variance or is_share):
        raise ActionError("The control and the alternative have to differ, and a deviation has to be above 0.")
    if spread and (scenarios or 1) < 2:
        raise ActionError("--spread needs --scenarios, and at least 2 of them.")
    if scenarios is None or scenarios == 1:
        runs = (
            power.for_shares(control, other, alpha, chance)
            if is_share
            else power.for_means(gap, variance, alpha, chance)
        )
        return Size(control, other, _reachable(runs))
    variance = variance or 0.25  # never against always: as the verdict does, allow for some chance all the same
    if times := power.repetitions(gap, variance, spread, scenarios, alpha, chance):
        return Size(control, other, times * scenarios, scenarios, times)
    count = _reachable(power.scenarios(gap, spread**2 + variance, alpha, chance))
    return Size(control, other, count, count, 1)


def _number(text: str, is_share: bool) -> float:
    try:
        value = float(text.strip().removesuffix("%") if is_share else text)
    except ValueError:
        value = math.nan
    value = value / 100 if is_share and ("%" in text or value > 1) else value
    if not 0 <= value <= (1 if is_share else 1e15):
        wanted = "a share such as 0.6 or 60%; for means, give --deviation" if is_share else "a number such as 12.5"
        raise ActionError(f"{text} should be {wanted}.")
    return value


def _reachable(count: int | None) -> int:
    if count is None or count >= power.MOST:
        raise ActionError(f"That difference would take over {power.MOST:,} runs an arm.")
    return count
