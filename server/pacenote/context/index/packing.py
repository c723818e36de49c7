"""A segment's bytes: a JSON header, then NumPy arrays that are used where they lie."""

import json
import mmap
import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]
Parts: TypeAlias = list[bytes | memoryview]
MAGIC = b"pacenote index 1"
CHECKSUM, LENGTH = slice(16, 20), slice(20, 24)  # of all that follows, and of the header
ALIGNMENT = 8


def pack(header: dict[str, Any], arrays: Arrays) -> Parts:
    """The bytes in pieces, since joining them would double the memory."""
    layout = {name: (array.dtype.str, len(array)) for name, array in arrays.items()}
    text = json.dumps(header | {"arrays": layout}).encode()
    parts: Parts = [len(text).to_bytes(4), text, _padding(len(text))]
    for array in arrays.values():
        parts += [array.data, _padding(array.nbytes)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return [MAGIC, checksum.to_bytes(4), *parts]


def unpack(content: bytes | mmap.mmap) -> tuple[dict[str, Any], Arrays]:
    offset = LENGTH.stop + int.from_bytes(content[LENGTH])
    header, arrays = json.loads(content[LENGTH.stop : offset]), {}
    for name, (kind, length) in header.pop("arrays").items():
        offset += -offset % ALIGNMENT
        arrays[name] = np.frombuffer(content, kind, length, offset)
        offset += arrays[name].nbytes
    return header, arrays


def mapped(file: Path) -> mmap.mmap:
    with file.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def is_sound(file: Path) -> bool:
    """Reads all of it, which also spares the first keystrokes a wait for the disk."""
    with file.open("rb") as stream:
        start, checksum = stream.read(CHECKSUM.stop), 0
        while block := stream.read(2**18):
            checksum = zlib.crc32(block, checksum)
    return start == MAGIC + checksum.to_bytes(4)


def strings(name: str, texts: Iterable[str]) -> Arrays:
    """The two arrays that `Strings` reads."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    return {name: np.frombuffer(b"".join(encoded), np.uint8), f"{name}.starts": starts_of(encoded)}


def starts_of(groups: Iterable[Sequence[Any]]) -> NDArray[np.uint32]:
    """Where each group would start if all were joined, and where the last would end."""
    return np.fromiter(accumulate(map(len, groups), initial=0), np.uint32)


class Strings:
    """A list of texts, each decoded when it is asked for."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        self._content, self._starts = arrays[name].data, arrays[f"{name}.starts"]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, at: int) -> str:
        return str(self._content[self._starts.item(at) : self._starts.item(at + 1)], "utf-8", "surrogatepass")


def _padding(length: int) -> bytes:
    return bytes(-length % ALIGNMENT)
