"""What a project has written down for its reviewers: AGENTS.md, CONVENTIONS.md and its decision records."""

import asyncio
import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from pacenote.agent.instructions import NAMES, InstructionFile
from pacenote.errors import ActionError
from pacenote.models.tokens import count_tokens
from pacenote.pipeline.repository import LINK, Repository
from pacenote.workspace import text
from pacenote.workspace.files import Files
from pacenote.workspace.listing import FOREIGN

CONVENTIONS = re.compile(r"(?:(?:docs?|\.github)/)?conventions\.md", re.IGNORECASE)
DECISION = re.compile(
    r"(?:.*/)?(?:adrs?|decisions|decision-records)/(?!(?:readme|index|.*template)\.)[^/]+\.(?:md|rst|adoc)",
    re.IGNORECASE,
)
OTHERS = FOREIGN | {"vendor", "third_party"}  # whose instructions are not this project's
SHARE, MOST_TOKENS = 0.3, 30_000  # of the window, and in all


class Working:
    """The files as they are now."""

    def __init__(self, files: Files) -> None:
        self.names = list(map(files.name_of, [*files.listed(), *filter(Path.is_symlink, files.root.iterdir())]))
        self.text_of = files.text_of


class Committed:
    """The files as they are in one revision."""

    def __init__(self, files: Files, revision: str) -> None:
        self._files, self._repository = files, Repository(files.root)
        self._blobs, self._links = self._repository.files_at(revision), self._repository.files_at(revision, (LINK,))
        self.names = [*self._blobs, *self._links]

    async def text_of(self, name: str) -> str:
        if name in self._links:
            target = self._repository.text("cat-file", "blob", self._links[name])
            name = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
        if name not in self._blobs or self._files.why_excluded(self._files.root / name):
            raise ActionError(f"{name} is excluded, or is no file of the repository.")
        return text.visible(await asyncio.to_thread(self._repository.content, self._blobs[name], name), name)


async def load(files: Files, revision: str | None, notice: Callable[[str], None]) -> list[InstructionFile]:
    """As of `revision`, so that a change cannot write its own reviewer's instructions; with None, as they are now."""
    source: Working | Committed = (
        await asyncio.to_thread(Working, files)
        if revision is None
        else await asyncio.to_thread(Committed, files, revision)
    )
    pages = []
    for name in chosen(name for name in source.names if OTHERS.isdisjoint(name.split("/"))):
        try:
            if not files.is_excluded(name):
                pages.append(InstructionFile(name, (await source.text_of(name)).strip()))
        except ActionError as error:
            notice(f"Instructions were not loaded. {error}")
    return pages


def chosen(names: Iterable[str]) -> list[str]:
    """The most needed first. A folder's CLAUDE.md counts only if it has no AGENTS.md."""
    paths = sorted(map(PurePosixPath, names), key=lambda path: (len(path.parts), str(path).lower()))
    instructions: dict[PurePosixPath, str] = {}
    for path in (path for path in paths if path.name.lower() in NAMES):
        instructions.setdefault(path.parent, str(path))
    conventions, decisions = (list(filter(kind.fullmatch, map(str, paths))) for kind in (CONVENTIONS, DECISION))
    own = list(instructions.values())
    return list(dict.fromkeys([*own[:1], *conventions, *own[1:], *reversed(decisions)]))


def fitting(pages: list[InstructionFile], window: int) -> list[InstructionFile]:
    kept, room = [], min(SHARE * window, MOST_TOKENS)
    for page in pages:
        if (size := count_tokens(page.text)) <= room:
            kept.append(page)
            room -= size
    return kept
