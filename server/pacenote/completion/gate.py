"""Whether a cursor may have suggestions at all, and under which settings."""

from pacenote.completion.cursor import Cursor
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
