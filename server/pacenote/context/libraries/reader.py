"""Reads the library files that imports lead to, and remembers the latest."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from cachetools import LRUCache

from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.context.imports import Import, imports
from pacenote.context.index.digest import Source
from pacenote.context.languages import Language, identify
from pacenote.context.libraries import go, node, python
from pacenote.context.libraries.location import Location
from pacenote.context.symbols import Symbol, symbols
from pacenote.errors import SettingsError
from pacenote.workspace.exclusions import Exclusions
from pacenote.workspace.secrets import Origin, mask

MOST_CHARACTERS, LEAST_SIZE = 6_000_000, 2000  # of all the files that are remembered, and what each counts as
PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages", "node_modules"})


class LibrarySource(Source):
    """Masked and parsed only if it is needed: a name may be sought through hundreds of files."""

    location: Location
    raw: str
    _language: Language

    def __init__(self, location: Location, raw: str) -> None:
        language, own = identify(location.file.name), {"location": location, "file": location.file, "raw": raw}
        vars(self).update(own, name=location.name, family=language.family, _language=language)  # a Source is frozen

    def may_define(self, name: str) -> bool:
        return name in self.raw

    @cached_property
    def text(self) -> str:
        return mask(self.raw, Origin(self.name))

    @cached_property
    def symbols(self) -> list[Symbol]:
        return symbols(self.text, self._language)

    @cached_property
    def imports(self) -> list[Import]:
        renamed = node.renamed_exports(self.raw, self.location.file) if self.family == "javascript" else ()
        return [*imports(self.raw, self._language), *renamed]


class LibraryFiles:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._exclusions = Exclusions()
        self._known = LRUCache[tuple[Location, watched.Stamp], LibrarySource](
            MOST_CHARACTERS, lambda source: max(len(source.raw), LEAST_SIZE)
        )

    def read(self, location: Location, root: Path, privacy: PrivacySettings) -> LibrarySource | None:
        """None if it is excluded, too large or unreadable."""
        with self._lock, suppress(SettingsError, OSError):
            if self._exclusions.reason(location.file, root, privacy):
                return None
            if (key := (location, watched.stamp([location.file]))) not in self._known:
                text = watched.decode(location.file, watched.read_bytes(location.file))
                self._known[key] = LibrarySource(location, text.replace("\r\n", "\n"))
            return self._known[key]
        return None


@dataclass(frozen=True, eq=False)
class Libraries:
    """Those that are installed for one file of a project."""

    files: LibraryFiles
    root: Path
    folder: Path
    privacy: PrivacySettings

    def files_of(self, importer: Source, module: str) -> list[Source]:
        """As `modules.files_of`, for a module that the project lacks."""
        with suppress(OSError, ValueError):  # an import can name what no path can hold
            found = (each for each in self._candidates(importer, module) if self._is_installed(each))
            chosen = islice(found, None if importer.family == "go" else 1)
            return [source for each in chosen if (source := self.files.read(each, self.root, self.privacy))]
        return []

    @cached_property
    def _python_path(self) -> list[Path]:
        return python.search_path(self.folder, self.root)

    def _candidates(self, importer: Source, module: str) -> Iterator[Location]:
        origin = importer.location if isinstance(importer, LibrarySource) else None
        if importer.family == "python":
            yield from python.find(module, origin, self._python_path)
        elif importer.family == "javascript":
            yield from node.find(module, origin, self.folder)
        elif importer.family == "go":
            yield from go.find(module, origin, self.folder, self.root)

    def _is_installed(self, location: Location) -> bool:
        """A repository may bring its own `node_modules`, with links or imports that lead to the user's other files."""
        if not (location.file.is_relative_to(location.base) and location.file.is_file()):
            return False
        real, is_standard = location.file.resolve(), (location.base / "os.py").is_file()
        homes = [self.root, *go.homes()] if location.file.suffix == ".go" else [self.root]
        homes += [location.base] if is_standard and not location.base.is_relative_to(self.root) else []
        is_at_home = any(real.is_relative_to(os.path.realpath(home)) for home in homes)
        return is_at_home or not PACKAGE_FOLDERS.isdisjoint(real.parts)
