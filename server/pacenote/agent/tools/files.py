"""The tools read_file, edit_file and write_file."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pacenote.agent.events import Edited, ProposedEdit, Question
from pacenote.agent.lookup import BAR, LINE_NUMBER, page
from pacenote.agent.permissions import EDITS
from pacenote.agent.tools import escapes, problems
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.agent.tools.unread import ToolExchange, refuse_unread
from pacenote.context.languages import identify
from pacenote.context.lexer import is_in_code
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.matching import replace_each, replace_once
from pacenote.workspace.texts import decoded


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
        return ToolResult(page(visible.removesuffix("\n").split("\n"), path, start, end, self._context.room))

    async def _edit(self, path: str, old: str, new: str, replace_all: bool = False) -> ToolResult:
        def edited() -> tuple[bytes, str]:
            origin = self._files.origin_of(file)
            before = text.visible(stored.content, path, origin)
            escapes.refuse_control_characters(f"{old}\n{new}", before)
            _refuse_line_numbers(f"{old}\n{new}", before)
            # In the masked text, or a model could find a secret by trying edits.
            edit = (
                before,
                ANY_BREAK.sub("\n", old),
                ANY_BREAK.sub("\n", new),
                partial(is_in_code, before, identify(path)),
            )
            written, count = replace_each(*edit) if replace_all else (replace_once(*edit), 1)
            escapes.refuse_misread(before, written, path)
            left = before.count(edit[1]) - count
            remark = f" Places changed: {count}." + f" Left, as parts of longer words: {left}." * (left > 0)
            return text.rewritten(stored.content, written, path, origin), remark * replace_all

        file, stored = await self._existing(path, writing=True)
        content, remark = await asyncio.to_thread(edited)
        if content == stored.content:
            raise ActionError("That edit changes nothing.")
        return await self._commit(file, stored, content, remark)

    async def _write(self, path: str, content: str) -> ToolResult:
        def rewritten() -> bytes:
            saved, origin = stored.content if stored else b"", self._files.origin_of(file)
            before = text.visible(saved, path, origin)
            refuse_unread(self._files, file, text.lines_of(saved, path), steps)
            escapes.refuse_control_characters(content, before)
            _refuse_line_numbers(content, before)
            escapes.refuse_misread(before, ANY_BREAK.sub("\n", content), path)
            return text.rewritten(saved, content, path, origin)

        file, steps = self._files.resolve_for_edit(path), self._in_view()
        stored = await self._files.read(file)
        after = await asyncio.to_thread(rewritten)
        if stored and after == stored.content:
            return ToolResult(f"{path} already reads so.")
        return await self._commit(file, stored, after)

    async def _existing(self, name: str, *, writing: bool) -> tuple[Path, Stored]:
        file = self._files.resolve_for_edit(name) if writing else self._files.resolve(name)
        stored = await self._files.read(file)
        if stored is None:
            raise ActionError(
                f"There is no file {name}. list_files shows those that there are.", for_user=f"There is no file {name}."
            )
        self._context.touched.add(self._files.name_of(file))
        return file, stored

    async def _commit(self, file: Path, before: Stored | None, content: bytes, remark: str = "") -> ToolResult:
        name = self._files.name_of(file)
        if before and before.mode is not None and not before.mode & 0o222:
            raise ActionError(f"{name} is read-only.")
        if len(content) > disk.MOST_BYTES:
            raise ActionError(f"{name} would be larger than the limit of {disk.MOST_BYTES:,} bytes.")
        diff = await asyncio.to_thread(text.diff, name, before and before.content, content)
        edit = ProposedEdit(file, decoded(before.content, name) if before else None, decoded(content, name))
        always = "" if self._files.is_git_ignore(file) else EDITS  # it decides what is listed, indexed and committed
        question = Question(f"{'Edit' if before else 'Create'} {name}?", diff, "diff", always, edit)
        await self._context.permissions.require(question)
        known = await self._files.diagnostics(file) if self._context.settings.completion.related_files else None
        await self._context.journal.write(file, before, Stored(content, before and before.mode))
        self._context.touched.add(name)
        self._context.show(Edited(edit))
        remark += await asyncio.to_thread(problems.new_syntax_error, name, edit.before or "", edit.after)
        remark += await problems.new_diagnostics(self._context, file, content, known)
        return ToolResult(f"{'Edited' if before else 'Created'} {name}.{remark}")


def _refuse_line_numbers(written: str, before: str) -> None:
    if LINE_NUMBER.search(written) and not LINE_NUMBER.search(before):
        raise ActionError(
            f"The numbers and {BAR} that read_file puts before lines are not in the file. Leave them out.",
            for_user="The model wrote line numbers into its edit.",
        )
