"""read_file, edit_file and write_file."""

import asyncio
import os
from bisect import bisect
from itertools import accumulate
from pathlib import Path

from pydantic import Field

from pacenote.agent.events import Question
from pacenote.agent.permissions import EDITS
from pacenote.agent.tools.base import Arguments, Bench, Result, Tool
from pacenote.errors import ActionError
from pacenote.workspace import disk, text
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.matching import replace_once

NOTE_CHARACTERS = 100


class Read(Arguments):
    path: str
    start: int = Field(default=1, ge=0)
    end: int = 0


class Edit(Arguments):
    path: str
    old: str
    new: str


class Write(Arguments):
    path: str
    content: str


class FileTools:
    def __init__(self, bench: Bench, started: float) -> None:
        self._bench = bench
        self._files = bench.files
        self._started = started
        self._seen: dict[Path, int] = {}  # the hash of each file's content, as the model last knew it

    def tools(self) -> list[Tool]:
        make = self._bench.tool
        return [
            make("read_file", Read, self._read),
            make("edit_file", Edit, self._edit),
            make("write_file", Write, self._write),
        ]

    async def _read(self, given: Read) -> Result:
        path, stored = await self._existing(given.path, writing=False)
        lines = (await asyncio.to_thread(text.visible, stored.content, given.path)).removesuffix("\n").split("\n")
        first = max(given.start, 1)
        wanted = lines[first - 1 : given.end if given.end > 0 else None]
        if not wanted:
            raise ActionError(f"There is no such range. The lines of {given.path} run from 1 to {len(lines)}.")
        fitting = bisect(list(accumulate(len(line) + 1 for line in wanted)), self._bench.room - NOTE_CHARACTERS)
        shown = wanted[: max(fitting, 1)]
        self._seen[path] = hash(stored.content)
        last = first + len(shown) - 1
        note = f"[Lines {first}-{last} of {len(lines)}. Give start and end for others.]\n" * (len(shown) < len(lines))
        return Result(note + "\n".join(shown) or "[The file is empty.]")

    async def _edit(self, given: Edit) -> Result:
        def edited() -> bytes:
            old, new = (ANY_BREAK.sub("\n", part) for part in (given.old, given.new))
            # In the masked text, or a model could find a secret by trying edits.
            written = replace_once(text.visible(stored.content, given.path), old, new)
            return text.rewritten(stored.content, written, given.path)

        path, stored = await self._existing(given.path, writing=True)
        content = await asyncio.to_thread(edited)
        if content == stored.content:
            raise ActionError("That edit changes nothing.")
        return await self._commit(path, stored, content)

    async def _write(self, given: Write) -> Result:
        path = self._files.resolve(given.path, writing=True)
        stored = await self._files.read(path)
        if stored and not await self._is_known(path, stored):
            raise ActionError(f"{given.path} has changed since you last saw it. Read it again first.")
        content = await asyncio.to_thread(text.rewritten, stored.content if stored else b"", given.content, given.path)
        if stored and content == stored.content:
            return Result(f"{given.path} already reads so.")
        return await self._commit(path, stored, content)

    async def _existing(self, name: str, *, writing: bool) -> tuple[Path, Stored]:
        path = self._files.resolve(name, writing=writing)
        stored = await self._files.read(path)
        if stored is None:
            raise ActionError(f"There is no file {name}. list_files shows those that there are.")
        self._bench.touched.add(self._files.name_of(path))
        return path, stored

    async def _is_known(self, path: Path, stored: Stored) -> bool:
        """Whether it holds no text that is newer than the task, or than the model's last look at it."""
        if path in self._seen:
            return self._seen[path] == hash(stored.content)
        return path not in await self._files.unsaved() and os.lstat(path).st_mtime < self._started

    async def _commit(self, path: Path, before: Stored | None, content: bytes) -> Result:
        name = self._files.name_of(path)
        if before and before.mode is not None and not before.mode & 0o222:
            raise ActionError(f"{name} is read-only.")
        if len(content) > disk.MOST_BYTES:
            raise ActionError(f"{name} would be larger than the limit of {disk.MOST_BYTES:,} bytes.")
        was_known = before is None or await self._is_known(path, before)
        diff = await asyncio.to_thread(text.diff, name, before and before.content, content)
        await self._bench.permissions.require(
            Question(f"{'Edit' if before else 'Create'} {name}?", diff, "diff", EDITS)
        )
        await self._bench.journal.write(path, before, Stored(content, before and before.mode))
        self._bench.touched.add(name)
        if was_known:
            self._seen[path] = hash(content)
        return Result(f"{'Edited' if before else 'Created'} {name}.")
