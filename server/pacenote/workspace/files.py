"""A project's files as a model may reach them: unsaved buffers over the disk, behind the rules on paths."""

import asyncio
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from pacenote.config.schema import PrivacySettings
from pacenote.errors import ActionError
from pacenote.workspace import disk, git, text
from pacenote.workspace.changes import Change, changes_between
from pacenote.workspace.disk import Stored
from pacenote.workspace.document import Document
from pacenote.workspace.exclusions import Exclusions, Rule
from pacenote.workspace.listing import MOST_ENTRIES, Listing, is_foreign
from pacenote.workspace.protection import RULE_FILES, is_protected_name, protected_elsewhere
from pacenote.workspace.workspace import find_project


class ExcludedError(ActionError):
    pass


class Editor(Protocol):
    saves: Counter[Path]  # how often the user has saved each file

    async def unsaved(self) -> dict[Path, Document]:
        """By real path. The editor also reloads its other buffers, where their files have changed."""

    async def apply(self, document: Document, changes: list[Change]) -> None:
        """Raises ActionError if the user types first."""

    async def save(self, documents: list[Document]) -> None: ...


class Files:
    def __init__(self, root: Path, privacy_of: Callable[[Path], PrivacySettings], editor: Editor | None = None) -> None:
        self.root = Path(os.path.realpath(root))
        self.editor = editor
        self.exclusions = Exclusions()
        self._privacy_of = privacy_of
        self._own: set[Path] = set()
        self._verdicts: dict[str, tuple[tuple[Rule, ...], dict[str, str]]] = {}  # by folder, and then by name

    @cached_property
    def protected_elsewhere(self) -> list[Path]:
        return protected_elsewhere(self.root)

    def saves(self) -> Counter[Path]:
        """How often the user has saved each file so far: a copy, to subtract from a later one."""
        return Counter(self.editor.saves if self.editor else ())

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def rules_in(self, folder: Path) -> tuple[Rule, ...]:
        """A project within the workspace adds its own."""
        inner = find_project(folder)
        roots = dict.fromkeys([self.root, inner if inner and inner.is_relative_to(self.root) else self.root])
        return tuple(rule for root in roots for rule in self.exclusions.rules_in(folder, root, self._privacy_of(root)))

    def resolve(self, name: str, *, writing: bool = False) -> Path:
        """The real path. The rules hold for the name as it is given too, since it may be a link's."""
        try:
            given, real = (Path(form(self.root / name)) for form in (os.path.normpath, os.path.realpath))
            os.fsencode(real)
        except (ValueError, OSError):
            raise ActionError(f"{name!r} is no valid path.") from None
        if not real.is_relative_to(self.root) or name.startswith("~/"):
            raise ActionError(f"{name} is outside the workspace.")
        for path in (real, given) if given.is_relative_to(self.root) else (real,):
            ending = "/" if os.path.isdir(path) else ""  # noqa: PTH112 - Path.is_dir raises for a name that is too long
            if path != self.root and (reason := self.exclusions.judge(self.rules_in(path.parent), path.name + ending)):
                raise ExcludedError(f"{name} is excluded: {reason.replace(f'{self.root}{os.sep}', '')}.")
            if writing and self.is_protected(path):
                raise ActionError(f"{name} is protected: it belongs to git, ignore rules or settings. Ask the user.")
        return real

    def why_excluded(self, path: Path) -> str:
        """For a file that the user has chosen, which may be a link to one elsewhere."""
        roots = {self.root, find_project(path.parent) or self.root}
        return next(filter(None, (self.exclusions.reason(path, root, self._privacy_of(root)) for root in roots)), "")

    def is_excluded(self, name: str) -> bool:
        try:
            self.resolve(name)
        except ActionError as error:
            return isinstance(error, ExcludedError)
        return False

    def is_protected(self, path: Path) -> bool:
        is_named = any(map(is_protected_name, path.relative_to(self.root).parts))
        return is_named or any(path.is_relative_to(other) for other in self.protected_elsewhere)

    def is_foreign(self, folder: Path) -> bool:
        """Other people's code, or a cache. A folder that was once the project's own stays so, whatever is put in it."""
        if folder != self.root and folder not in self._own and is_foreign(folder):
            return True
        self._own.add(folder)
        return False

    def listed(self) -> list[Path]:
        """Those that git does not ignore and no rule excludes, shallowest first. Slow, so call it in a thread."""
        by_folder = defaultdict[str, list[str]](list)
        for name in self._unignored(self.root):
            above, _, entry = name.rpartition("/")
            by_folder[above].append(entry)
        found, known = [], dict[str, tuple[Rule, ...] | None]()
        for name, entries in sorted(by_folder.items(), key=lambda pair: (bool(pair[0]) + pair[0].count("/"), pair[0])):
            if rules := self._rules_unless_foreign(name, known):
                folder, (last, verdicts) = self.root / name, self._verdicts.get(name, ((), {}))
                verdicts = verdicts if rules == last else {}
                verdicts |= {entry: self.exclusions.judge(rules, entry) for entry in entries if entry not in verdicts}
                self._verdicts[name] = rules, verdicts
                found += [folder / entry for entry in sorted(entries) if not verdicts[entry]]
        return found

    def _rules_unless_foreign(self, name: str, known: dict[str, tuple[Rule, ...] | None]) -> tuple[Rule, ...] | None:
        """From those of the folder above where it can, which is far quicker than `rules_in`."""
        if name not in known:
            folder, (above, _, own) = self.root / name, name.rpartition("/")
            inherited = self._rules_unless_foreign(above, known) if name else ()
            if inherited is None or self.is_foreign(folder):
                known[name] = None
            elif not name or any(os.path.lexists(f"{folder}/{file}") for file in RULE_FILES):
                known[name] = self.rules_in(folder)
            else:
                known[name] = tuple(rule.below(own) for rule in inherited)
        return known[name]

    def _unignored(self, root: Path) -> list[str]:
        """Ordinary files. git itself is many times faster, and knows of tracked files that it would ignore."""
        names = git.listed(root)
        if names is None:
            listing = Listing(
                root, PrivacySettings(), self.exclusions, lambda at: at.name == ".git" or self.is_foreign(at)
            )
            paths = (path for path in listing.candidates() if path.name != ".git" and not listing.ignores(path))
            names = [path.relative_to(root).as_posix() for path in paths]
            if not listing.is_whole:
                raise ActionError(
                    f"The workspace has more than {MOST_ENTRIES:,} files and folders that are not ignored."
                )
        found = []
        for name in names:
            with suppress(OSError):
                mode = os.lstat(f"{root}/{name}").st_mode
                if stat.S_ISDIR(mode) and os.path.lexists(f"{root}/{name}/.git"):
                    found += [f"{name.rstrip('/')}/{inner}" for inner in self._unignored(root / name)]
                elif stat.S_ISREG(mode):
                    found.append(name)
        return found

    async def unsaved(self) -> dict[Path, Document]:
        documents = await self.editor.unsaved() if self.editor else {}
        return {path: document for path, document in documents.items() if path.is_relative_to(self.root)}

    async def read(self, path: Path) -> Stored | None:
        return self._current(path, (await self.unsaved()).get(path))

    async def text_of(self, name: str) -> str:
        """As a model may see it."""
        stored = await self.read(self.resolve(name))
        if stored is None:
            raise ActionError(f"There is no file {name}.")
        return await asyncio.to_thread(text.visible, stored.content, name)

    async def write(self, path: Path, expected: Stored | None, stored: Stored | None) -> None:
        """Only if the file still is as `expected`. An unsaved buffer takes the edit, and stays unsaved."""
        name, buffer = self.name_of(path), (await self.unsaved()).get(path)
        current = self._current(path, buffer)
        if (current and current.content) != (expected and expected.content):
            raise ActionError(f"{name} has changed in the meantime, so it was left alone.")
        if buffer and self.editor:
            if stored is None:
                raise ActionError(f"{name} has unsaved changes, so it was left alone.")
            await self.editor.apply(buffer, changes_between(buffer.lines, text.lines_of(stored.content, name)))
        else:
            disk.write(self.root, path, stored)
            await self.unsaved()

    def _current(self, path: Path, buffer: Document | None) -> Stored | None:
        if buffer is None:
            return disk.read(self.root, path)
        saved = Stored(b"")
        with suppress(ActionError):
            saved = disk.read(self.root, path) or saved
        return Stored(text.bom_of(saved.content) + buffer.text.encode(errors="replace"), saved.mode)
