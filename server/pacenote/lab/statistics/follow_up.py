"""The size of a new experiment that would settle what this one has left open."""

import math
from dataclasses import dataclass
from statistics import fmean, variance

from pacenote.lab.metrics import HIGHER_IS_BETTER, Metric
from pacenote.lab.statistics import power
from pacenote.lab.statistics.classic import Estimate, is_constant
from pacenote.lab.statistics.pairs import Pairs, SamplePair, differences_of, sampling_variance

SMALLEST_GAP = 0.05  # worth settling: in points for a share, and otherwise as a part of the control's mean


@dataclass(frozen=True)
class FollowUpSize:
    """An experiment that finds a difference of `gap` four times in five."""

    gap: float
    runs: int  # an arm
    scenarios: int


def needed(pairs: Pairs, metric: Metric, alpha: float, seen: Estimate) -> FollowUpSize | None:
    """The size of a follow-up, always larger than this experiment. None where the runs vary too little to tell."""
    if all(is_constant([*own, *control]) for own, control in pairs):
        return None
    gap = _gap_to_settle(pairs, metric, seen)
    repetitions = max(round(fmean(len(side) for pair in pairs for side in pair)), 1)
    if len(pairs) == 1:
        runs = _runs_of_one_scenario(pairs[0], metric, alpha, gap)
        return FollowUpSize(gap, max(runs, repetitions + 1), 1) if runs else None
    if count := _scenarios(pairs, metric, alpha, gap):
        count = max(count, len(pairs) + 1)
        return FollowUpSize(gap, count * repetitions, count)
    return None


def _gap_to_settle(pairs: Pairs, metric: Metric, seen: Estimate) -> float:
    """The difference seen, or the smallest worth settling unless that is ruled out."""
    scale = 1 if metric in HIGHER_IS_BETTER else fmean(fmean(control) for _, control in pairs)
    gap = max(abs(fmean(differences_of(pairs))), SMALLEST_GAP * scale)
    if seen.interval and seen.value and max(map(abs, seen.interval)) < gap:
        return abs(seen.value)
    return gap


def _runs_of_one_scenario(pair: SamplePair, metric: Metric, alpha: float, gap: float) -> int | None:
    if metric == "success":
        own, usual = map(fmean, pair)
        goes_up = usual < 0.5 if own == usual else own > usual
        low = min(max(usual if goes_up else usual - gap, 0), 1 - gap)
        return power.for_shares(low, min(low + gap, 1), alpha)
    spread = sum(variance(side) for side in pair if not is_constant(side))
    return power.for_means(gap, spread, alpha) if spread and gap else None


def _scenarios(pairs: Pairs, metric: Metric, alpha: float, gap: float) -> int | None:
    differences = differences_of(pairs)
    if not is_constant(differences):
        return power.scenarios(gap, variance(differences), alpha) if gap else None
    if metric == "success":
        return power.scenarios(gap, sampling_variance(pairs), alpha)
    return math.floor(math.log2(2 / alpha)) + 1 if differences[0] else None  # for the sign test
