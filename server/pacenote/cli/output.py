"""Common options, exit codes and output. Results go to stdout; progress and errors to stderr."""

import sys
from typing import Annotated, NoReturn

import typer

from pacenote.status import Status

FAILURE, BAD_USAGE, OUT_OF_BUDGET = 1, 2, 3
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ModelOption = Annotated[
    str | None, typer.Option(help="A [models.*] table, a preset, a GGUF file or a hub name.", show_default=False)
]
MaxUsdOption = Annotated[float | None, typer.Option(help="Stop once it has cost this many dollars.")]


def given(**flags: object) -> dict[str, object]:
    """Leaves out the flags that the user did not give, so that they override no setting."""
    return {key: value for key, value in flags.items() if value is not None}


def has_keyboard() -> bool:
    """Whether standard input is a terminal. On Windows, `isatty` says so of NUL too."""
    if sys.platform == "win32" and sys.stdin.isatty():
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return sys.stdin.isatty()


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def fail(message: object, code: int) -> NoReturn:
    tell(f"pacenote: {message}")
    raise typer.Exit(code)


def show_progress(status: Status) -> None:
    if sys.stderr.isatty():
        busy = status.state in ("downloading", "loading")
        print(f"\r\x1b[K{status.message if busy else ''}\r", end="", file=sys.stderr, flush=True)
    elif status.state == "downloading":
        tell(status.message)
