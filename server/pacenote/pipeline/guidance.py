"""What a project has written down for its reviewers: AGENTS.md, CONVENTIONS.md and its decision records."""

import asyncio
import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from pacenote.agent.instructions import NAMES, Page
from pacenote.errors import ActionError
from pacenote.models.tokens import count_tokens
from pacenote.pipeline.repository import Repository
from pacenote.workspace import text
from pacenote.workspace.files import Files

CONVENTIONS = re.compile(r"(?:(?:docs?|\.github)/)?conventions\.md", re.IGNORECASE)
DECISION = re.compile(
    r"(?:.*/)?(?:adrs?|decisions|decision-records)/(?!(?:readme|index|.*template)\.)[^/]+\.(?:md|rst|adoc)",
    re.IGNORECASE,
)
SHARE, MOST_TOKENS = 0.3, 30_000  # of the window, and in all


async def load(files: Files, revision: str | None, notice: Callable[[str], None]) -> list[Page]:
    """As of `revision`, so that a change cannot write its own reviewer's instructions; with None, as they are now."""
    if revision is None:
        names, entries = list(map(files.name_of, await asyncio.to_thread(files.listed))), {}
    else:
        entries = await asyncio.to_thread(Repository(files.root).files_at, revision)
        names = list(entries)
    pages = []
    for name in (name for name in chosen(names) if not files.why_excluded(files.root / name)):
        try:
            if revision is None:
                content = await files.text_of(name)
            else:
                content = text.visible(
                    await asyncio.to_thread(Repository(files.root).content, entries[name], name), name
                )
            pages.append(Page(name, content.strip()))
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
