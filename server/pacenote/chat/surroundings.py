"""Gathers the context of a message: the selection, its problems, mentioned files and definitions."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate, takewhile
from pathlib import Path

from pacenote.agent.run import check_workspace
from pacenote.chat.selection import Selection
from pacenote.context.index.corpus import Corpus
from pacenote.context.languages import BY_SUFFIX
from pacenote.context.related import Excerpt, definitions_used
from pacenote.context.view import View
from pacenote.errors import ActionError
from pacenote.models.tokens import count_tokens
from pacenote.workspace import text
from pacenote.workspace.files import Files, Problem
from pacenote.workspace.paths import composed
from pacenote.workspace.secrets import Origin, mask

MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|([^\s"]*\w))')
ROWS_AROUND, MARGIN_ROWS, MOST_PROBLEMS, LONGEST_PROBLEM = 60, 150, 20, 500
AROUND_SHARE, DEFINITIONS_SHARE = 0.12, 0.2  # of the room, the first on each side
MOST_DEFINITION_TOKENS = 2000


@dataclass(frozen=True)
class SelectionSnapshot:
    """The selection when the question was asked."""

    lines: list[str]  # of the whole document
    rows: range
    since: int  # how many changes it had seen by then
    above: list[str]  # these three are masked
    selected: list[str]
    below: list[str]


@dataclass
class ChatContext:
    snapshot: SelectionSnapshot | None = None
    problems: list[Problem] = field(default_factory=list)
    definitions: list[Excerpt] = field(default_factory=list)
    mentioned: list[Excerpt] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def mentions(words: str) -> list[str]:
    return [quoted or re.sub(r":\d+(-\d+)?$", "", bare) for quoted, bare in MENTION.findall(words)]


async def gather(
    files: Files,
    selection: Selection | None,
    problems: Sequence[Problem],
    names: Sequence[str],
    corpus: Corpus,
    tokens: int,
) -> ChatContext:
    """Fills `tokens` with the selection first, then the files that were mentioned, then the rest."""
    found = ChatContext()
    if selection:
        snapshot = found.snapshot = _snapshot(selection, files.origin_of(files.root / selection.name), tokens)
        near = (each for each in problems if snapshot.rows.start - 1 <= each.row <= snapshot.rows.stop)
        found.problems = [Problem(each.row, mask(each.message)[:LONGEST_PROBLEM]) for each in near][:MOST_PROBLEMS]
        tokens -= count_tokens("\n".join([*snapshot.above, *snapshot.selected, *snapshot.below]))
    by_name = cache(partial(_by_name, files))
    for left, name in zip(range(len(names), 0, -1), names, strict=True):
        try:
            share = int(tokens * (1 - DEFINITIONS_SHARE) / left)
            if excerpt := await _mentioned(files, by_name, name, share, found.notices):
                found.mentioned.append(excerpt)
                tokens -= count_tokens(excerpt.text)
        except ActionError as error:
            found.notices.append(f"@{name} was not sent. {error}")
    if selection and found.snapshot:
        lines, rows = found.snapshot.lines, found.snapshot.rows
        before = "\n".join(lines[max(rows.stop - MARGIN_ROWS, 0) : rows.stop])
        view = View(corpus, selection.name, selection.language, lines, max(rows.stop - 1, 0), before)
        room, selected = min(tokens // 2, MOST_DEFINITION_TOKENS), "\n".join(found.snapshot.selected)
        excerpts = await asyncio.to_thread(definitions_used, view, selected, room)
        shown = {excerpt.path for excerpt in found.mentioned}
        found.definitions = [each for each in excerpts if each.path not in shown and not files.is_excluded(each.path)]
    return found


def _snapshot(selection: Selection, origin: Origin, tokens: int) -> SelectionSnapshot:
    lines, rows = list(selection.document().lines), selection.rows
    size = count_tokens("\n".join(lines[rows.start : rows.stop])[: 8 * tokens + 8])
    if size > tokens:
        raise ActionError(f"The selection is larger than the {tokens:,} tokens that there is room for. Select less.")
    top = max(rows.start - ROWS_AROUND, 0)
    seen = text.masked_rows(lines, range(top, rows.stop + ROWS_AROUND), origin)
    above, selected, below = seen[: rows.start - top], seen[rows.start - top : rows.stop - top], seen[rows.stop - top :]
    room = int(min(AROUND_SHARE * tokens, (tokens - size) / 2))
    above, below = _first(above[::-1][:ROWS_AROUND], room)[::-1], _first(below[:ROWS_AROUND], room)
    return SelectionSnapshot(lines, rows, len(selection.changes), above, selected, below)


def _first(lines: list[str], tokens: int) -> list[str]:
    sizes = accumulate(count_tokens("\n" + line) for line in lines)
    return lines[: len(list(takewhile(lambda size: size <= tokens, sizes)))]


def _by_name(files: Files) -> dict[str, list[Path]]:
    """Groups the project's files by name. Empty where the workspace is too large to list."""
    found: dict[str, list[Path]] = {}
    with suppress(ActionError):
        check_workspace(files.root)
        for path in files.listed():
            found.setdefault(_folded(path.name), []).append(path)
    return found


def _folded(name: str) -> str:
    return composed(name).lower()


async def _mentioned(
    files: Files, by_name: Callable[[], dict[str, list[Path]]], name: str, tokens: int, notices: list[str]
) -> Excerpt | None:
    """Reads the file that @name means, by path or by a unique name. None for a word such as @Override."""
    path = files.resolve(name)
    if not os.path.lexists(path):
        alike = (await asyncio.to_thread(by_name)).get(_folded(path.name), [])
        namesakes = [each for each in alike if _folded(each.as_posix()).endswith(_folded(f"/{name}"))]
        if len(namesakes) > 1:
            notices.append(f"@{name} was not sent, as {len(namesakes)} files have that name. Give its path.")
            return None
        if not namesakes and "/" not in name and path.suffix.lower() not in BY_SUFFIX:
            return None
        path = next(iter(namesakes), path)
    lines = (await files.text_of(files.name_of(path))).split("\n")
    kept = _first(lines, tokens)
    if len(kept) < len(lines):
        notices.append(f"Only the first {len(kept):,} of the {len(lines):,} lines of @{name} fit the model's window.")
    return Excerpt(files.name_of(path), "\n".join(kept), ("mentioned",))
