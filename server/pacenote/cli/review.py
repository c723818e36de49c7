import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pacenote.cli.output import BAD_USAGE, FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, ModelOption, fail, given


def review(
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Review all since this branch left REV. Else, what is uncommitted."),
    ] = None,
    post: Annotated[bool, typer.Option("--post", help="Review a pull request, and post the findings on it.")] = False,
    pr: Annotated[int | None, typer.Option(min=1, help="Which one, outside its own workflow.")] = None,
    description: Annotated[str, typer.Option(help="What the change is for.", show_default=False)] = "",
    model: ModelOption = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Review a change. Exits with 0 whatever it finds, and also if the model's provider is down."""
    from pacenote.cli.terminal import carry_out

    if (pr and not post) or (post and description):
        fail("--pr goes only with --post, and --description only without it.", BAD_USAGE)
    if base and ".." in base:
        fail("--base takes one revision, and reviews all since then. For A..B, check out B and give A.", BAD_USAGE)
    raise typer.Exit(carry_out(_run(base, post, pr, description, given(model=model, max_usd=max_usd), as_json)))


async def _run(
    base: str | None, post: bool, pr: int | None, description: str, flags: dict[str, Any], as_json: bool
) -> int:
    from pacenote.cli.context import CommandContext
    from pacenote.cli.terminal import draw
    from pacenote.pipeline import guidance
    from pacenote.pipeline.github import event
    from pacenote.pipeline.github.client import GitHub
    from pacenote.pipeline.repository import Repository
    from pacenote.pipeline.review import change_set, posting, reviewer

    async with CommandContext(Repository.around(Path.cwd()).root, {"pipeline": flags}) as desk:
        step, started_for = desk.step(), event.current()
        if not post:
            found = await change_set.of_working_tree(
                desk.files, base or (started_for.base if started_for.pull else None)
            )
            found.description = description or started_for.description
            step.pages = await guidance.load(desk.files, found.base, step.notice)
            result = await reviewer.review(step, found)
        elif number := pr or started_for.pull:
            async with GitHub() as github:
                result = await posting.review_and_post(step, desk.files, github, number, base)
        else:
            fail("--post needs --pr, except in a workflow that a pull request has started.", BAD_USAGE)
    if as_json:
        print(json.dumps(result.as_json() | step.as_json()))
        if result.reason:
            desk.terminal.write(f"{result.warning} {result.reason}".strip(), "yellow")
    else:
        draw(result.markdown())
    desk.account_for(step)
    return {"error": FAILURE, "budget": OUT_OF_BUDGET}.get(result.outcome, 0)
