"""A repository's instructions for agents: each folder's AGENTS.md, or its CLAUDE.md if it has none."""

import asyncio
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pacenote.errors import ActionError
from pacenote.models.tokens import count_tokens
from pacenote.workspace.files import Files

NAMES = ("agents.md", "claude.md")
CROWDING = 0.25  # of the window


@dataclass(frozen=True)
class InstructionFile:
    path: str
    text: str

    @property
    def folder(self) -> PurePosixPath:
        return PurePosixPath(self.path).parent


@dataclass(frozen=True)
class Instructions:
    pages: list[InstructionFile]  # the shallowest first
    problems: list[str]

    def governing(self, touched: Collection[str], window: int) -> list[InstructionFile]:
        """Returns all the files if they fit, and otherwise only the root's and those above a `touched` file."""
        if not _crowds(self.pages, window):
            return self.pages
        folders = {PurePosixPath(), *(folder for name in touched for folder in PurePosixPath(name).parents)}
        return [page for page in self.pages if page.folder in folders]

    def warnings(self, window: int) -> list[str]:
        if not _crowds(self.pages, window):
            return self.problems
        largest = max(self.pages, key=lambda page: len(page.text))
        nested = " A nested one is sent only once a file beneath it is in use." * (len(self.pages) > 1)
        crowded = (
            f"The instruction files take about {_tokens(self.pages):,} tokens of the model's {window:,}.{nested} "
            f"Shorten {largest.path}, or raise context_tokens."
        )
        return [*self.problems, crowded]


async def load(files: Files, folders: Iterable[Path]) -> Instructions:
    """Reads the instructions in the root and in `folders`. Git-ignored ones count, as personal ones often are."""
    pages, problems = [], []
    for name in await asyncio.to_thread(_names, files, folders):
        try:
            pages.append(InstructionFile(name, (await files.text_of(name)).strip()))
        except ActionError as error:
            problems.append(f"Instructions were not loaded. {error}")
    return Instructions(pages, problems)


def folders_above(paths: Iterable[Path]) -> set[Path]:
    return {above for folder in {path.parent for path in paths} for above in (folder, *folder.parents)}


def _names(files: Files, folders: Iterable[Path]) -> list[str]:
    names = []
    for folder in sorted({files.root, *folders}, key=lambda folder: (len(folder.parts), folder)):
        with suppress(OSError):
            entries = sorted(os.listdir(folder)) if folder.is_relative_to(files.root) else []  # noqa: PTH208
            found = [entry for wanted in NAMES for entry in entries if entry.lower() == wanted]
            names += [files.name_of(folder / entry) for entry in found[:1]]
    return names


def _tokens(pages: list[InstructionFile]) -> int:
    return sum(count_tokens(page.text) for page in pages)


def _crowds(pages: list[InstructionFile], window: int) -> bool:
    return _tokens(pages) > CROWDING * window
