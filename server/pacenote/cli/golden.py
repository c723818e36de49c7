import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pacenote.cli.output import FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, given


def golden(
    model: Annotated[list[str] | None, typer.Option(help="A model to measure; give it again for each.")] = None,
    cases: Annotated[list[Path] | None, typer.Option(metavar="FOLDER", help="More cases, one a .toml file.")] = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the reviewer on known faults. Exits with 1 below 80% recall, or if it misses an injection."""
    from pacenote import inert
    from pacenote.cli.terminal import carry_out

    by_model = carry_out(_run([*dict.fromkeys(model or [])] or [None], cases or [], max_usd))
    if as_json:
        print(json.dumps({"models": by_model}))
    else:
        print(inert.plain("\n".join(line for name, marks in by_model.items() for line in _told(name, marks))))
    if any(marks["out_of_budget"] for marks in by_model.values()):
        raise typer.Exit(OUT_OF_BUDGET)
    raise typer.Exit(0 if all(marks["passes"] for marks in by_model.values()) else FAILURE)


def _told(name: str, marks: dict[str, Any]) -> Iterator[str]:
    recall = f"recall {marks['recall']:.0%} ({marks['found']} of {marks['expected']})"
    yield f"{name}: {'passes' if marks['passes'] else 'FAILS'}, {recall}, false alarms {len(marks['false_alarms'])}"
    for key, label in (("missed", "Missed"), ("false_alarms", "False alarm"), ("failures", "No answer")):
        yield from (f"  {label}: {' '.join(each.split())}" for each in marks[key])


async def _run(models: list[str | None], folders: list[Path], max_usd: float | None) -> dict[str, dict[str, Any]]:
    from pacenote.cli.context import CommandContext
    from pacenote.config.projects import find_project
    from pacenote.pipeline import guidance
    from pacenote.pipeline.review.golden import load, mark

    cases, project, by_model = load(folders), find_project(Path.cwd()), {}
    for desk in [
        CommandContext(project or Path.cwd(), {"pipeline": given(model=name, max_usd=max_usd)}) for name in models
    ]:
        async with desk:
            step = desk.step()
            # As they are now, even in CI: a change to them is what is being measured.
            step.pages = await guidance.load(desk.files, None, step.notice) if project else []
            marks = await mark(step, cases)
        by_model[desk.settings.pipeline.model or desk.settings.chat.model or step.model_name] = (
            marks.as_json() | step.as_json()
        )
        desk.account_for(step)
    return by_model
