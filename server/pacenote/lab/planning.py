"""The size of an experiment, before it is run."""

import math
from dataclasses import dataclass

from pacenote.errors import ActionError
from pacenote.lab.statistics import power
from pacenote.lab.statistics.classic import ALPHA


@dataclass(frozen=True)
class ExperimentSize:
    control: float  # as they were understood
    alternative: float
    runs: int  # an arm
    scenarios: int | None = None
    repetitions: int | None = None


def size_for(
    usual: str, hoped: str, deviation: str | None, varying: str, alternatives: int, scenarios: int | None, chance: float
) -> ExperimentSize:
    """The runs needed to tell `hoped` from `usual`. Both are as typed: shares such as 60%, or with `deviation`, means.

    `varying` is the deviation of their difference across scenarios. It asks for more of those if no repeating will do.
    """
    is_share, alpha = deviation is None, ALPHA / alternatives
    control, other, spread = (_number(each, is_share) for each in (usual, hoped, varying))
    gap = abs(other - control)
    if deviation is None:
        variance = power.variance_of(control) + power.variance_of(other)
    else:
        variance = 2 * _number(deviation, False) ** 2
    if gap < 1e-9 or not (variance or is_share):
        raise ActionError("The control and the alternative have to differ, and a deviation has to be above 0.")
    if spread and (scenarios or 1) < 2:
        raise ActionError("--spread needs --scenarios, and at least 2 of them.")
    if scenarios is None or scenarios == 1:
        if is_share:
            return ExperimentSize(control, other, _reachable(power.for_shares(control, other, alpha, chance)))
        return ExperimentSize(control, other, _reachable(power.for_means(gap, variance, alpha, chance)))
    variance = variance or 0.25  # never against always: as the verdict does, allow for some chance all the same
    if times := power.repetitions(gap, variance, spread, scenarios, alpha, chance):
        return ExperimentSize(control, other, times * scenarios, scenarios, times)
    count = _reachable(power.scenarios(gap, spread**2 + variance, alpha, chance))
    return ExperimentSize(control, other, count, count, 1)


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
