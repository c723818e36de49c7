"""`pacenote chat`: its arguments. The conversation is in `dialogue.py`."""

from typing import Annotated

import typer

from pacenote.cli.output import JsonFlag, ModelOption


def chat(
    message: Annotated[str, typer.Argument(help="A question, an instruction, or a command such as /fix.")],
    file: Annotated[
        str | None, typer.Option(metavar="FILE[:FROM-TO]", help="The code that it is about; lines count from 1.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Apply a proposed edit without asking.")] = False,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask about code, or for an edit. In a terminal it takes follow-ups, until an empty line."""
    from pacenote.cli.dialogue import converse
    from pacenote.cli.terminal import carry_out

    raise typer.Exit(carry_out(converse(message, file, model, apply=apply, as_json=as_json)))
