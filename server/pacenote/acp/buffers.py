"""Unsaved buffers over ACP. A client cannot list them, so a file's text is asked for and compared with the disk's."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from acp import Client, RequestError

from pacenote.agent.events import Changed, Decision, Question
from pacenote.agent.trajectory import Trajectory
from pacenote.errors import ActionError
from pacenote.workspace import disk, git, text
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Dialect, Document
from pacenote.workspace.files import Problem


@dataclass
class AcpEditor:
    client: Client
    trajectory: Trajectory
    can_write: bool
    ask: Callable[[Question], Awaitable[Decision]]
    saves: Counter[Path] = field(default_factory=Counter)  # a client does not say
    _known: dict[Path, set[int]] = field(default_factory=dict)  # with a hash of each text seen on the disk
    _unsaved: dict[Path, str] = field(default_factory=dict)  # the text that each was last known to have
    _replaceable: dict[Path, str] = field(default_factory=dict)  # the disk's text, once a buffer may be saved over it

    async def unsaved(self, *wanted: Path) -> dict[Path, Document]:
        found = {path: await self._buffer(path) for path in wanted or list(self._known)}
        return {path: buffer for path, buffer in found.items() if buffer}

    async def diagnostics(self, path: Path) -> list[Problem] | None:
        return None

    async def apply(self, document: Document, changes: list[Change]) -> None:
        assert document.path
        current = await self._read(document.path) or ""
        if current.removeprefix("\ufeff") != document.text:
            raise ActionError("The text changed in the meantime, so it was left alone.")
        edited = text.applied(current.encode(errors="replace"), changes, document.path.name).decode()
        await self._write(document.path, edited, current)
        self._unsaved.pop(document.path, None)
        if await asyncio.to_thread(self._saved, document.path) != _plain(edited.encode()):
            self._unsaved[document.path] = _plain(edited.encode())

    async def save(self, documents: list[Document]) -> None:
        """Most clients save what they are given. For one that does not, only the user can."""
        for path in filter(None, (document.path for document in documents)):
            if (current := await self._read(path)) is not None:  # anew, as the user may have typed since
                await self._write(path, current, current)
            if await self._buffer(path):
                raise ActionError(f"The editor did not save {path.name}, so the command did not run. Save it first.")

    async def _buffer(self, path: Path) -> Document | None:
        with suppress(ActionError):  # it is no UTF-8 text, and so is not edited anyway
            saved = await asyncio.to_thread(self._saved, path)
            self._known.setdefault(path, set()).add(hash(saved))
            current = await self._read(path)
            plain = _plain((current or "").encode(errors="replace"))
            if current is None or plain.removesuffix("\n") == saved.removesuffix("\n"):  # editors differ on that
                self._unsaved.pop(path, None)
            elif plain == self._unsaved.get(path) or not await asyncio.to_thread(self._is_stale, path, plain, saved):
                self._unsaved[path] = plain
                return Document(path.as_uri(), path, current.removeprefix("\ufeff"), "", Dialect())
        return None

    def _is_stale(self, path: Path, plain: str, saved: str) -> bool:
        """Whether the editor has yet to reload a change, by the run or by git. To edit that text would lose it."""
        root = Path(self.trajectory.started.root)
        blob = git.ask(root, "hash-object", "--no-filters", "--stdin", given=plain.encode())
        is_in_git = blob and git.ask(root, "cat-file", "-e", blob.decode().strip()) is not None
        if is_in_git or hash(plain) in self._known[path]:
            return True
        name = path.relative_to(root).as_posix()
        changes = (each for each in self.trajectory.records if isinstance(each, Changed) and each.path == name)
        versions = {version for change in changes for version in (change.before, change.after) if version}
        contents = (self.trajectory.archive.read(version) or b"" for version in versions)
        texts = {_plain(content).removesuffix("\n") for content in contents}
        return plain.removesuffix("\n") in texts and (not saved or saved.removesuffix("\n") in texts)

    async def _approve_saving(self, path: Path, current: str) -> None:
        """A client may save what it is given. Only the user knows whether the disk's own lines are older or newer."""
        saved, lines = (
            await asyncio.to_thread(self._saved, path),
            Counter(_plain(current.encode(errors="replace")).split("\n")),
        )
        lost = [line for line in Counter(saved.split("\n")) - lines if line.strip()]
        if lost and saved != self._replaceable.get(path):
            asked = f"The editor may save {path.name}, whose file has these lines that its buffer lacks. Go on?"
            if await self.ask(Question(asked, "\n".join(lost))) != "yes" or await self._read(path) != current:
                raise ActionError(f"{path.name} differs between the editor and the disk, so it was left alone.")
        self._replaceable[path] = saved

    def _saved(self, path: Path) -> str:
        stored = disk.read(Path(self.trajectory.started.root), path)
        return "\n".join(text.lines_of(stored.content, path.name)) if stored else ""

    async def _read(self, path: Path) -> str | None:
        with suppress(RequestError, OSError):
            return (await self.client.read_text_file(session_id=self.trajectory.started.run, path=str(path))).content
        return None

    async def _write(self, path: Path, content: str, current: str) -> None:
        if not self.can_write:
            raise ActionError(f"{path.name} has unsaved changes, and the editor takes no edits. Save it first.")
        await self._approve_saving(path, current)
        try:
            await self.client.write_text_file(session_id=self.trajectory.started.run, path=str(path), content=content)
        except (RequestError, OSError) as error:
            raise ActionError(f"The editor refused to write {path.name}: {error}") from None


def _plain(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
