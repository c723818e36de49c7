"""What `fix` and `tests` share: their options, and how a patch is handed over."""

import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacenote.cli.output import FAILURE, OUT_OF_BUDGET

if TYPE_CHECKING:
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline.patches.patch import FileChange
    from pacenote.pipeline.patches.result import PatchKind, PatchResult
    from pacenote.pipeline.step import Step

OutOption = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save the result here, for `pacenote publish`.")]
ApplyFlag = Annotated[bool, typer.Option("--apply", help="Apply an accepted patch to your files.")]
SourceOption = Annotated[
    list[str] | None, typer.Option("--source", metavar="PATTERN", help="Where a fix may write, as in .gitignore.")
]
CODES = {"accepted": 0, "needless": 0, "inconclusive": OUT_OF_BUDGET, "budget": OUT_OF_BUDGET}
Make = Callable[["CommandContext", "Step", "PatchResult"], Awaitable[list["FileChange"]]]


async def make_patch(
    kind: "PatchKind", make: Make, flags: dict[str, Any], out: Path | None, apply: bool, as_json: bool
) -> int:
    from pacenote.cli.context import CommandContext
    from pacenote.config.projects import project_here
    from pacenote.pipeline import guidance
    from pacenote.pipeline.github import event
    from pacenote.pipeline.patches import patch, result
    from pacenote.pipeline.repository import Repository
    from pacenote.workspace import git

    if out:
        result.clear(out)
    async with CommandContext(project_here(), {"pipeline": flags}) as desk:
        step, made = desk.step(), result.PatchResult(kind, Repository(desk.files.root).find("HEAD") or "")
        try:
            step.pages = await guidance.load(desk.files, event.current().base, step.notice)
            if out and git.ask(desk.files.root, "status", "--porcelain"):
                step.notice("The check ran with changes that are not committed, and are not in the patch.")
            if desk.files.root != Path.cwd().resolve():
                step.tell(f"Commands run from the project's root, {desk.files.root}")
            changes = await make(desk, step, made)
            _show(made, desk, step, as_json)  # before it is saved, so that a full disk cannot lose the patch
        finally:
            if out:
                result.save(made, out)
    if apply and changes:
        await patch.apply(desk.files, changes)
        desk.terminal.write(f"Changed {', '.join(change.name for change in changes)}.")
    return CODES.get(made.outcome, FAILURE)


def _show(made: "PatchResult", desk: "CommandContext", step: "Step", as_json: bool) -> None:
    from pacenote import inert

    accepted = made.patch if made.outcome == "accepted" else ""
    if as_json:
        print(json.dumps(made.as_json() | {"patch": accepted}))
    else:
        sys.stdout.buffer.write((inert.plain(accepted) if sys.stdout.isatty() else accepted).encode())
    sys.stdout.flush()
    for line in filter(None, [made.summary, made.reason, made.trajectory and f"The trajectory: {made.trajectory}"]):
        desk.terminal.write(line)
    desk.account_for(step)
