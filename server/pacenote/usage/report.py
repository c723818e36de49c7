"""Sums usage rows into the figures that `pacenote stats` prints."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from pacenote.usage.records import NextEditRow, RequestsRow, SpendingRow, SuggestionRow, UsageRow

MOST_DAYS_ONE_BY_ONE = 14


@dataclass(frozen=True)
class Figures:
    shown: int
    accepted: int
    partly_accepted: int
    rejected: int
    characters_accepted: int
    characters_checked: int  # of those, the ones looked for again a minute later
    characters_kept: int
    latency_ms: dict[str, int | None]
    requests: int
    prompt_tokens: int
    answer_tokens: int
    dollars: float  # for the requests whose price is known
    unpriced_requests: int


@dataclass(frozen=True)
class NextEditFigures:
    shown: int
    accepted: int
    dismissed: int
    latency_ms: dict[str, int | None]


@dataclass(frozen=True)
class UsageReport:
    days: int
    total: Figures
    by_feature: dict[str, Figures]
    by_model: dict[str, Figures]
    by_language: dict[str, Figures]  # this and the next are of ghost text alone
    by_source: dict[str, Figures]
    trend_by: str
    trend: dict[str, Figures]  # by each day's date, or each week's Monday
    next_edits: dict[str, NextEditFigures]  # by rule


def report(rows: Sequence[UsageRow], days: int, next_edits: Sequence[NextEditRow] = ()) -> UsageReport:
    is_weekly = days > MOST_DAYS_ONE_BY_ONE

    def period(row: UsageRow) -> str:
        day = date.fromtimestamp(row.at)
        return (day - timedelta(day.weekday() * is_weekly)).isoformat()

    def source(row: UsageRow) -> str:
        return row.source if isinstance(row, SuggestionRow) else "model" if isinstance(row, RequestsRow) else ""

    return UsageReport(
        days,
        _figures(rows),
        _grouped(rows, lambda row: row.feature if isinstance(row, SpendingRow) else "completion"),
        _grouped(rows, lambda row: row.model),
        _grouped(rows, lambda row: "" if isinstance(row, SpendingRow) else row.language),
        _grouped(rows, source),
        "week" if is_weekly else "day",
        _grouped(rows, period),
        {rule: _of_rule(rule, next_edits) for rule in sorted({row.rule for row in next_edits})},
    )


def _of_rule(rule: str, rows: Sequence[NextEditRow]) -> NextEditFigures:
    own = [row for row in rows if row.rule == rule]
    outcomes = Counter(row.outcome for row in own)
    return NextEditFigures(len(own), outcomes["accepted"], outcomes["dismissed"], _latencies(own))


def _latencies(rows: Sequence[SuggestionRow | NextEditRow]) -> dict[str, int | None]:
    waits = sorted(row.milliseconds for row in rows)
    return {f"p{n}": waits[math.ceil(len(waits) * n / 100) - 1] if waits else None for n in (50, 95, 99)}


def _grouped(rows: Sequence[UsageRow], key: Callable[[UsageRow], str]) -> dict[str, Figures]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return {name: _figures(groups[name]) for name in sorted(groups) if name}


def _figures(rows: Sequence[UsageRow]) -> Figures:
    shown = [row for row in rows if isinstance(row, SuggestionRow)]
    spent = [row for row in rows if not isinstance(row, SuggestionRow)]
    outcomes = Counter(row.outcome for row in shown)
    return Figures(
        shown=len(shown),
        accepted=outcomes["accepted"],
        partly_accepted=outcomes["partial"],
        rejected=outcomes["rejected"],
        characters_accepted=sum(row.accepted_characters for row in shown),
        characters_checked=sum(row.accepted_characters for row in shown if row.kept_characters is not None),
        characters_kept=sum(row.kept_characters or 0 for row in shown),
        latency_ms=_latencies(shown),
        requests=sum(map(_requests, spent)),
        prompt_tokens=sum(row.prompt_tokens for row in spent),
        answer_tokens=sum(row.answer_tokens for row in spent),
        dollars=round(sum(row.dollars or 0 for row in spent), 6),
        unpriced_requests=sum(_requests(row) for row in spent if row.dollars is None),
    )


def _requests(row: RequestsRow | SpendingRow) -> int:
    return row.requests if isinstance(row, RequestsRow) else 1
