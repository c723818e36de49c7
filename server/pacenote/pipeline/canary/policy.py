"""The verdict, from the figures and the limits alone."""

import math
from dataclasses import dataclass
from typing import Literal

from pacenote.config.schema import CanarySettings

CanaryVerdict = Literal["promote", "rollback", "inconclusive"]
TRACKS = ("canary", "stable")
FIGURES = ("requests_per_second", "error_rate", "p99_seconds")
Metrics = dict[str, dict[str, float | None]]  # by track and figure; None where there is no data


@dataclass(frozen=True)
class Judgement:
    verdict: CanaryVerdict
    reasons: list[str]


def judge(metrics: Metrics, limits: CanarySettings) -> Judgement:
    known = {
        (track, name): value for track in TRACKS for name in FIGURES if (value := metrics[track][name]) is not None
    }
    least = limits.min_requests_per_second
    doubts = [
        f"The {track} track has {rate:.6g} requests a second, and a verdict needs {least:g}."
        for track in TRACKS
        if not _within(least, rate := known.get((track, "requests_per_second"), least))
    ]
    if missing := [f"{track}.{name}" for track in TRACKS for name in FIGURES if (track, name) not in known]:
        doubts.append(f"There is no data for {', '.join(missing)}.")
    if doubts:
        return Judgement("inconclusive", doubts)
    (errors, usual_errors), (p99, usual_p99) = ([known[track, name] for track in TRACKS] for name in FIGURES[1:])
    error_rate, latency = f"The error rate of {_percent(errors)}", f"The p99 of {p99:.6g} s"
    rise, ratio = limits.max_error_increase, limits.max_p99_ratio
    checks = [
        (error_rate, errors, limits.max_error_rate, _percent(limits.max_error_rate)),
        (error_rate, errors, usual_errors + rise, f"stable's {_percent(usual_errors)} plus {100 * rise:g} points"),
        (latency, p99, usual_p99 * ratio, f"{ratio:g} times stable's {usual_p99:.6g} s"),
    ]
    if breaches := [f"{what} is over {bound}." for what, value, limit, bound in checks if not _within(value, limit)]:
        return Judgement("rollback", breaches)
    return Judgement("promote", [f"{what} is within {bound}." for what, _, _, bound in checks])


def _within(value: float, limit: float) -> bool:
    """Whether the value is at most the limit, allowing for rounding in floating point."""
    return value <= limit or math.isclose(value, limit, rel_tol=1e-12)


def _percent(rate: float) -> str:
    return f"{100 * rate:.6g}%"
