"""`pacenote tests`: new tests that raise a file's mutation score."""

import os
from pathlib import Path
from typing import Annotated

import typer

from pacenote.cli.command import ApplyFlag, OutOption, async_command
from pacenote.cli.output import JsonFlag, MaxUsdOption, ModelOption, given


@async_command
async def tests(
    file: Annotated[Path, typer.Argument(help="A Python or Java file of the source.")],
    command: Annotated[str | None, typer.Option(help="What runs the tests; by default pytest or Maven.")] = None,
    pit_command: Annotated[str | None, typer.Option(help="For Java: what has PIT write mutations.xml.")] = None,
    out: OutOption = None,
    apply: ApplyFlag = False,
    model: ModelOption = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> int:
    """Write tests that raise a file's mutation score by 5 points, and print the patch. Your files stay as they are."""
    from pacenote.cli.patching import patch_job
    from pacenote.pipeline.testing.writer import write_tests

    flags = given(model=model, max_usd=max_usd, test_command=command, pit_command=pit_command)
    async with patch_job("tests", flags, out, apply, as_json) as job:
        files = job.context.files
        name = files.name_of(files.resolve(os.path.relpath(file, files.root)))
        job.changes = await write_tests(job.step, files, name, "", job.result)
    return job.exit_code
