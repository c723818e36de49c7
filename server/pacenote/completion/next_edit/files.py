"""The files that one request may learn from and edit. The index names them, and a buffer or the disk has the text."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pacenote.completion.next_edit.file import File
from pacenote.config import watched
from pacenote.config.patterns import Patterns
from pacenote.context.imports import imports
from pacenote.context.index.corpus import EMPTY, Corpus
from pacenote.context.index.digest import Source
from pacenote.context.index.files import LARGEST_FILE
from pacenote.context.languages import identify
from pacenote.context.libraries.reader import Libraries
from pacenote.context.symbols import symbols_in
from pacenote.errors import ActionError
from pacenote.workspace import text
from pacenote.workspace.document import Document
from pacenote.workspace.generated import looks_generated, marked_generated

MOST_RANKED = 300  # files


@dataclass
class Files:
    current: File
    root: Path | None = None
    corpus: Corpus = EMPTY
    buffers: Mapping[str, Document] = field(default_factory=dict)  # by key
    admits: Callable[[Path], bool] = lambda _: True
    libraries: Libraries | None = None
    known: MutableMapping[str, File] = field(default_factory=dict)  # from earlier requests, with their trees
    is_wanted: Callable[[], bool] = lambda: True  # once false, no more files are read, which ends a long search
    _read: dict[str, File | None] = field(default_factory=dict)
    _masks: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    _folders: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.current = self._read[self.current.key] = self._reused(self.current)

    def get(self, key: str) -> File | None:
        """None if it is in another project or language, or is excluded, generated, read-only or no UTF-8 text."""
        if key not in self._read:
            self._read[key] = self._load(key)
        return self._read[key]

    def named(self, name: str) -> File | None:
        return self.get(str(self.root / name)) if self.root else None

    def count(self, names: Iterable[str]) -> int:
        """How many indexed files have all those names."""
        return int(self._having(names).sum())

    def indexed(self, names: Iterable[str], near: File) -> list[Source]:
        """The files that have all those names, as they were indexed. Namesakes of `near` and its folder come first."""
        numbers = np.flatnonzero(self._having(names))
        beside = self._beside(near.folder)[numbers]
        sources = map(self.corpus.source_at, [*numbers[beside], *numbers[~beside]][:MOST_RANKED])
        return sorted(sources, key=lambda source: (-kinship(source.name, near.name), source.name))

    def beside(self, file: File) -> list[Source]:
        return sorted(self.corpus.in_folder(file.folder), key=lambda source: -kinship(source.name, file.name))

    def imports_of(self, file: File) -> Source:
        """As it is now, but without its symbols, which would take a parse."""
        return file.remembered(
            "source", lambda: Source(file.name, file.family, file.text, [], imports(file.text, file.language))
        )

    def parsed(self, file: File) -> Source:
        """With its symbols. Those in the index serve while its lines are where they were."""
        source, indexed = self.imports_of(file), self.corpus.source(file.name)
        if not source.symbols and indexed and indexed.text.count("\n") == len(file.lines) - 1:
            source.symbols.extend(indexed.symbols)
        elif not source.symbols and file.tree:
            source.symbols.extend(symbols_in(file.tree, file.text, file.language))
        return source

    def _beside(self, folder: str) -> NDArray[np.bool_]:
        if folder not in self._folders:
            mask = self._folders[folder] = np.zeros(len(self.corpus.live), np.bool_)
            mask[[self.corpus.number_of(source.name) or 0 for source in self.corpus.in_folder(folder)]] = True
        return self._folders[folder]

    def _having(self, names: Iterable[str]) -> NDArray[np.bool_]:
        found = self.corpus.live
        for word in (word for name in names for word in re.findall(r"[^\W\d]\w*", name)):  # the index has no `$`
            if word not in self._masks:
                self._masks[word] = self.corpus.files_with(word)
            found = found & self._masks[word]
        return found

    def _load(self, key: str) -> File | None:
        path = Path(key)
        if not (self.root and path.is_relative_to(self.root) and self.is_wanted()):
            return None
        name, buffer = path.relative_to(self.root).as_posix(), self.buffers.get(key)
        language = identify(path.name, buffer.language_id if buffer else "")
        if language.family != self.current.family or not self.admits(path):
            return None
        stamp, known = None if buffer else watched.stamp([path]), self.known.get(key)
        lines = list(buffer.lines) if buffer else known.lines if known and known.stamp == stamp else _on_disk(path)
        file = self._reused(File(key, name, language, lines, stamp=stamp)) if lines else None
        if file is None or "\ufffd" in file.text or self._is_generated(file):  # saving a misread one would damage it
            return None
        return file

    def _is_generated(self, file: File) -> bool:
        looks_so = file.remembered("is generated", lambda: looks_generated(file.name, file.lines))
        return looks_so or bool(self._marked_generated.verdict(file.name))

    @cached_property
    def _marked_generated(self) -> Patterns:
        return marked_generated(self.root) if self.root else Patterns([])

    def _reused(self, file: File) -> File:
        known = self.known.get(file.key)
        if known and (known.name, known.language, known.stamp, known.lines) == (
            file.name,
            file.language,
            file.stamp,
            file.lines,
        ):
            return known
        if known:
            file.follows(known)
        self.known[file.key] = file
        return file


def kinship(name: str, other: str) -> int:
    """2 for a copy or a test of the same module, plus 1 for the same folder."""
    return 2 * (_module_of(name) == _module_of(other)) + (name.rpartition("/")[0] == other.rpartition("/")[0])


@lru_cache(4096)
def _module_of(name: str) -> str:
    folder, _, file = name.rpartition("/")
    stem = re.sub(r"^_*(?:test_)?|(?:_test|\.test|\.spec|Tests?)?\.\w+$", "", file)
    return f"{folder.rpartition('/')[2]}/{stem}" if stem in ("index", "init__") else stem


def _on_disk(path: Path) -> list[str]:
    with suppress(OSError, ActionError):
        is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= LARGEST_FILE
        return text.lines_of(path.read_bytes(), path.name) if is_plain and os.access(path, os.W_OK) else []
    return []
