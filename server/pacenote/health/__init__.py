"""The checks behind `pacenote doctor`."""

from collections.abc import AsyncIterator, Callable

from pacenote.config.layers import Configuration, user_file
from pacenote.config.projects import project_here
from pacenote.errors import SettingsError
from pacenote.health.check import Check
from pacenote.health.machine import grammars, sandbox
from pacenote.health.model import model_checks, skipped
from pacenote.status import Status

__all__ = ["Check", "examine"]


async def examine(on_status: Callable[[Status], None]) -> AsyncIterator[Check]:
    try:
        loaded = Configuration().load(project_here())
    except SettingsError as error:
        yield Check("settings", "failed", f"{error} Mend it, or start afresh with `pacenote init --force`.")
        for check in skipped("The settings come first."):
            yield check
    else:
        source = f"{user_file()} is valid." if user_file().exists() else "The defaults; `pacenote init` writes a file."
        yield Check("settings", "warning", loaded.notice) if loaded.notice else Check("settings", "ok", source)
        for check in await model_checks(loaded.settings, on_status):
            yield check
    yield grammars()
    yield sandbox()
