"""`pacenote lsp`."""

from typing import Annotated

import typer


def lsp(stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some editors pass this.")] = True) -> None:
    """Run the language server on standard input and output."""
    from pacenote.lsp.main import serve

    serve()
