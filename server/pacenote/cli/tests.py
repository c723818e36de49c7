import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacenote.cli.output import JsonFlag, MaxUsdOption, ModelOption, given
from pacenote.cli.patching import ApplyFlag, OutOption, make_patch

if TYPE_CHECKING:
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline.patches.patch import FileChange
    from pacenote.pipeline.patches.result import PatchResult
    from pacenote.pipeline.step import Step


def tests(
    file: Annotated[Path, typer.Argument(help="A Python or Java file of the source.")],
    command: Annotated[str | None, typer.Option(help="What runs the tests; by default pytest or Maven.")] = None,
    pit_command: Annotated[str | None, typer.Option(help="For Java: what has PIT write mutations.xml.")] = None,
    out: OutOption = None,
    apply: ApplyFlag = False,
    model: ModelOption = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write tests that raise a file's mutation score by 5 points, and print the patch. Your files stay as they are."""
    from pacenote.cli.terminal import carry_out
    from pacenote.pipeline.testing.writer import write_tests

    async def make(desk: "CommandContext", step: "Step", result: "PatchResult") -> list["FileChange"]:
        name = desk.files.name_of(desk.files.resolve(os.path.relpath(file, desk.files.root)))
        return await write_tests(step, desk.files, name, "", result)

    flags = given(model=model, max_usd=max_usd, test_command=command, pit_command=pit_command)
    raise typer.Exit(carry_out(make_patch("tests", make, flags, out, apply, as_json)))
