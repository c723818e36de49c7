"""What the editor has said about itself."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pacenote.workspace.document import Dialect


@dataclass
class ClientState:
    dialect: Dialect = field(default_factory=lambda: Dialect("utf-16"))
    streams: bool = False  # it can redraw a suggestion that grows
    draws_chat: bool = False
    edits_other_files: bool = False  # it can go to a next edit there
    looks_up: bool = False  # it can ask its other language servers
    gives_diagnostics: bool = False
    takes_versioned_edits: bool = False  # `documentChanges`
    restricted: bool = False  # it does not trust the workspace
    focus: str | None = None  # a URI, once it has said which document has the focus
    saves: Counter[Path] = field(default_factory=Counter)  # how often the user has saved each file, by real path
