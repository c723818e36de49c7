import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pacenote.cli.output import BAD_USAGE, FAILURE, JsonFlag, fail, given
from pacenote.cli.patching import SourceOption

if TYPE_CHECKING:
    from pacenote.pipeline.patches.publish import Published
    from pacenote.pipeline.patches.result import PatchKind


def publish(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="What `fix` or `tests` saved with --out.")],
    only: Annotated[Literal["fix", "tests"] | None, typer.Option(help="Refuse the other kind of patch.")] = None,
    source: SourceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check a patch again, without running it, and open a draft pull request for it."""
    from pacenote import inert
    from pacenote.cli.terminal import carry_out

    published = carry_out(_run(folders, only, given(source_paths=source)))
    print(json.dumps(asdict(published)) if as_json else inert.plain(f"{published.reason} {published.url}".strip()))
    raise typer.Exit(FAILURE if published.outcome == "rejected" else 0)


async def _run(folders: list[Path], only: "PatchKind | None", flags: dict[str, Any]) -> "Published":
    import os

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
    desk = CommandContext(repository.root, {"pipeline": flags})
    return await publishing.publish(desk.files, desk.settings, folders, target, only)
