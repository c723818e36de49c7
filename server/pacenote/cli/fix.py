"""`pacenote fix`: from a failing command to a patch."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from pacenote.cli.command import ApplyFlag, OutOption, SourceOption, async_command
from pacenote.cli.output import BAD_USAGE, JsonFlag, MaxUsdOption, ModelOption, fail, given
from pacenote.errors import trying_to


@async_command
async def fix(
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
) -> int:
    """Make a failing command pass by changing only the source, and print the patch. Your files stay as they are."""
    from pacenote.cli.patching import patch_job
    from pacenote.pipeline.github import event
    from pacenote.pipeline.patches import fix as fixing
    from pacenote.pipeline.patches.publish import why_not_for
    from pacenote.pipeline.patches.result import TRAJECTORY

    if not verify.strip():
        fail('Give the command that fails, such as: --verify "pytest -q"', BAD_USAGE)
    async with patch_job("fix", given(model=model, max_usd=max_usd, source_paths=source), out, apply, as_json) as job:
        if event.current().run and (reason := why_not_for(event.current())):
            job.result.end("needless", reason)
        else:
            options = fixing.FixOptions(verify, await _log(log, run, job.step.notice), agent, out and out / TRAJECTORY)
            job.changes = await fixing.fix(job.step, job.context.files, options, job.context.terminal, job.result)
    return job.exit_code


async def _log(file: Path | None, run: int | None, notice: Callable[[str], None]) -> str:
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
        notice(f"The run's log was not fetched. {error}")
    return ""
