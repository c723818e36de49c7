"""Weighs the project's files by how relevant they are to the current one: beside it, imported by it, or open."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pacenote.context.index.corpus import Corpus
from pacenote.context.modules import files_of, imported_files

BESIDE, IMPORTED, OPEN = 2, 2, 3  # added to 1


def closeness(corpus: Corpus, name: str, tabs: Iterable[str]) -> NDArray[np.float64]:
    """The weights, by file number. Replaced files get 0, as does this one, whose buffer is newer than the index."""
    weights = corpus.live.astype(np.float64)

    def add(names: Iterable[str], weight: int) -> None:
        weights[[file for file in map(corpus.number_of, names) if file is not None]] += weight

    add((source.name for source in corpus.in_folder(name.rpartition("/")[0])), BESIDE)
    add(tabs, OPEN)
    if source := corpus.source(name):
        homes = {
            home for module in {entry.module for entry in source.imports} for home in files_of(corpus, source, module)
        }
        homes.update(home for entry in source.imports for home in imported_files(corpus, source, entry))
        add((home.name for home in homes), IMPORTED)
        weights[corpus.number_of(name)] = 0
    return weights
