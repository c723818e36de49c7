"""The lines that a conversation is about, followed through the user's edits."""

from contextlib import suppress
from typing import Protocol

from pacenote.context.languages import Language, identify
from pacenote.context.symbols import Symbol, symbols
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Dialect, Document
from pacenote.workspace.files import Files

MOST_PARSED_LINES, MOST_PARSED_CHARACTERS = 20_000, 1_000_000


def is_small_enough_to_parse(lines: list[str]) -> bool:
    return len(lines) <= MOST_PARSED_LINES and sum(map(len, lines)) <= MOST_PARSED_CHARACTERS


def definitions(lines: list[str], language: Language) -> list[Symbol]:
    found = symbols("\n".join(lines), language) if is_small_enough_to_parse(lines) else []
    return [symbol for symbol in found if symbol.kind != "value"]


class Buffer(Protocol):
    def document(self) -> Document:
        """Returns the current text. Raises ActionError if it is gone."""

    async def apply(self, document: Document, changes: list[Change]) -> None:
        """Makes the changes. Raises ActionError if the text is no longer that of `document`."""


class FileBuffer:
    """A buffer that is a file on disk, for the terminal or while no editor has it open."""

    def __init__(self, files: Files, name: str) -> None:
        self._files, self._name = files, name
        self._path = files.resolve(name)
        self._stored: disk.Stored | None = None
        self._document: Document | None = None

    def document(self) -> Document:
        stored = disk.read(self._files.root, self._path)
        if stored is None:
            raise ActionError(f"There is no file {self._name}.")
        if self._document is None or stored != self._stored:
            content = "\n".join(text.lines_of(stored.content, self._name))
            self._stored, self._document = stored, Document(self._path.as_uri(), self._path, content, "", Dialect())
        return self._document

    async def apply(self, document: Document, changes: list[Change]) -> None:
        assert self._stored
        content = text.applied(self._stored.content, changes, self._name)
        await self._files.write(self._path, self._stored, disk.Stored(content))


class Selection:
    def __init__(self, buffer: Buffer, rows: range, name: str) -> None:
        """An empty `rows` selects the function or class around its start."""
        self.name = name
        self.changes: list[Change] = []  # every one since it was made
        self._buffer = buffer
        self._document = buffer.document()
        self.language: Language = identify(name, self._document.language_id)
        self.rows = rows or self._enclosing(rows.start)

    def document(self) -> Document:
        current = self._buffer.document()
        if current is not self._document:  # reloaded, or closed and opened again
            self.note(self._document, Change(0, self._document.lines, current.lines))
            self._document = current
        return current

    @property
    def lines(self) -> list[str]:
        """The whole text, as of the last of `changes`."""
        return self._document.lines

    def note(self, document: Document, change: Change) -> None:
        if document is self._document:
            for part in change.parts():
                self.changes.append(part)
                self.rows = part.carry(self.rows)
        elif document.path == self._document.path:  # it may have been opened anew
            with suppress(ActionError):
                self.document()

    async def apply(self, changes: list[Change]) -> None:
        """Makes the changes. Lines that they add at the very start or end join the selection."""
        document, rows = self.document(), self.rows
        await self._buffer.apply(document, changes)
        self.document()
        self.rows = range(rows.start, rows.stop + sum(change.added_rows for change in changes))

    def _enclosing(self, row: int) -> range:
        around = [symbol.rows for symbol in definitions(self._document.lines, self.language) if row in symbol.rows]
        return min(around, key=len, default=range(row, row + 1))
