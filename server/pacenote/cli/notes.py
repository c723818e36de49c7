"""`pacenote notes`: release notes from the log."""

import asyncio
import json
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import typer

from pacenote import inert
from pacenote.cli.command import async_command
from pacenote.cli.output import FAILURE, JsonFlag, MaxUsdOption, ModelOption, fail, given, tell


@async_command
async def notes(
    span: Annotated[str, typer.Argument(metavar="FROM..TO", help="A lone TO starts at the tag before it.")],
    post: Annotated[bool, typer.Option("--post", help="Create or update the draft release of the tag TO.")] = False,
    model: ModelOption = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write release notes from the log, the diffstat and new migrations."""
    from pacenote.cli.context import CommandContext
    from pacenote.cli.terminal import draw
    from pacenote.pipeline import guidance
    from pacenote.pipeline.github.client import GitHub
    from pacenote.pipeline.notes import history, items, release
    from pacenote.pipeline.repository import Repository

    repository, flags = Repository.around(Path.cwd()), given(model=model, max_usd=max_usd)
    async with CommandContext(repository.root, {"pipeline": flags}) as context, AsyncExitStack() as stack:
        step, log = context.step(), await asyncio.to_thread(history.gather, context.files, span)
        tag = release.tag_of(repository, log.end) if post else ""
        github = await stack.enter_async_context(GitHub()) if post else None
        if github and (existing := await release.find(github, tag)) and not existing["draft"]:
            fail(f"The release {tag} has been published, so it was left alone.", FAILURE)
        step.tell(f"Commits since {log.start or 'the start'}: {len(log.commits):,}")
        stack.callback(context.account_for, step)
        step.pages = await guidance.load(context.files, log.end if post else None, step.notice)
        written, url = await items.write_notes(step, log), ""
        if not as_json:  # before posting, which may fail
            draw(items.markdown(written, inert.markdown))
        if github and written:
            tell(url := await release.post(github, step, tag, repository.commit(log.end), written))
        if as_json:
            print(json.dumps({"items": [item.model_dump() for item in written], "url": url, **step.as_json()}))
