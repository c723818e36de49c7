"""One project's index: a corpus for each family of languages, and which files need reading again."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pacenote.config import watched
from pacenote.config.schema import PrivacySettings
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.worker import IndexedVersion, IndexUpdate

EMPTY = Corpus()


@dataclass(eq=False)
class Project:
    root: Path
    privacy: PrivacySettings
    corpora: dict[str, Corpus] = field(default_factory=dict)  # by family of languages
    versions: dict[str, IndexedVersion] = field(default_factory=dict)
    changes: Counter[str] = field(default_factory=Counter)  # to each file; "" counts them all
    stale: set[Path] = field(default_factory=set)
    wants_scan: bool = True
    is_whole: bool = False
    has_crashed: bool = False
    next_scan: float = float("inf")
    stamp: watched.Stamp = ()

    def corpus(self, family: str) -> Corpus:
        return self.corpora.get(family, EMPTY)

    def changes_beside(self, name: str) -> int:
        return self.changes[""] - self.changes[name]

    def name_of(self, path: Path | None) -> str:
        return path.relative_to(self.root).as_posix() if path and path.is_relative_to(self.root) else ""

    async def merge(self, update: IndexUpdate) -> None:
        self.corpora = await asyncio.to_thread(_merged, self.corpora, update)
        versions = self.versions | update.versions
        self.versions = {name: version for name, version in versions.items() if version is not None}
        self.changes.update([*update.versions, *[""] * len(update.versions)])


def _merged(corpora: dict[str, Corpus], update: IndexUpdate) -> dict[str, Corpus]:
    merged = {}
    for family in {*corpora, *(digest.source.family for digest in update.digests)}:
        corpus = corpora.get(family, EMPTY)
        digests = [digest for digest in update.digests if digest.source.family == family]
        is_touched = digests or not corpus.sources.keys().isdisjoint(update.versions)
        merged[family] = corpus.updated(update.versions, digests) if is_touched else corpus
    return merged
