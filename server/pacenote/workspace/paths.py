"""The rules on a project's paths: which a model may read, and which it may write."""

import os
import unicodedata
from contextlib import suppress
from functools import cached_property, reduce
from pathlib import Path

from pacenote.config.projects import find_project
from pacenote.errors import ActionError, SettingsError
from pacenote.workspace import windows_names
from pacenote.workspace.exclusions import Exclusions, PrivacyOf, Rule, judge
from pacenote.workspace.listing import DEEPEST, is_foreign
from pacenote.workspace.protection import GIT_IGNORE, is_protected_name, protected_elsewhere


class ExcludedError(ActionError):
    pass


class StreamError(ActionError):
    """The file itself may be used, but the name is of one of its hidden streams on Windows."""


class Paths:
    def __init__(self, root: Path, privacy_of: PrivacyOf) -> None:
        self.root = Path(os.path.realpath(root))
        self.exclusions = Exclusions()
        self._privacy_of = privacy_of
        self._own: set[Path] = set()

    @cached_property
    def protected_elsewhere(self) -> list[Path]:
        return protected_elsewhere(self.root)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def rules_in(self, folder: Path) -> tuple[Rule, ...]:
        """Returns the exclusion rules in a folder. A project within the workspace adds its own."""
        inner = find_project(folder)
        roots = dict.fromkeys([self.root, inner if inner and inner.is_relative_to(self.root) else self.root])
        return tuple(rule for root in roots for rule in self.exclusions.rules_in(folder, root, self._privacy_of(root)))

    def resolve(self, name: str, *, writing: bool = False) -> Path:
        """Returns the real path, or raises ActionError. The name as given is checked too: it may be a link's."""
        try:
            spelt = self._spelt(name)
            given, real = (Path(form(spelt)) for form in (os.path.normpath, os.path.realpath))
            os.fsencode(real)
            if "\0" in name:  # on Windows, realpath lets that pass
                raise ValueError
        except (ValueError, OSError):
            raise ActionError(f"{name!r} is no valid path.") from None
        if not real.is_relative_to(self.root) or name.startswith("~/"):
            raise ActionError(f"{name} is outside the workspace.")
        for path in (real, given) if given.is_relative_to(self.root) else (real,):
            ending = "/" if os.path.isdir(path) else ""  # noqa: PTH112 - Path.is_dir raises for a name that is too long
            if path != self.root and (reason := self._judged(path.parent, path.name + ending)):
                raise ExcludedError(f"{name} is excluded: {reason.replace(f'{self.root}{os.sep}', '')}.")
            if writing and self.is_protected(path):
                fact = f"{name} is protected: it belongs to git, ignore rules or settings."
                raise ActionError(f"{fact} Ask the user.", for_user=f"{fact} Only you can change it.")
        if windows_names.names_a_stream(self.root / name):
            raise StreamError(f"{name} is no valid path: on Windows, a name cannot hold a colon.")
        return real

    def resolve_for_edit(self, name: str) -> Path:
        """As for writing, but a `.gitignore` passes too. The caller has the user approve each change to one."""
        path = self.resolve(name)
        is_its_own_name = Path(os.path.normpath(self.root / name)) == path
        return path if is_its_own_name and self.is_git_ignore(path) else self.resolve(name, writing=True)

    def why_excluded(self, path: Path) -> str:
        """Says why a file that the user has chosen is excluded, or "". It may be a link to one elsewhere."""
        roots = {self.root, find_project(path.parent) or self.root}
        reasons = (self.exclusions.reason(path, root, self._privacy_of(root)) for root in roots)
        return next(filter(None, reasons), "") or self.exclusions.reason_at_target(path, self._privacy_of)

    def is_excluded(self, name: str) -> bool:
        try:
            self.resolve(name)
        except ActionError as error:
            return isinstance(error, ExcludedError)
        return False

    def is_protected(self, path: Path) -> bool:
        is_named = any(map(is_protected_name, path.relative_to(self.root).parts))
        return is_named or any(path.is_relative_to(other) for other in self.protected_elsewhere)

    def is_git_ignore(self, path: Path) -> bool:
        """Whether it is protected only for being a `.gitignore`, which the user may approve a change to."""
        is_linked_to = any(map(path.is_relative_to, self.protected_elsewhere))
        return path.name == GIT_IGNORE and not (is_linked_to or self.is_protected(path.parent))

    def is_foreign(self, folder: Path) -> bool:
        """Whether it is other people's code or a cache. A folder that was once the project's own stays so."""
        if folder != self.root and folder not in self._own and is_foreign(folder):
            return True
        self._own.add(folder)
        return False

    def _judged(self, folder: Path, name: str) -> str:
        try:
            return judge(self.rules_in(folder), name)
        except SettingsError as error:  # as in a folder that cannot be entered
            return f"its rules are unknown. {str(error).removesuffix('.')}"

    def _spelt(self, name: str) -> Path:
        """Spells the path as the disk does. A model cannot see how accents are composed, and some disks ignore case."""
        path = windows_names.plain(self.root / name)
        if windows_names.is_device_or_remote(path, self.root):
            raise ActionError(f"{name} is outside the workspace.")
        if not path.is_relative_to(self.root):
            return path
        parts = path.relative_to(self.root).parts
        if len(parts) > DEEPEST + 1:
            raise ActionError(f"That path is deeper than the limit of {DEEPEST} folders.")
        return reduce(_entry, parts, self.root)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _entry(folder: Path, name: str) -> Path:
    if name.isascii() and (name == name.swapcase() or not os.path.lexists(folder / name.swapcase())):
        return folder / name
    with suppress(OSError):
        entries, is_there = os.listdir(folder), os.path.lexists(folder / name)  # noqa: PTH208
        fold = (lambda each: composed(each).lower()) if is_there else composed
        if name not in entries:
            name = next((entry for entry in entries if fold(entry) == fold(name)), name)
    return folder / name
