"""The files that a reviewer may look at, where they are not those of the working tree."""

import os
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property

from pacenote.errors import ActionError
from pacenote.pipeline.repository import EXECUTABLE, ORDINARY
from pacenote.workspace import git
from pacenote.workspace.files import Files
from pacenote.workspace.secrets import Origin
from pacenote.workspace.texts import Texts, decoded

LARGEST_FILE, BATCH = 1_000_000, 100  # bytes; files that are read at once


@dataclass
class CommitTexts:
    files: Files
    commit: str
    _batch: dict[str, bytes] = field(default_factory=dict)

    def names(self) -> list[str]:
        return list(self._blobs)

    def text(self, name: str) -> str:
        if self._blobs[name][1] > LARGEST_FILE:
            raise ActionError(f"{name} is larger than the limit of {LARGEST_FILE:,} bytes.")
        if name not in self._batch:  # a search goes through them in order
            self._read_from(self._small.index(name))
        return decoded(self._batch[name], name)

    def origin(self, name: str) -> Origin:
        return Origin(name, self.files.is_excluded)

    def _read_from(self, first: int) -> None:
        names = self._small[first : first + BATCH]
        wanted = "".join(f"{self._blobs[name][0]}\n" for name in names).encode()
        output, at, self._batch = git.run(self.files.root, "cat-file", "--batch", given=wanted), 0, {}
        for name in names:
            start = output.index(b"\n", at) + 1
            at = start + self._blobs[name][1] + 1
            self._batch[name] = output[start : at - 1]

    @cached_property
    def _small(self) -> list[str]:
        return [name for name, (_, size) in self._blobs.items() if size <= LARGEST_FILE]

    @cached_property
    def _blobs(self) -> dict[str, tuple[str, int]]:
        """With their sizes. One that the clone lacks has none."""
        rows = git.run(self.files.root, "ls-tree", "-r", "-z", "--long", self.commit).split(b"\0")[:-1]
        entries = ((about.decode().split(), os.fsdecode(name)) for about, name in (row.split(b"\t", 1) for row in rows))
        return {
            name: (blob, int(size))
            for (mode, _, blob, size), name in entries
            if mode in (ORDINARY, EXECUTABLE) and size.isdigit() and not self.files.why_excluded(self.files.root / name)
        }


@dataclass(frozen=True)
class TextsWithout:
    texts: Texts
    hidden: Set[str]

    def names(self) -> list[str]:
        return [name for name in self.texts.names() if name not in self.hidden]

    def text(self, name: str) -> str:
        return self.texts.text(name)

    def origin(self, name: str) -> Origin:
        return self.texts.origin(name)


@dataclass(frozen=True)
class GivenTexts:
    contents: Mapping[str, str]

    def names(self) -> list[str]:
        return list(self.contents)

    def text(self, name: str) -> str:
        return decoded(self.contents[name].encode(), name)

    def origin(self, name: str) -> Origin:
        return Origin(name)
