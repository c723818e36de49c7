"""A report's figures as sentences and tables, which the terminal and the page both show."""

from dataclasses import dataclass

from pacenote.lab.metrics import HIGHER_IS_BETTER
from pacenote.lab.statistics.verdict import NARROW_SCOPE
from pacenote.models.base import Json

NOT_TESTABLE = "not testable"
LABELS = {
    "success": "Success",
    "similarity": "Edit similarity",
    "seconds": "Seconds",
    "tokens": "Tokens",
    "lint": "Lint",
}
LENSES = {"all": "All runs", "completed": "Completed runs (exploratory)", "successes": "Successes (exploratory)"}
POOLED = "These pool runs across scenarios, and their p-values are not corrected. Only the verdict is."


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: list[str]
    rows: list[list[str]]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def level(value: float | None, metric: str) -> str:
    return "-" if value is None else f"{value:.1%}" if metric in HIGHER_IS_BETTER else number(value)


def signed(value: float, metric: str) -> str:
    return f"{100 * value:+.1f}" if metric in HIGHER_IS_BETTER else "+" * (value >= 0) + number(value)


def p_value(p: float | None) -> str:
    return NOT_TESTABLE if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def headline(report: Json) -> str:
    if not report["finished"]:
        return f"{report['runs']:,} of {report['planned']:,} runs are done. There is no verdict until all are."
    cost = "cost unknown" if report["usd"] is None else f"${report['usd']:.2f}" if report["usd"] else "no cost"
    primary = LABELS[report["primary"]].lower()
    narrow = [name for name, arm in report["arms"].items() if arm["scope"]]
    return (
        f"{report['runs']:,} runs, {cost}. The primary metric is {primary}, and the control is {report['control']}."
        + f" The verdict on {', '.join(narrow)} holds {NARROW_SCOPE}." * bool(narrow)
    )


def verdict(arm: Json) -> str:
    return " ".join(filter(None, [arm["verdict"], arm["scope"]]))


def reasons(arm: Json, metric: str) -> str:
    """The difference, interval and test behind one verdict, in sentences."""
    if arm["difference"] is None:
        return f"It is {NOT_TESTABLE}: no scenario has a figure for both it and the control."
    unit = "points" if metric in HIGHER_IS_BETTER else "lint findings" if metric == "lint" else metric
    interval = arm["interval"] and " (95% interval {} to {})".format(*(signed(end, metric) for end in arm["interval"]))
    tested = NOT_TESTABLE if arm["p"] is None else f"{p_value(arm['holm_p'])}, by {arm['test']} with Holm's correction"
    if arm["scenarios"] <= 1:
        scope = " This holds for that one scenario alone."
    elif arm["scope"]:
        scope = f" This holds for these {arm['scenarios']} scenarios, which are too few to speak for others."
    else:
        scope = f" Over {arm['scenarios']} scenarios."
    said = f"{signed(arm['difference'], metric)} {unit}{interval or ''}; {tested}.{scope}"
    if needed := arm["needed"]:
        spread = f", over {needed['scenarios']:,} scenarios," * (needed["scenarios"] > 1)
        gap = f"{signed(needed['gap'], metric).removeprefix('+')} {unit}"
        return f"{said} A new experiment with about {needed['runs']:,} runs an arm{spread} would settle a gap of {gap}."
    is_open: bool = arm["verdict"] == "inconclusive"
    return said + " These runs vary too little to say how many would settle it." * is_open


def lens_tables(report: Json) -> dict[str, ReportTable]:
    def cell(name: str, figure: Json, metric: str) -> str:
        is_tested: bool = report["finished"] and name != report["control"]
        if is_tested and figure["mean"] is None:
            return NOT_TESTABLE
        return level(figure["mean"], metric) + f" ({p_value(figure['p'])})" * is_tested

    tables = {}
    for lens, title in LENSES.items():
        metrics = [metric for metric in report["metrics"] if (lens, metric) != ("successes", "success")]
        kinds = ["timeout", "error"] * (lens == "all")
        rows = [
            [name, f"{arm['runs']:,}", *(str(arm["outcomes"].get(kind, 0)) for kind in kinds)]
            + [cell(name, arm[metric], metric) for metric in metrics]
            for name, arm in report["lenses"][lens]["arms"].items()
        ]
        header = ["Arm", "Runs", *(f"{kind.capitalize()}s" for kind in kinds), *(LABELS[each] for each in metrics)]
        tables[lens] = ReportTable(title, header, rows)
    return tables


def tool_tables(report: Json) -> list[ReportTable]:
    def rho(found: Json) -> str:
        return NOT_TESTABLE if found["rho"] is None else f"{found['rho']:+.2f} ({p_value(found['p'])})"

    rows = [
        [
            *(arm, name, f"{tool['adoption']:.0%}", level(tool["in_successes"], ""), level(tool["in_failures"], "")),
            *(p_value(tool["mann_whitney_p"]), rho(tool["spearman"]["seconds"]), rho(tool["spearman"]["tokens"])),
        ]
        for arm, tools in report["tools"]["arms"].items()
        for name, tool in tools.items()
    ]
    header = ["Arm", "Tool", "Used in", "Calls a success", "Calls a failure", "Mann-Whitney", "ρ, seconds", "ρ, tokens"]
    return [ReportTable("Tools (exploratory)", header, rows)] * bool(rows)


def as_text(report: Json) -> str:
    """The report as Markdown that also reads well unrendered."""
    arms = report["arms"].items() if report["finished"] else ()
    verdicts = [f"- {name}: {verdict(arm)}. {reasons(arm, report['primary'])}" for name, arm in arms]
    every = (*lens_tables(report).values(), *tool_tables(report))
    tables = [f"## {table.title}\n\n{_aligned(table)}" for table in every]
    parts = [f"# {report['name']}", headline(report), "\n".join(verdicts), *report["notices"], *tables]
    return "\n\n".join(filter(None, [*parts, POOLED * report["finished"]]))


def _aligned(table: ReportTable) -> str:
    rows = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
