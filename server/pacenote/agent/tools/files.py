"""The tools read_file, edit_file and write_file."""

import asyncio
from bisect import bisect
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pacenote.agent.events import Question
from pacenote.agent.permissions import EDITS
from pacenote.agent.tools import escapes
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.agent.tools.unread import ToolExchange, page_note, refuse_unread
from pacenote.context.languages import identify
from pacenote.context.lexer import is_in_code
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.matching import replace_once

NOTE_CHARACTERS = 100


class FileTools:
    def __init__(self, context: ToolContext, in_view: Callable[[], list[ToolExchange]]) -> None:
        """`in_view` gives the earlier calls and results that the model still has before it."""
        self._context = context
        self._files = context.files
        self._in_view = in_view

    def tools(self) -> list[Tool]:
        return [
            self._context.tool("read_file", self._read),
            self._context.tool("edit_file", self._edit),
            self._context.tool("write_file", self._write),
        ]

    async def _read(self, path: str, start: Annotated[int, Field(ge=0)] = 1, end: int = 0) -> ToolResult:
        file, stored = await self._existing(path, writing=False)
        visible = await asyncio.to_thread(text.visible, stored.content, path, self._files.origin_of(file))
        lines = visible.removesuffix("\n").split("\n")
        first = max(start, 1)
        wanted = lines[first - 1 : end if end > 0 else None]
        if not wanted:
            raise ActionError(f"There is no such range. The lines of {path} run from 1 to {len(lines)}.")
        fitting = bisect(list(accumulate(len(line) + 1 for line in wanted)), self._context.room - NOTE_CHARACTERS)
        shown = wanted[: max(fitting, 1)]
        note = page_note(first, first + len(shown) - 1, len(lines)) * (len(shown) < len(lines))
        return ToolResult(note + "\n".join(shown) or "[The file is empty.]")

    async def _edit(self, path: str, old: str, new: str) -> ToolResult:
        def edited() -> bytes:
            origin = self._files.origin_of(file)
            before = text.visible(stored.content, path, origin)
            escapes.refuse_control_characters(f"{old}\n{new}", before)
            # In the masked text, or a model could find a secret by trying edits.
            is_code = partial(is_in_code, before, identify(path))
            written = replace_once(before, ANY_BREAK.sub("\n", old), ANY_BREAK.sub("\n", new), is_code)
            escapes.refuse_misread(before, written, path)
            return text.rewritten(stored.content, written, path, origin)

        file, stored = await self._existing(path, writing=True)
        content = await asyncio.to_thread(edited)
        if content == stored.content:
            raise ActionError("That edit changes nothing.")
        return await self._commit(file, stored, content)

    async def _write(self, path: str, content: str) -> ToolResult:
        def rewritten() -> bytes:
            saved, origin = stored.content if stored else b"", self._files.origin_of(file)
            before = text.visible(saved, path, origin)
            refuse_unread(self._files, file, text.lines_of(saved, path), steps)
            escapes.refuse_control_characters(content, before)
            escapes.refuse_misread(before, ANY_BREAK.sub("\n", content), path)
            return text.rewritten(saved, content, path, origin)

        file, steps = self._files.resolve(path, writing=True), self._in_view()
        stored = await self._files.read(file)
        after = await asyncio.to_thread(rewritten)
        if stored and after == stored.content:
            return ToolResult(f"{path} already reads so.")
        return await self._commit(file, stored, after)

    async def _existing(self, name: str, *, writing: bool) -> tuple[Path, Stored]:
        file = self._files.resolve(name, writing=writing)
        stored = await self._files.read(file)
        if stored is None:
            raise ActionError(
                f"There is no file {name}. list_files shows those that there are.", for_user=f"There is no file {name}."
            )
        self._context.touched.add(self._files.name_of(file))
        return file, stored

    async def _commit(self, file: Path, before: Stored | None, content: bytes) -> ToolResult:
        name = self._files.name_of(file)
        if before and before.mode is not None and not before.mode & 0o222:
            raise ActionError(f"{name} is read-only.")
        if len(content) > disk.MOST_BYTES:
            raise ActionError(f"{name} would be larger than the limit of {disk.MOST_BYTES:,} bytes.")
        diff = await asyncio.to_thread(text.diff, name, before and before.content, content)
        question = Question(f"{'Edit' if before else 'Create'} {name}?", diff, "diff", EDITS)
        await self._context.permissions.require(question)
        await self._context.journal.write(file, before, Stored(content, before and before.mode))
        self._context.touched.add(name)
        return ToolResult(f"{'Edited' if before else 'Created'} {name}.")
