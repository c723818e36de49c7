"""The editor's folders, buffers and notebooks."""

from dataclasses import dataclass, field
from pathlib import Path

from pacenote.config.projects import find_project
from pacenote.workspace.document import Document


@dataclass
class Workspace:
    folders: list[Path] = field(default_factory=list)
    documents: dict[str, Document] = field(default_factory=dict)
    notebooks: dict[str, list[str]] = field(default_factory=dict)  # each notebook's cells, as document URIs

    def root_of(self, path: Path | None) -> Path | None:
        """The project that a file belongs to: its repository, else its innermost workspace folder."""
        if path is None:
            return (find_project(self.folders[0]) or self.folders[0]) if self.folders else None
        containing = (folder for folder in self.folders if path.is_relative_to(folder))
        return find_project(path.parent) or max(containing, key=lambda folder: len(folder.parts), default=None)

    def lines_around(self, document: Document) -> tuple[list[str], list[str]]:
        """What a notebook's other cells of the same language put above and below this one."""
        for cells in self.notebooks.values():
            if document.uri in cells:
                at = cells.index(document.uri)
                above = [line for cell in self._alike(cells[:at], document) for line in (*cell.lines, "")]
                below = [line for cell in self._alike(cells[at + 1 :], document) for line in ("", *cell.lines)]
                return above, below
        return [], []

    def lines_near(self, document: Document, row: int, up: int, down: int) -> tuple[list[str], list[str]]:
        """Returns the lines above and below `row`, which counts a notebook's earlier cells too."""
        above, below = self.lines_around(document)
        lines = [*above, *document.lines, *below] if above or below else document.lines
        return lines[max(row - up, 0) : row], lines[row + 1 : row + 1 + down]

    def all_lines(self, document: Document) -> list[str]:
        """Returns a copy of its lines, with those of a notebook's other cells around them."""
        above, below = self.lines_around(document)
        return [*above, *document.lines, *below]

    def _alike(self, uris: list[str], document: Document) -> list[Document]:
        cells = (self.documents[uri] for uri in uris if uri in self.documents)
        return [cell for cell in cells if cell.language_id == document.language_id]
