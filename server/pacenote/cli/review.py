"""`pacenote review`: findings on a change, printed or posted."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pacenote.cli.command import async_command
from pacenote.cli.output import BAD_USAGE, FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, ModelOption, fail, given


@async_command
async def review(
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
) -> int:
    """Review a change. Exits with 0 whatever it finds, and also if the model's provider is down."""
    from pacenote.cli.context import CommandContext
    from pacenote.cli.terminal import draw
    from pacenote.pipeline import guidance
    from pacenote.pipeline.github import event
    from pacenote.pipeline.github.client import GitHub
    from pacenote.pipeline.repository import Repository
    from pacenote.pipeline.review import change_set, posting, reviewer

    if (pr and not post) or (post and description):
        fail("--pr goes only with --post, and --description only without it.", BAD_USAGE)
    if base and ".." in base:
        fail("--base takes one revision, and reviews all since then. For A..B, check out B and give A.", BAD_USAGE)
    flags = given(model=model, max_usd=max_usd)
    async with CommandContext(Repository.around(Path.cwd()).root, {"pipeline": flags}) as context:
        step, started_for = context.step(), event.current()
        if not post:
            base = base or (started_for.base if started_for.pull else None)
            changes = await change_set.of_working_tree(context.files, base)
            changes.description = description or started_for.description
            step.pages = await guidance.load(context.files, changes.base, step.notice)
            result = await reviewer.review(step, changes)
        elif number := pr or started_for.pull:
            async with GitHub() as github:
                result = await posting.review_and_post(step, context.files, github, number, base)
        else:
            fail("--post needs --pr, except in a workflow that a pull request has started.", BAD_USAGE)
    if as_json:
        print(json.dumps(result.as_json() | step.as_json()))
        if result.reason:
            context.terminal.write(f"{result.warning} {result.reason}".strip(), "yellow")
    else:
        draw(result.markdown())
    context.account_for(step)
    return {"error": FAILURE, "budget": OUT_OF_BUDGET}.get(result.outcome, 0)
