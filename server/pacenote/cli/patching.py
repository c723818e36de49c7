"""What `fix` and `tests` do before and after making their patch."""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pacenote import inert
from pacenote.cli.context import CommandContext
from pacenote.cli.output import FAILURE, OUT_OF_BUDGET
from pacenote.config.projects import project_here
from pacenote.pipeline import guidance
from pacenote.pipeline.github import event
from pacenote.pipeline.patches import patch, result
from pacenote.pipeline.repository import Repository
from pacenote.pipeline.step import Step
from pacenote.workspace import git

CODES = {"accepted": 0, "needless": 0, "inconclusive": OUT_OF_BUDGET, "budget": OUT_OF_BUDGET}


@dataclass
class PatchJob:
    context: CommandContext
    step: Step
    result: result.PatchResult
    changes: list[patch.FileChange] = field(default_factory=list)  # the accepted ones

    @property
    def exit_code(self) -> int:
        return CODES.get(self.result.outcome, FAILURE)


@asynccontextmanager
async def patch_job(
    kind: result.PatchKind, flags: dict[str, Any], out: Path | None, apply: bool, as_json: bool
) -> AsyncIterator[PatchJob]:
    """The block fills in the job. Its patch is then printed, and saved or applied if that was asked for."""
    if out:
        result.clear(out)
    async with CommandContext(project_here(), {"pipeline": flags}) as context:
        step, files = context.step(), context.files
        job = PatchJob(context, step, result.PatchResult(kind, Repository(files.root).find("HEAD") or ""))
        try:
            step.pages = await guidance.load(files, event.current().base, step.notice)
            if out and git.ask(files.root, "status", "--porcelain"):
                step.notice("The check ran with changes that are not committed, and are not in the patch.")
            if files.root != Path.cwd().resolve():
                step.tell(f"Commands run from the project's root, {files.root}")
            yield job
            _show(job.result, context, step, as_json)  # before it is saved, so that a full disk cannot lose the patch
        finally:
            if out:
                result.save(job.result, out)
    if apply and job.changes:
        await patch.apply(files, job.changes)
        context.terminal.write(f"Changed {', '.join(change.name for change in job.changes)}.")


def _show(made: result.PatchResult, context: CommandContext, step: Step, as_json: bool) -> None:
    accepted = made.patch if made.outcome == "accepted" else ""
    if as_json:
        print(json.dumps(made.as_json() | {"patch": accepted}))
    else:
        sys.stdout.buffer.write((inert.plain(accepted) if sys.stdout.isatty() else accepted).encode())
    sys.stdout.flush()
    for line in filter(None, [made.summary, made.reason, made.trajectory and f"The trajectory: {made.trajectory}"]):
        context.terminal.write(line)
    context.account_for(step)
