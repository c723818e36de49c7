"""`pacenote stats`: the usage figures, as tables."""

import json
from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from typing import Annotated

import typer

from pacenote.cli.output import JsonFlag
from pacenote.usage.report import Figures, UsageReport, report


def stats(
    days: Annotated[int, typer.Option(min=1, max=3660, help="How far to look back; 1 is today.")] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Show how suggestions have fared, and what every model has cost. The figures never leave this machine."""
    from pacenote.usage import store

    since = datetime.combine(date.today() - timedelta(days - 1), time()).timestamp()
    suggestions, requests = store.read(since)
    figures = report([*suggestions, *requests], days, store.read_next_edits(since))
    if as_json:
        print(json.dumps(asdict(figures) | {"file": str(store.usage_file())}))
    elif suggestions or requests or figures.next_edits:
        print(_describe(figures))
    else:
        print(f"Nothing was recorded {_span(days)}. Figures gather as you use Pacenote, if usage.enabled is true.")


def _describe(report: UsageReport) -> str:
    total = report.total
    waits = ", ".join(f"{name} {value:,} ms" for name, value in total.latency_ms.items() if value is not None)
    unpriced = f"; {total.unpriced_requests:,} requests have no input_price and output_price"
    summary = {
        "Shown": f"{total.shown:,} {_span(report.days)}",
        "Accepted": f"{total.accepted:,} ({_share(total.accepted, total.shown)})",
        "Partly accepted": f"{total.partly_accepted:,} ({_share(total.partly_accepted, total.shown)})",
        "Rejected": f"{total.rejected:,} ({_share(total.rejected, total.shown)})",
        "Characters": f"{total.characters_accepted:,} accepted, {total.characters_kept:,} still there a minute later",
        "Latency": waits or "-",
        "Tokens": f"about {total.prompt_tokens:,} read and {total.answer_tokens:,} written",
        "Cost": _cost(total) + (unpriced if total.unpriced_requests else ""),
    }
    groups = {
        "Feature": report.by_feature,
        "Model": report.by_model,
        "Language": report.by_language,
        "Source": report.by_source,
        "Week of" if report.trend_by == "week" else "Day": report.trend,
    }
    tables = filter(None, (_tables(groups), _next_edits(report)))
    return "\n".join([*(f"{title:17}{text}" for title, text in summary.items()), *tables])


def _next_edits(report: UsageReport) -> str:
    rows = [[], ["Next edit", "Shown", "Taken", "Dismissed", "p50 ms", "p95 ms"]]
    for rule, each in report.next_edits.items():
        shares = (_share(count, each.shown) for count in (each.accepted, each.dismissed))
        rows.append([rule, f"{each.shown:,}", *shares, *(f"{each.latency_ms[name]:,}" for name in ("p50", "p95"))])
    return _aligned(rows) if report.next_edits else ""


def _tables(groups: dict[str, dict[str, Figures]]) -> str:
    rows: list[list[str]] = []
    for title, group in groups.items():
        if group:
            rows += [[], [title, "Shown", "Whole", "Part", "Chars", "Kept", "p50 ms", "p95 ms", "Tokens", "Cost"]]
            rows += [[name, *_cells(figures)] for name, figures in group.items()]
    return _aligned(rows)


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*filter(None, rows), strict=True)]
    return "\n".join(
        "  ".join(cell.rjust(widths[n]) if n else cell.ljust(widths[0]) for n, cell in enumerate(row)) for row in rows
    )


def _cells(figures: Figures) -> list[str]:
    return [
        f"{figures.shown:,}",
        _share(figures.accepted, figures.shown),
        _share(figures.partly_accepted, figures.shown),
        f"{figures.characters_accepted:,}",
        _share(figures.characters_kept, figures.characters_checked),
        *(f"{figures.latency_ms[name]:,}" if figures.shown else "-" for name in ("p50", "p95")),
        f"{figures.prompt_tokens + figures.answer_tokens:,}",
        _cost(figures),
    ]


def _cost(figures: Figures) -> str:
    dollars = f"${figures.dollars:,.{4 if 0 < figures.dollars < 0.01 else 2}f}"
    if figures.unpriced_requests:
        return f"over {dollars}" if figures.dollars else "unknown"
    return dollars


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "-"


def _span(days: int) -> str:
    return "today" if days == 1 else f"in the last {days} days"
