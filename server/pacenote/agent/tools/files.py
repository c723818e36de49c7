"""The tools read_file, edit_file and write_file."""

import asyncio
from bisect import bisect
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from pydantic import Field

from pacenote.agent.events import Question
from pacenote.agent.permissions import EDITS
from pacenote.agent.tools import escapes
from pacenote.agent.tools.base import Arguments, Tool, ToolContext, ToolResult
from pacenote.agent.tools.unread import ToolExchange, page_note, refuse_unread
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.matching import replace_once

NOTE_CHARACTERS = 100


class ReadArguments(Arguments):
    path: str
    start: int = Field(default=1, ge=0)
    end: int = 0


class EditArguments(Arguments):
    path: str
    old: str
    new: str


class WriteArguments(Arguments):
    path: str
    content: str


class FileTools:
    def __init__(self, context: ToolContext, in_view: Callable[[], list[ToolExchange]]) -> None:
        """`in_view` gives the earlier calls and results that the model still has before it."""
        self._context = context
        self._files = context.files
        self._in_view = in_view

    def tools(self) -> list[Tool]:
        return [
            self._context.tool("read_file", ReadArguments, self._read),
            self._context.tool("edit_file", EditArguments, self._edit),
            self._context.tool("write_file", WriteArguments, self._write),
        ]

    async def _read(self, given: ReadArguments) -> ToolResult:
        path, stored = await self._existing(given.path, writing=False)
        visible = await asyncio.to_thread(text.visible, stored.content, given.path, self._files.origin_of(path))
        lines = visible.removesuffix("\n").split("\n")
        first = max(given.start, 1)
        wanted = lines[first - 1 : given.end if given.end > 0 else None]
        if not wanted:
            raise ActionError(f"There is no such range. The lines of {given.path} run from 1 to {len(lines)}.")
        fitting = bisect(list(accumulate(len(line) + 1 for line in wanted)), self._context.room - NOTE_CHARACTERS)
        shown = wanted[: max(fitting, 1)]
        note = page_note(first, first + len(shown) - 1, len(lines)) * (len(shown) < len(lines))
        return ToolResult(note + "\n".join(shown) or "[The file is empty.]")

    async def _edit(self, given: EditArguments) -> ToolResult:
        def edited() -> bytes:
            origin = self._files.origin_of(path)
            before = text.visible(stored.content, given.path, origin)
            escapes.refuse_control_characters(f"{given.old}\n{given.new}", before)
            old, new = (ANY_BREAK.sub("\n", part) for part in (given.old, given.new))
            # In the masked text, or a model could find a secret by trying edits.
            written = replace_once(before, old, new)
            escapes.refuse_misread(before, written, given.path)
            return text.rewritten(stored.content, written, given.path, origin)

        path, stored = await self._existing(given.path, writing=True)
        content = await asyncio.to_thread(edited)
        if content == stored.content:
            raise ActionError("That edit changes nothing.")
        return await self._commit(path, stored, content)

    async def _write(self, given: WriteArguments) -> ToolResult:
        def rewritten() -> bytes:
            saved, origin = stored.content if stored else b"", self._files.origin_of(path)
            before = text.visible(saved, given.path, origin)
            refuse_unread(self._files, path, text.lines_of(saved, given.path), steps)
            escapes.refuse_control_characters(given.content, before)
            escapes.refuse_misread(before, ANY_BREAK.sub("\n", given.content), given.path)
            return text.rewritten(saved, given.content, given.path, origin)

        path, steps = self._files.resolve(given.path, writing=True), self._in_view()
        stored = await self._files.read(path)
        content = await asyncio.to_thread(rewritten)
        if stored and content == stored.content:
            return ToolResult(f"{given.path} already reads so.")
        return await self._commit(path, stored, content)

    async def _existing(self, name: str, *, writing: bool) -> tuple[Path, Stored]:
        path = self._files.resolve(name, writing=writing)
        stored = await self._files.read(path)
        if stored is None:
            raise ActionError(f"There is no file {name}. list_files shows those that there are.")
        self._context.touched.add(self._files.name_of(path))
        return path, stored

    async def _commit(self, path: Path, before: Stored | None, content: bytes) -> ToolResult:
        name = self._files.name_of(path)
        if before and before.mode is not None and not before.mode & 0o222:
            raise ActionError(f"{name} is read-only.")
        if len(content) > disk.MOST_BYTES:
            raise ActionError(f"{name} would be larger than the limit of {disk.MOST_BYTES:,} bytes.")
        diff = await asyncio.to_thread(text.diff, name, before and before.content, content)
        question = Question(f"{'Edit' if before else 'Create'} {name}?", diff, "diff", EDITS)
        await self._context.permissions.require(question)
        await self._context.journal.write(path, before, Stored(content, before and before.mode))
        self._context.touched.add(name)
        return ToolResult(f"{'Edited' if before else 'Created'} {name}.")
