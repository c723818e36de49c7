"""One project's index: a corpus for each family of languages, and which files need reading again."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.context.index import packing
from pacenote.context.index.corpus import EMPTY, Corpus
from pacenote.context.index.messages import Addition, IndexJob, IndexUpdate, Placement
from pacenote.context.index.segment import Segment


@dataclass(eq=False)
class Project:
    root: Path
    privacy: PrivacySettings
    corpora: dict[str, Corpus] = field(default_factory=dict)  # by family of languages
    files: dict[str, Placement] = field(default_factory=dict)
    stale: set[Path] = field(default_factory=set)
    wants_scan: bool = True
    is_whole: bool = False
    fatal: dict[str, str] | None = None  # as in IndexJob
    next_scan: float = float("inf")
    stamp: watched.Stamp = ()
    _revision: int = 0

    def corpus(self, family: str) -> Corpus:
        return self.corpora.get(family, EMPTY)

    def revision_beside(self, name: str) -> int:
        """A digest of the other files' versions. It is the same again once they are."""
        return self._revision ^ self._share_of(name)

    def name_of(self, path: Path | None) -> str:
        return path.relative_to(self.root).as_posix() if path and path.is_relative_to(self.root) else ""

    def job(self, buffers: dict[Path, str], only: frozenset[Path] | None) -> IndexJob:
        if only is None:
            sizes = {name: self._size_if_mostly_live(segment) for name, segment in self._segments().items()}
            return IndexJob(self.root, self.privacy, buffers, None, self.files, sizes, self.fatal)
        known = {name: self.files[name] for name in map(self.name_of, only) if name in self.files}
        return IndexJob(self.root, self.privacy, buffers, only, known, fatal=self.fatal)

    async def apply(self, update: IndexUpdate) -> None:
        added = await asyncio.to_thread(_opened, update.added, self._segments()) if update.added else []
        placed = {name: Placement(each.versions[name], each.name) for each, files in added for name in files}
        changed = [*update.gone, *placed]
        homes = {self.files[name].segment for name in changed if name in self.files}
        touched = [*(each for name, each in self._segments().items() if name in homes), *(each for each, _ in added)]
        for family in {segment.family for segment in touched}:
            own = [(segment, files) for segment, files in added if segment.family == family]
            self.corpora[family] = self.corpus(family).updated(changed, own)
        for name in changed:
            self._revision ^= self._share_of(name)
            self.files.pop(name, None)
            if name in placed:
                self.files[name] = placed[name]
            self._revision ^= self._share_of(name)

    def _size_if_mostly_live(self, segment: Segment) -> int:
        """Otherwise 0, which has it made again. One unsaved buffer would keep all of it in memory."""
        homes = ((name, self.files.get(name)) for name in segment.versions)
        live = segment.size(name for name, at in homes if at and at.segment == segment.name)
        return live if 2 * live >= segment.size() else 0

    def _segments(self) -> dict[str, Segment]:
        return {segment.name: segment for corpus in self.corpora.values() for segment, _ in corpus.layers}

    def _share_of(self, name: str) -> int:
        return hash((name, self.files[name].version)) if name in self.files else 0


def _opened(additions: list[Addition], known: dict[str, Segment]) -> list[tuple[Segment, list[str]]]:
    opened = []
    for name, content, files in additions:
        with suppress(OSError):  # it has been merged into another, which a later update or scan brings
            segment = known.get(name) or Segment(
                name, content if isinstance(content, bytes) else packing.mapped(content)
            )
            _ = segment.sources, segment.modules, segment.folders  # now, in this thread, and not at a keystroke
            opened.append((segment, files))
    return opened
