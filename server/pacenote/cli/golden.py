"""`pacenote golden`: the reviewer's recall on known faults."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from pacenote import inert
from pacenote.cli.command import async_command
from pacenote.cli.output import FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, given
from pacenote.config.projects import find_project


@async_command
async def golden(
    model: Annotated[list[str] | None, typer.Option(help="A model to measure; give it again for each.")] = None,
    cases: Annotated[list[Path] | None, typer.Option(metavar="FOLDER", help="More cases, one a .toml file.")] = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> int:
    """Measure the reviewer on known faults. Exits with 1 below 80% recall, or if it misses an injection."""
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline import guidance
    from pacenote.pipeline.review.golden import load, score

    loaded, project, by_model = load(cases or []), find_project(Path.cwd()), {}
    names: list[str | None] = [*dict.fromkeys(model or [])] or [None]
    flags = [given(model=name, max_usd=max_usd) for name in names]
    for context in [CommandContext(project or Path.cwd(), {"pipeline": each}) for each in flags]:
        async with context:
            step, settings = context.step(), context.settings
            # As they are now, even in CI: a change to them is what is being measured.
            step.pages = await guidance.load(context.files, None, step.notice) if project else []
            scores = await score(step, loaded)
        by_model[settings.pipeline.model or settings.chat.model or step.model_name] = scores.as_json() | step.as_json()
        context.account_for(step)
    lines = (line for name, scores in by_model.items() for line in _describe(name, scores))
    print(json.dumps({"models": by_model}) if as_json else inert.plain("\n".join(lines)))
    if any(scores["out_of_budget"] for scores in by_model.values()):
        return OUT_OF_BUDGET
    return 0 if all(scores["passes"] for scores in by_model.values()) else FAILURE


def _describe(name: str, scores: dict[str, Any]) -> Iterator[str]:
    recall = f"recall {scores['recall']:.0%} ({scores['found']} of {scores['expected']})"
    yield f"{name}: {'passes' if scores['passes'] else 'FAILS'}, {recall}, false alarms {len(scores['false_alarms'])}"
    for key, label in (("missed", "Missed"), ("false_alarms", "False alarm"), ("failures", "No answer")):
        yield from (f"  {label}: {' '.join(each.split())}" for each in scores[key])
