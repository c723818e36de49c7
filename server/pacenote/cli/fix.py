import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.cli.output import BAD_USAGE, JsonFlag, MaxUsdOption, ModelOption, fail, given
from pacenote.cli.patching import ApplyFlag, OutOption, SourceOption, make_patch
from pacenote.errors import trying_to

if TYPE_CHECKING:
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline.patches.patch import FileChange
    from pacenote.pipeline.patches.result import PatchResult
    from pacenote.pipeline.step import Step


def fix(
    verify: Annotated[
        str, typer.Option(metavar="COMMAND", help="The command that fails, run from the project's root.")
    ],
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="The log from CI; - reads standard input.")] = None,
    run: Annotated[int | None, typer.Option(metavar="ID", help="Fetch the log of this workflow run.")] = None,
    source: SourceOption = None,
    agent: Annotated[
        str, typer.Option(metavar="COMMAND", help="An external agent, which gets the task on standard input.")
    ] = "",
    out: OutOption = None,
    apply: ApplyFlag = False,
    model: ModelOption = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a failing command pass by changing only the source, and print the patch. Your files stay as they are."""
    from pacenote.cli.terminal import carry_out
    from pacenote.pipeline.github import event
    from pacenote.pipeline.patches import fix as fixing
    from pacenote.pipeline.patches.publish import why_not_for
    from pacenote.pipeline.patches.result import TRAJECTORY

    async def make(desk: "CommandContext", step: "Step", result: "PatchResult") -> list["FileChange"]:
        if event.current().run and (reason := why_not_for(event.current())):
            result.end("needless", reason)
            return []
        order = fixing.FixOptions(verify, await _log(log, run, step), agent, out and out / TRAJECTORY)
        return await fixing.fix(step, desk.files, order, desk.terminal, result)

    if not verify.strip():
        fail('Give the command that fails, such as: --verify "pytest -q"', BAD_USAGE)
    flags = given(model=model, max_usd=max_usd, source_paths=source)
    raise typer.Exit(carry_out(make_patch("fix", make, flags, out, apply, as_json)))


async def _log(file: Path | None, run: int | None, step: "Step") -> str:
    from pacenote.pipeline.github.client import GitHub, GitHubError
    from pacenote.pipeline.patches import logs

    if file:
        with trying_to(f"read {file}"), nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as log:
            return logs.of_stream(log)
    try:
        if run:
            async with GitHub() as github:
                return await logs.of_run(github, run)
    except GitHubError as error:  # logs expire, and the command's own output may do
        step.notice(f"The run's log was not fetched. {error}")
    return ""
