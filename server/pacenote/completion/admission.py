"""Decides whether a cursor may have suggestions at all, and reports the reason in the status."""

from pacenote.completion.cursor import Cursor
from pacenote.completion.request import Request
from pacenote.completion.services import Services
from pacenote.config.schema import PrivacySettings, Settings
from pacenote.context import lexer
from pacenote.errors import PacenoteError, SettingsError
from pacenote.workspace.document import Document

LONGEST_LINE, MOST_LINES = 10_000, 2_000_000
MANUAL = "Suggestions come only when you ask for one: completion.automatic is false."


class NotAdmittedError(PacenoteError):
    """Nothing is wrong, but nothing is suggested here."""


def admit(cursor: Cursor, document: Document, pause: str, services: Services) -> Settings:
    """Gives the settings for that file. Faulty ones stop everything, since they may be what keeps it private."""
    status = services.status
    try:
        loaded = services.configuration.load(cursor.root)
        excluded = _why_excluded(cursor, loaded.settings.privacy, services)
    except SettingsError as error:
        status.report("settings", "error", str(error))
        raise
    status.report("settings", "ready", loaded.notice)
    status.notice(loaded.notice)
    completion = loaded.settings.completion
    status.report("mode", *(("ready", "") if completion.automatic else ("manual", MANUAL)))
    if excluded:
        message = f"{cursor.name} is excluded: {excluded}."
        status.report("file", "excluded", message)
        raise NotAdmittedError(message)
    if off := _language_names(cursor, document.language_id) & set(completion.disabled_languages):
        message = f"Off for {min(off)}, which is in completion.disabled_languages."
        status.report("file", "off", message)
        raise NotAdmittedError(message)
    status.report("file", "ready")
    if pause:
        raise NotAdmittedError(pause)
    if cursor.column + len(cursor.line_after) > LONGEST_LINE:
        raise NotAdmittedError(f"This line is longer than the limit of {LONGEST_LINE:,} characters.")
    if len(document.lines) > MOST_LINES:
        raise NotAdmittedError(f"This file is longer than the limit of {MOST_LINES:,} lines.")
    return loaded.settings


def why_manual(request: Request) -> str:
    """Why nothing is suggested at this cursor unless the user asks. Empty if something may be."""
    cursor, settings = request.cursor, request.settings.completion
    if not settings.automatic:
        return MANUAL
    # The line alone too, since the longer text may start in the middle of a string.
    texts = () if settings.in_comments else (cursor.line_before, cursor.before)
    if any(lexer.scan(text, cursor.language).region == "comment" for text in texts):
        return "The cursor is in a comment, and completion.in_comments is false."
    return ""


def _why_excluded(cursor: Cursor, privacy: PrivacySettings, services: Services) -> str:
    if cursor.path is None:
        return ""
    reason = services.exclusions.reason(cursor.path, cursor.root, privacy)
    return reason or services.exclusions.reason_at_target(cursor.path, services.configuration.privacy)


def _language_names(cursor: Cursor, language_id: str) -> set[str]:
    """The editor's name and Pacenote's own, so that one list serves every editor."""
    return {language_id.lower(), cursor.language.name if cursor.language.suffixes else ""} - {""}
