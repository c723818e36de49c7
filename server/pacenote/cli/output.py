"""Results go to stdout; progress and errors to stderr."""

import sys
from typing import Annotated, NoReturn

import typer

FAILURE, BAD_USAGE = 1, 2
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fail(message: object, code: int) -> NoReturn:
    tell(f"pacenote: {message}")
    raise typer.Exit(code)
