"""Whether a cursor may have suggestions at all, and under which settings."""

from contextlib import suppress
from pathlib import Path

from pacenote.completion.cursor import Cursor
from pacenote.completion.place import Place
from pacenote.config.layers import Configuration
from pacenote.config.schema import Settings
from pacenote.errors import PacenoteError, SettingsError
from pacenote.status import StatusBoard
from pacenote.workspace.exclusions import Exclusions

LONGEST_LINE = 10_000


class RefusalError(PacenoteError):
    """Nothing is wrong, but nothing is suggested here."""


class Gate:
    def __init__(self, configuration: Configuration, board: StatusBoard) -> None:
        self._configuration = configuration
        self._board = board
        self._exclusions = Exclusions()

    def settings_if_sound(self, root: Path) -> Settings | None:
        """A fault in them is reported when a file is opened."""
        with suppress(SettingsError):
            return self._configuration.load(root).settings
        return None

    def may_send(self, place: Place, name: str) -> bool:
        """Whether another file of the project may go into a prompt."""
        root, is_listed = place.cursor.root, name in place.corpus.sources or name == place.cursor.name
        return root is not None and is_listed and not self._exclusions.reason(root / name, root, place.settings.privacy)

    def admit(self, cursor: Cursor) -> Settings:
        """Faulty settings stop everything: the fault may be in the very line that keeps a file private."""
        try:
            loaded = self._configuration.load(cursor.root)
            excluded = cursor.path and self._exclusions.reason(cursor.path, cursor.root, loaded.settings.privacy)
        except SettingsError as error:
            self._board.report("settings", "error", str(error))
            raise
        self._board.report("settings", "ready", loaded.notice)
        self._board.notice(loaded.notice)
        if excluded:
            message = f"{cursor.name} is excluded: {excluded}."
            self._board.report("file", "excluded", message)
            raise RefusalError(message)
        self._board.report("file", "ready")
        if cursor.column + len(cursor.line_after) > LONGEST_LINE:
            raise RefusalError(f"This line is longer than the limit of {LONGEST_LINE:,} characters.")
        return loaded.settings
