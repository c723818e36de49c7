"""What is asked: a cursor with its buffer, its settings and its project, and how the suggestion is wanted."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from pacenote.completion.cursor import Cursor
from pacenote.completion.intent import follows_steps, starts_a_body
from pacenote.completion.suggestion import Suggestion
from pacenote.config.schema import Settings
from pacenote.context.index.corpus import EMPTY, Corpus
from pacenote.context.index.project import Project
from pacenote.context.libraries.reader import Libraries, LibraryFiles
from pacenote.context.view import View
from pacenote.workspace.document import Document
from pacenote.workspace.workspace import Workspace

MOST_EDITS = 12


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    document: Document
    cursor: Cursor
    settings: Settings
    project: Project | None
    invoked: bool = False  # the user has asked by hand
    streams: bool = False  # the client takes better suggestions after its first reply
    in_advance: bool = False  # it is a guess at the next request
    temperature: float = 0
    started: float = field(default_factory=time.monotonic)
    row_in_buffer: int | None = None  # for a cursor that is ahead of the buffer's text

    def after_accepting(self, suggestion: Suggestion) -> Self:
        """The automatic request that would follow an accept."""
        return replace(self.after_typing(suggestion.text, suggestion.replaces), invoked=False, temperature=0)

    def after_typing(self, text: str, replaces: int = 0) -> Self:
        """The same request, as though `text` stood in the buffer already."""
        row = self.cursor.row if self.row_in_buffer is None else self.row_in_buffer
        return replace(self, cursor=self.cursor.after_typing(text, replaces), row_in_buffer=row)

    @cached_property
    def wants_whole(self) -> bool:
        """Whether to give all that the model says for this block, however sure it is."""
        return self.invoked or follows_steps(self.cursor) or starts_a_body(self.cursor)

    def lines(self) -> list[str]:
        """Those of the whole file or notebook: a copy, which later edits leave alone."""
        lines, row = self.workspace.all_lines(self.document), self.row_in_buffer
        if row is not None:
            lines[row : row + 1] = (self.cursor.before + self.cursor.line_after).split("\n")[
                row - self.cursor.row - 1 :
            ]
        return lines

    @property
    def corpus(self) -> Corpus:
        return self.project.corpus(self.cursor.language.family) if self.project else EMPTY

    @property
    def revision(self) -> int:
        """A number that differs whenever another file changes in the index."""
        return self.project.revision_beside(self.cursor.name) if self.project else 0

    @property
    def tabs(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self._open_files() if name != self.cursor.name)

    def view(self, lines: list[str], files: LibraryFiles) -> View:
        """What context is gathered from. `lines` are those that the cursor was taken from."""
        edits = [
            (when, name, row) for name, document in self._open_files() for row, when in document.edited_rows.items()
        ]
        latest = tuple((name, row) for _, name, row in sorted(edits, reverse=True)[: 10 * MOST_EDITS])
        spots = tuple({(name, row // 8): (name, row) for name, row in latest}.values())[:MOST_EDITS]
        cursor, path, root = self.cursor, self.cursor.path, self.cursor.root
        libraries = Libraries(files, root or path.parent, path.parent, self.settings.privacy) if path else None
        place = cursor.name, cursor.language, lines, cursor.row, cursor.before
        return View(self.corpus, *place, self.tabs, spots, libraries)

    def _open_files(self) -> list[tuple[str, Document]]:
        files = (document for document in self.workspace.documents.values() if document.is_a_file)
        return [(name, file) for file in files if self.project and (name := self.project.name_of(file.path))]
