"""Interval plots, as positions in per cent for the page to draw."""

from dataclasses import dataclass

from pacenote.lab.metrics import HIGHER_IS_BETTER
from pacenote.lab.reporting import words
from pacenote.models.base import Json

PlotPoint = tuple[str, float, tuple[float, float] | None, str]  # a label, a value, its interval and a style


@dataclass(frozen=True)
class PlotRow:
    label: str
    text: str
    at: float
    span: tuple[float, float] | None
    style: str


@dataclass(frozen=True)
class Plot:
    title: str
    rows: list[PlotRow]
    ticks: list[str]  # evenly spaced
    zero: float | None = None


def of_verdicts(report: Json) -> list[Plot]:
    metric, arms = report["primary"], report["arms"].items() if report["finished"] else ()
    points = [(name, a["difference"], a["interval"], a["verdict"]) for name, a in arms if a["difference"] is not None]
    reach = max((abs(end) for _, value, interval, _ in points for end in interval or [value]), default=0) or 1
    reach = min(reach, 1) if metric in HIGHER_IS_BETTER else reach
    unit, side = (", in points", "right") if metric in HIGHER_IS_BETTER else ("", "left")
    title = f"{words.LABELS[metric]}, against the control{unit}; {side} is better"
    rows = _rows(points, -reach, reach, [words.signed(value, metric) for _, value, _, _ in points])
    ticks = [words.signed(-reach, metric), "0", words.signed(reach, metric)]
    return [Plot(title, rows, ticks, 50)] * bool(points)


def of_lens(report: Json, lens: str) -> list[Plot]:
    plots = []
    for metric in (metric for metric in report["metrics"] if (lens, metric) != ("successes", "success")):
        figures = ((name, arm[metric]) for name, arm in report["lenses"][lens]["arms"].items())
        points = [(name, each["mean"], each["interval"], "") for name, each in figures if each["mean"] is not None]
        highest = max((max(interval or [value]) for _, value, interval, _ in points), default=0) or 1
        top = 1 if metric in HIGHER_IS_BETTER else highest
        rows = _rows(points, 0, top, [words.level(value, metric) for _, value, _, _ in points])
        plots += [Plot(words.LABELS[metric], rows, ["0", words.level(top, metric)])] * bool(rows)
    return plots


def _rows(points: list[PlotPoint], low: float, high: float, texts: list[str]) -> list[PlotRow]:
    def at(value: float) -> float:
        return round(100 * min(max((value - low) / (high - low), 0), 1), 2)

    return [
        PlotRow(label, text, at(value), interval and (at(interval[0]), at(interval[1])), style)
        for (label, value, interval, style), text in zip(points, texts, strict=True)
    ]
