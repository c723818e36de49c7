"""What a project has written down for its reviewers: AGENTS.md, CONVENTIONS.md and its decision records."""

import asyncio
import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from pacenote.agent.instructions import NAMES, Page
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


async def load(files: Files, revision: str | None, notice: Callable[[str], None]) -> list[Page]:
    """As of `revision`, so that a change cannot write its own reviewer's instructions; with None, as they are now."""

    async def text_of(name: str) -> str:
        if revision is None:
            return await files.text_of(name)
        if name in links:
            name = posixpath.normpath(
                posixpath.join(posixpath.dirname(name), repository.text("cat-file", "blob", links[name]))
            )
        if name not in blobs or files.why_excluded(files.root / name):
            raise ActionError(f"{name} is excluded, or is no file of the repository.")
        return text.visible(await asyncio.to_thread(repository.content, blobs[name], name), name)

    repository, pages = Repository(files.root), []
    if revision is None:
        paths = [*await asyncio.to_thread(files.listed), *filter(Path.is_symlink, files.root.iterdir())]
        names = list(map(files.name_of, paths))
    else:
        blobs, links = repository.files_at(revision), repository.files_at(revision, (LINK,))
        names = [*blobs, *links]
    for name in chosen(name for name in names if OTHERS.isdisjoint(name.split("/"))):
        try:
            pages += [] if files.is_excluded(name) else [Page(name, (await text_of(name)).strip())]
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


def fitting(pages: list[Page], window: int) -> list[Page]:
    kept, room = [], min(SHARE * window, MOST_TOKENS)
    for page in pages:
        if (size := count_tokens(page.text)) <= room:
            kept.append(page)
            room -= size
    return kept
