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


class RevisionFiles:
    """A repository's files as they are in one revision."""

    def __init__(self, files: Files, revision: str) -> None:
        self._files, self._repository = files, Repository(files.root)
        self._blobs, self._links = self._repository.files_at(revision), self._repository.files_at(revision, (LINK,))
        self.names = [*self._blobs, *self._links]

    def text_of(self, name: str) -> str:
        if name in self._links:
            target = self._repository.text("cat-file", "blob", self._links[name])
            name = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
        if name not in self._blobs or self._files.why_excluded(self._files.root / name):
            raise ActionError(f"{name} is excluded, or is no file of the repository.")
        return text.visible(self._repository.content(self._blobs[name], name), name)


async def load(files: Files, revision: str | None, notice: Callable[[str], None]) -> list[InstructionFile]:
    """Reads them as of `revision`, so that a change cannot instruct its own reviewer; with None, as they are now."""
    committed = None if revision is None else await asyncio.to_thread(RevisionFiles, files, revision)
    names = await asyncio.to_thread(lambda: chosen(committed.names if committed else _working_names(files)))
    pages = []
    for name in names:
        try:
            if not files.is_excluded(name):
                content = await (asyncio.to_thread(committed.text_of, name) if committed else files.text_of(name))
                pages.append(InstructionFile(name, content.strip()))
        except ActionError as error:
            notice(f"Instructions were not loaded. {error}")
    return pages


def _working_names(files: Files) -> list[str]:
    return list(map(files.name_of, [*files.listed(), *filter(Path.is_symlink, files.root.iterdir())]))


def chosen(names: Iterable[str]) -> list[str]:
    """Picks the files of guidance, the most needed first. A folder's CLAUDE.md counts only if it has no AGENTS.md."""
    ours = (name for name in names if OTHERS.isdisjoint(name.split("/")))
    paths = sorted(map(PurePosixPath, ours), key=lambda path: (len(path.parts), str(path).lower()))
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
