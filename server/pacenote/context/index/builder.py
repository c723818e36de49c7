"""Packs the digests of some files, all of one family, into a segment. `segment.py` reads what this writes."""

import json
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pacenote.context.index import packing
from pacenote.context.index.digest import Digest
from pacenote.context.index.packing import Arrays, Parts, starts_of, strings
from pacenote.context.index.segment import ENDING, PASSAGE_ROWS, symbol_key
from pacenote.context.index.tables import SHAPE_KEYS, WORD_KEYS, Keys, Numbers, shapes_of, skeleton_of
from pacenote.context.lexicon import NAME_BIT
from pacenote.context.symbols import Symbol


def build_segment(digests: Sequence[Digest]) -> Parts:
    sources = [digest.source for digest in digests]
    tokens = [np.asarray(digest.tokens) for digest in digests]
    symbol_starts = starts_of(source.symbols for source in sources)
    arrays = {
        **strings("texts", (source.text for source in sources)),
        **strings("imports", (json.dumps(source.imports) for source in sources)),
        **strings("symbols", (_encoded(symbol) for source in sources for symbol in source.symbols)),
        "symbol_starts": symbol_starts,
        # These four let segments be merged without the files being parsed again.
        "tokens": np.concatenate(tokens),
        "token_starts": starts_of(digest.tokens for digest in digests),
        "tokens_a_line": np.concatenate([np.asarray(digest.tokens_a_line) for digest in digests]),
        "line_starts": starts_of(digest.tokens_a_line for digest in digests),
        **_table("words", ((WORD_KEYS.of_each(own), own) for own in tokens)),
        **_table("shapes", ((SHAPE_KEYS.of_each(skeleton_of(own)), shapes_of(own)) for own in tokens)),
        **_table("passages", map(_passage_rows, digests)),
        **_table("definitions", map(_definition_rows, digests, symbol_starts.tolist())),
    }
    header = {
        "family": sources[0].family,
        "versions": {digest.source.name: digest.version for digest in digests},
    }
    return packing.pack(header, arrays | _vocabulary(digests, arrays))


def _encoded(symbol: Symbol) -> str:
    return json.dumps([*symbol[:3], symbol.rows.start, symbol.rows.stop, *symbol[4:]])


def _table(name: str, rows_by_file: Iterable[tuple[Keys, Numbers]]) -> Arrays:
    keys, values = zip(*rows_by_file, strict=True)
    files = np.repeat(np.arange(len(keys), dtype=np.uint16), list(map(len, keys)))
    columns = {"keys": np.concatenate(keys), "values": np.concatenate(values), "files": files}
    del keys, values, files  # each copy is tens of megabytes
    order = np.argsort(columns["keys"], kind="stable")
    return {f"{name}.{column}": columns.pop(column)[order] for column in list(columns)}


def _passage_rows(digest: Digest) -> tuple[Keys, Numbers]:
    tokens, counts = np.asarray(digest.tokens), np.asarray(digest.tokens_a_line)
    starts = np.repeat(np.arange(len(counts), dtype=np.uint64) // PASSAGE_ROWS * PASSAGE_ROWS, counts)
    pairs = np.unique((tokens.astype(np.uint64) << np.uint64(32) | starts)[tokens >= NAME_BIT])
    return pairs >> np.uint64(32), pairs.astype(np.uint32)


def _definition_rows(digest: Digest, first: int) -> tuple[Keys, Numbers]:
    rows = [(key, at) for at, symbol in enumerate(digest.source.symbols, first) for key in _keys_of(symbol)]
    return np.array([key for key, _ in rows], np.uint64), np.array([at for _, at in rows], np.uint32)


def _keys_of(symbol: Symbol) -> Iterator[int]:
    yield symbol_key("name", symbol.name)
    yield from {symbol_key("base", base.rpartition(".")[2]) for base in symbol.bases}
    if symbol.kind == "class":
        yield symbol_key("ending", symbol.name.lower()[-ENDING:])


def _vocabulary(digests: Sequence[Digest], arrays: Arrays) -> Arrays:
    """Every token's spelling in alphabetical order, with how many passages have it, and their first and last files."""
    spellings = {number: word for digest in digests for number, word in digest.spellings.items()}
    numbers = np.array(sorted(spellings, key=spellings.__getitem__), np.uint32)
    keys, files = arrays["passages.keys"], np.append(arrays["passages.files"], np.uint16(0))
    first, stop = (keys.searchsorted(numbers.astype(np.uint64), side) for side in ("left", "right"))
    order = np.argsort(numbers)
    return {
        **strings("vocabulary", map(spellings.__getitem__, numbers.tolist())),
        "vocabulary.numbers": numbers,
        "vocabulary.passages": (stop - first).astype(np.uint32),
        "vocabulary.first_files": files[first],
        "vocabulary.last_files": files[stop - 1],
        "spellings.numbers": numbers[order],
        "spellings.places": order.astype(np.uint32),
    }
