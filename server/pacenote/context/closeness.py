"""Weighs the project's files by how relevant they are to the current one: beside it, imported by it, or open."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pacenote.context.index.corpus import Corpus
from pacenote.context.modules import files_of, imported_files

BESIDE, IMPORTED, OPEN = 2, 2, 3  # added to 1


def closeness(corpus: Corpus, name: str, tabs: Iterable[str]) -> NDArray[np.float64]:
    """The weights, by file number. The file itself gets 0, since its buffer is newer than the index."""
    weights = np.ones(len(corpus.names))
    weights[[corpus.numbers[source.name] for source in corpus.folders.get(name.rpartition("/")[0], ())]] += BESIDE
    weights[[corpus.numbers[tab] for tab in tabs if tab in corpus.numbers]] += OPEN
    if source := corpus.sources.get(name):
        homes = {
            home for module in {entry.module for entry in source.imports} for home in files_of(corpus, source, module)
        }
        homes.update(home for entry in source.imports for home in imported_files(corpus, source, entry))
        weights[[corpus.numbers[home.name] for home in homes]] += IMPORTED
        weights[corpus.numbers[name]] = 0
    return weights
