"""The `pacenote` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pacenote import __version__
from pacenote.cli import chats, experiment, models, runs
from pacenote.cli.acp import acp
from pacenote.cli.agent import agent
from pacenote.cli.canary import canary
from pacenote.cli.chat import chat
from pacenote.cli.complete import complete
from pacenote.cli.doctor import doctor
from pacenote.cli.fix import fix
from pacenote.cli.golden import golden
from pacenote.cli.init import init
from pacenote.cli.lsp import lsp
from pacenote.cli.metrics import metrics
from pacenote.cli.notes import notes
from pacenote.cli.output import BAD_USAGE, FAILURE, fail
from pacenote.cli.publish import publish
from pacenote.cli.review import review
from pacenote.cli.stats import stats
from pacenote.cli.tests import tests
from pacenote.cli.trust import trust
from pacenote.errors import PacenoteError, SettingsError


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> None:
        """Any failure that a user can act on, even a full disk under the output, ends in one line."""
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # as under `| head`, which Typer ends in silence
            raise
        except (PacenoteError, OSError) as error:
            fail(error, BAD_USAGE if isinstance(error, SettingsError) else FAILURE)


app = typer.Typer(
    cls=Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
STEPS = (review, tests, fix, publish, notes, canary, golden, metrics)
for command in (complete, chat, agent, runs.undo, runs.redo, *STEPS, init, doctor, stats, trust, lsp, acp):
    app.command()(command)
app.add_typer(chats.app, name="chats")
app.add_typer(experiment.app, name="experiment")
app.add_typer(models.app, name="models")
app.add_typer(runs.app, name="runs")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A coding assistant as a language server: ghost text from a local or hosted model."""


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a pipe in its own code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="pacenote")
    finally:
        with suppress(OSError):
            sys.stdout.close()  # or Python would try again to write what could not be written, and complain
