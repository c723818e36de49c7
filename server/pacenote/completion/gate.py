"""Whether a cursor may have suggestions at all, and under which settings."""

import math
import time
from contextlib import suppress
from pathlib import Path

from pacenote.completion.cursor import Cursor
from pacenote.completion.place import Place
from pacenote.config.layers import Configuration
from pacenote.config.schema import PrivacySettings, Settings
from pacenote.context import lexer
from pacenote.errors import PacenoteError, SettingsError
from pacenote.status import StatusBoard
from pacenote.workspace.document import Document
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.origins import origin_of
from pacenote.workspace.secrets import Origin

LONGEST_LINE, MOST_LINES = 10_000, 2_000_000
MANUAL = "Suggestions come only when you ask for one: completion.automatic is false."


class RefusalError(PacenoteError):
    """Nothing is wrong, but nothing is suggested here."""


class Gate:
    def __init__(self, configuration: Configuration, board: StatusBoard) -> None:
        self._configuration = configuration
        self._board = board
        self._exclusions = Exclusions()
        self.paused_until = 0.0  # by the wall clock, which goes on while a laptop sleeps

    def report_pause(self) -> str:
        """Empty if there is none."""
        if self.paused_until == math.inf:
            message = "Paused until you resume."
        elif self.paused_until > time.time():
            message = time.strftime("Paused until %H:%M.", time.localtime(self.paused_until))
        else:
            message = ""
        self._board.report("pause", "paused" if message else "ready", message)
        return message

    def settings_if_sound(self, root: Path) -> Settings | None:
        """A fault in them is reported when a file is opened."""
        with suppress(SettingsError):
            return self._configuration.load(root).settings
        return None

    def may_send(self, place: Place, name: str) -> bool:
        """Whether another file of the project may go into a prompt."""
        root, is_listed = place.cursor.root, name in place.corpus.sources or name == place.cursor.name
        return root is not None and is_listed and not self._exclusions.reason(root / name, root, place.settings.privacy)

    def origin_of(self, cursor: Cursor) -> Origin:
        return origin_of(cursor.name, cursor.path, cursor.root, self._configuration.privacy)

    def admit(self, cursor: Cursor, document: Document) -> Settings:
        """Faulty settings stop everything: the fault may be in the very line that keeps a file private."""
        try:
            loaded = self._configuration.load(cursor.root)
            excluded = cursor.path and self._why_excluded(cursor.path, cursor.root, loaded.settings.privacy)
        except SettingsError as error:
            self._board.report("settings", "error", str(error))
            raise
        self._board.report("settings", "ready", loaded.notice)
        self._board.notice(loaded.notice)
        completion, pause = loaded.settings.completion, self.report_pause()
        self._board.report("mode", *(("ready", "") if completion.automatic else ("manual", MANUAL)))
        if excluded:
            message = f"{cursor.name} is excluded: {excluded}."
            self._board.report("file", "excluded", message)
            raise RefusalError(message)
        if off := _names_of(cursor, document.language_id) & set(completion.disabled_languages):
            message = f"Off for {min(off)}, which is in completion.disabled_languages."
            self._board.report("file", "off", message)
            raise RefusalError(message)
        self._board.report("file", "ready")
        if pause:
            raise RefusalError(pause)
        if cursor.column + len(cursor.line_after) > LONGEST_LINE:
            raise RefusalError(f"This line is longer than the limit of {LONGEST_LINE:,} characters.")
        if len(document.lines) > MOST_LINES:
            raise RefusalError(f"This file is longer than the limit of {MOST_LINES:,} lines.")
        return loaded.settings

    def _why_excluded(self, path: Path, root: Path | None, privacy: PrivacySettings) -> str:
        reason = self._exclusions.reason(path, root, privacy)
        return reason or self._exclusions.reason_at_target(path, self._configuration.privacy)


def why_silent(place: Place) -> str:
    """Why nothing is offered here unless the user asks. Empty if it is."""
    cursor, settings = place.cursor, place.settings.completion
    if not settings.automatic:
        return MANUAL
    # The line alone too, since the longer text may start in the middle of a string.
    texts = () if settings.in_comments else (cursor.line_before, cursor.before)
    if any(lexer.scan(text, cursor.language).region == "comment" for text in texts):
        return "The cursor is in a comment, and completion.in_comments is false."
    return ""


def _names_of(cursor: Cursor, language_id: str) -> set[str]:
    """The editor's name and Pacenote's own, so that one list serves every editor."""
    return {language_id.lower(), cursor.language.name if cursor.language.suffixes else ""} - {""}
