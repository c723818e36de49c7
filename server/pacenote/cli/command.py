"""Declares commands that are coroutines, and the options of those that handle a patch."""

from collections.abc import Callable, Coroutine
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

OutOption = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Save the result here, for `pacenote publish`.")]
ApplyFlag = Annotated[bool, typer.Option("--apply", help="Apply an accepted patch to your files.")]
SourceOption = Annotated[
    list[str] | None, typer.Option("--source", metavar="PATTERN", help="Where a fix may write, as in .gitignore.")
]


def async_command(command: Callable[..., Coroutine[Any, Any, int | None]]) -> Callable[..., None]:
    """Lets Typer call an `async def`. What that returns is the exit code."""

    @wraps(command)
    def run(**options: object) -> None:
        from pacenote.cli.terminal import carry_out

        raise typer.Exit(carry_out(command(**options)) or 0)

    return run
