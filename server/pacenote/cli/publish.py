"""`pacenote publish`: a draft pull request for a saved patch."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from pacenote import inert
from pacenote.cli.command import SourceOption, async_command
from pacenote.cli.output import BAD_USAGE, FAILURE, JsonFlag, fail, given


@async_command
async def publish(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="What `fix` or `tests` saved with --out.")],
    only: Annotated[Literal["fix", "tests"] | None, typer.Option(help="Refuse the other kind of patch.")] = None,
    source: SourceOption = None,
    as_json: JsonFlag = False,
) -> int:
    """Check a patch again, without running it, and open a draft pull request for it."""
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline.github import event
    from pacenote.pipeline.patches import publish as publishing
    from pacenote.pipeline.repository import Repository

    repository, target = Repository.around(Path.cwd()), event.current()
    if not target.commit:
        here = repository.commit("HEAD"), repository.text("branch", "--show-current")
        target = event.WorkflowEvent(*here, os.environ.get("GITHUB_REPOSITORY", ""))
    if not target.branch:
        fail("There is no branch for the pull request to go into. Check one out.", BAD_USAGE)
    context = CommandContext(repository.root, {"pipeline": given(source_paths=source)})
    published = await publishing.publish(context.files, context.settings, folders, target, only)
    print(json.dumps(asdict(published)) if as_json else inert.plain(f"{published.reason} {published.url}".strip()))
    return FAILURE if published.outcome == "rejected" else 0
