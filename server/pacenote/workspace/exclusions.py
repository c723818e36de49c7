"""Decides which files no model, index or draft may read."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache

from pacenote.config import patterns, watched
from pacenote.config.patterns import Patterns
from pacenote.config.projects import find_project
from pacenote.config.schema import PrivacySettings
from pacenote.errors import SettingsError
from pacenote.workspace import windows_names
from pacenote.workspace.credential_files import BACKUP, BUILT_IN

IGNORE_FILE = ".pacenoteignore"
PrivacyOf = Callable[[Path], PrivacySettings]


class CachedReason(NamedTuple):
    """A verdict with all that it depends on, since it is needed at every keystroke and must never be stale."""

    reason: str
    target: str
    privacy: PrivacySettings
    ignore_files: tuple[str, ...]
    stamp: watched.Stamp


class Allowance(NamedTuple):
    """`privacy.allow`, as it applies in one folder. The pattern for the deepest part of a path decides."""

    patterns: Patterns
    prefix: str = ""
    covers_folder: bool = False

    def below(self, folder: str) -> "Allowance":
        return Allowance(self.patterns, f"{self.prefix}{_folded(folder)}/", self.allows(f"{folder}/"))

    def allows(self, name: str) -> bool:
        verdict = self.patterns.verdict(self.prefix + _folded(name)) if self.patterns else None
        return self.covers_folder if verdict is None else verdict


class Rule(NamedTuple):
    """One source of patterns, as it applies in one folder. As in git, no `!` reaches into an excluded folder."""

    reason: str
    patterns: Patterns
    prefix: str = ""  # that folder, as the patterns see it
    covers_folder: bool = False
    unless: Allowance | None = None

    def below(self, folder: str) -> "Rule":
        prefix, unless = f"{self.prefix}{_folded(folder)}/", self.unless and self.unless.below(folder)
        return Rule(self.reason, self.patterns, prefix, self._names(f"{folder}/"), unless)

    def excludes(self, name: str) -> bool:
        return self._names(name) and not (self.unless and self.unless.allows(name))

    def _names(self, name: str) -> bool:
        return self.covers_folder or bool(self.patterns.verdict(self.prefix + _folded(name)))


def judge(rules: tuple[Rule, ...], name: str) -> str:
    """Says why that entry is excluded, or "". A folder's name ends with a slash. A backup counts as its original."""
    names = {name, BACKUP.sub("", name) or name}
    return next((rule.reason for rule in rules for each in names if rule.excludes(each)), "")


class Exclusions:
    """Each source of patterns is judged alone, so a `!` in one never lifts what another excludes."""

    def __init__(self) -> None:
        self._known: LRUCache[tuple[str, ...], Patterns] = LRUCache(256)
        self._files: LRUCache[Path, tuple[watched.Stamp, Patterns | None]] = LRUCache(4096)
        self._verdicts: LRUCache[tuple[Path, Path | None], CachedReason] = LRUCache(4096)

    def reason(self, path: Path, root: Path | None, privacy: PrivacySettings) -> str:
        """Why the project at `root` excludes `path`, or "". A link is excluded if its target is."""
        target, last = os.path.realpath(windows_names.plain(path)), self._verdicts.get((path, root))
        if last and (last.target, last.privacy, last.stamp) == (target, privacy, watched.stamp(last.ignore_files)):
            return last.reason
        ignore_files = tuple(f"{folder}/{IGNORE_FILE}" for folder in {*path.parents, *Path(target).parents})
        stamp, found = watched.stamp(ignore_files), judge(self.rules_in(path.parent, root, privacy), path.name)
        if not found and (real := Path(target)) != path:
            found = judge(self.rules_in(real.parent, root and Path(os.path.realpath(root)), privacy), real.name)
        self._verdicts[path, root] = CachedReason(found, target, privacy, ignore_files, stamp)
        return found

    def reason_at_target(self, path: Path, privacy_of: PrivacyOf) -> str:
        """Says why a link's target is excluded by its own project, which may be any, or returns ""."""
        target = Path(os.path.realpath(path))
        root = find_project(target.parent) if target != path else None
        return self.reason(target, root, privacy_of(root)) if root else ""

    def rules_in(self, folder: Path, root: Path | None, privacy: PrivacySettings) -> tuple[Rule, ...]:
        def descended(rule: Rule, base: Path) -> Rule:
            return reduce(Rule.below, folder.relative_to(base).parts, rule)

        top = Path(folder.anchor)
        base = root if root and folder.is_relative_to(root) else top
        allowed = reduce(Allowance.below, folder.relative_to(base).parts, Allowance(self._patterns(privacy.allow)))
        built_in = Rule("it may hold credentials (privacy.allow lifts this)", self._patterns(BUILT_IN))
        return (
            descended(built_in, top)._replace(unless=allowed),
            *(
                descended(Rule("it matches privacy.exclude", self._patterns(_positive(lines))), above)
                for above, lines in (*privacy.outer.items(), (base, privacy.exclude))
                if lines and folder.is_relative_to(above)
            ),
            *(
                descended(Rule(f"it matches {above / IGNORE_FILE}", own), above)
                for above in (folder, *folder.parents)
                if (own := self._read(above / IGNORE_FILE))
            ),
        )

    def _read(self, file: Path) -> Patterns | None:
        stamp = watched.stamp([file])
        if file not in self._files or self._files[file][0] != stamp:
            lines = watched.decode(file, watched.read_bytes(file)).splitlines()
            try:
                for line in lines:
                    patterns.check(_folded(line))
            except ValueError as error:
                raise SettingsError(
                    f"{file}: {error}. Write patterns as in .gitignore, with / between folders."
                ) from None
            self._files[file] = stamp, self._patterns(lines) if lines else None
        return self._files[file][1]

    def _patterns(self, lines: Iterable[str]) -> Patterns:
        if (key := tuple(lines)) not in self._known:
            self._known[key] = Patterns(map(_folded, key))
        return self._known[key]


def _positive(lines: list[str]) -> list[str]:
    """Drops negations: the settings' lists add up, and none may take back what another has excluded."""
    return [line for line in lines if line[:1] != "!"]


def _folded(name: str) -> str:
    """Normalises case and accents, on which file systems differ, so that an exclusion holds on all of them."""
    return unicodedata.normalize("NFC", name).lower()
