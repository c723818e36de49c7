"""Merges a command's overlay into the workspace, under the rules that hold for an edit."""

import os
import stat
from dataclasses import dataclass, field, replace
from pathlib import Path

from pacenote.agent.archive import Archive, version_of
from pacenote.agent.classifier import PathClassifier
from pacenote.agent.events import Changed, FileVersion
from pacenote.agent.sandbox.overlay import Overlay
from pacenote.agent.sandbox.survey import is_theirs, outermost
from pacenote.workspace import disk, entries
from pacenote.workspace.files import Files
from pacenote.workspace.protection import is_protected_name

MOST_NAMED = 30


@dataclass(frozen=True)
class MergeStep:
    path: Path
    old: os.stat_result | None
    new: os.stat_result | None
    change: Changed | None = None  # None for what needs no record
    is_touch: bool = False  # only its times have changed

    @property
    def order(self) -> tuple[int, int, Path]:
        return entries.working_order(self.path, is_gone=self.new is None, is_folder=entries.is_folder(self.new))


@dataclass
class Merge:
    """First `plan`, then put its `changes` on record, then `carry_out`. Both are slow, so call them in a thread."""

    overlay: Overlay
    files: Files
    archive: Archive
    steps: dict[Path, MergeStep] = field(default_factory=dict)
    protected: list[Path] = field(default_factory=list)
    contested: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)  # and why

    @property
    def changes(self) -> list[Changed]:
        return [step.change for step in self.steps.values() if step.change]

    def plan(self) -> None:
        """Decides each step, and archives what it would overwrite. What cannot be archived is left untouched."""
        classifier, found = PathClassifier(self.files, self.overlay.upper), list(self.overlay.entries())
        self.failed = dict.fromkeys(self.overlay.too_deep, "it is too deep")
        for path, new in found:
            try:
                if step := self._step(path, new, classifier):
                    self.steps[path] = step
            except OSError as error:
                self.failed[path] = f"no copy could be kept ({error.strerror})"

    def carry_out(self) -> list[Changed]:
        """Makes the planned changes, and returns those that could not be made after all."""
        root, undone = self.files.root, list[Changed]()
        for step in sorted(self.steps.values(), key=lambda step: step.order):
            path = step.path
            try:
                if _identity(entries.status(root, path)) == _identity(step.old):
                    self._make(step)
                    continue
                self.contested.append(path)
            except OSError as error:
                self.failed[path] = error.strerror or str(error)
            undone += filter(None, [step.change])
        return undone

    def remarks(self) -> list[str]:
        causes = {
            "A command may not make or change {}, so that was left out.": outermost(self.protected),
            "Someone else changed {} while the command ran, so the command's own change was left out.": self.contested,
        }
        for reason in set(self.failed.values()):
            paths = [path for path, own in self.failed.items() if own == reason]
            causes[f"The command's change to {{}} was left out: {reason}."] = paths
        return [words.replace("{}", listed(self.files, paths), 1) for words, paths in causes.items() if paths]

    def _step(self, path: Path, new: os.stat_result | None, classifier: PathClassifier) -> MergeStep | None:
        root, old = self.files.root, entries.status(self.files.root, path)
        is_folder = entries.is_folder(old) and (new is None or entries.is_folder(new))
        if (old is None and new is None) or (is_folder and old and new and old.st_mode == new.st_mode):
            return None
        if self._is_protected(path, classifier):
            self.protected.append(path)
            return None
        if classifier.is_disposable(path, is_folder=entries.is_folder(old or new)):
            return MergeStep(path, old, new)
        before, after = self.archive.keep(root, path), new and self._written(path, new)
        if before == after:
            return MergeStep(path, old, new, is_touch=True) if new and not self._is_newer(old) else None
        if not is_folder and self._is_newer(old):
            self.contested.append(path)
            return None
        change = Changed(self.files.name_of(path), before, after, private=classifier.is_excluded(path))
        return MergeStep(path, old, new, change)

    def _written(self, path: Path, new: os.stat_result) -> FileVersion | None:
        """Identifies a new version. A small one is archived now, for the report; a large one only before an undo."""
        look = self.archive.keep if new.st_size <= disk.MOST_BYTES else version_of
        version = look(self.overlay.upper, self.overlay.source_of(path))
        if version is None or version.kind == "link":
            return version
        return replace(version, mode=new.st_mode & entries.PERMISSIONS | entries.ENTERING * (version.kind == "folder"))

    def _is_newer(self, old: os.stat_result | None) -> bool:
        return old is not None and old.st_ctime_ns > self.overlay.started

    def _is_protected(self, path: Path, classifier: PathClassifier) -> bool:
        if not self.files.is_protected(path):
            return False
        root = self.files.root
        named = [each for each in (path, *path.parents) if root in each.parents and is_protected_name(each.name)]
        return not (named and all(classifier.is_foreign(each.parent) and is_theirs(each, root) for each in named))

    def _make(self, step: MergeStep) -> None:
        root, source = self.files.root, self.overlay.source_of(step.path)
        if step.new is None:
            entries.remove(root, step.path)
        elif entries.is_folder(step.new):
            entries.make_folder(root, step.path, step.new.st_mode)
        elif step.is_touch:
            entries.set_times(root, step.path, step.new)
        elif stat.S_ISLNK(step.new.st_mode):
            entries.make_link(root, step.path, os.readlink(source))  # noqa: PTH115 - as written
        else:
            entries.move_in(root, step.path, source, step.new)


def listed(files: Files, paths: list[Path]) -> str:
    names = ", ".join(map(files.name_of, paths[:MOST_NAMED]))
    return names + f" and {len(paths) - MOST_NAMED:,} more" * (len(paths) > MOST_NAMED)


def _identity(found: os.stat_result | None) -> object:
    """Returns what shows a change by someone else. Not ctime, nor a folder's times, which the merge itself moves."""
    return found and (entries.is_folder(found) or (found.st_ino, found.st_size, found.st_mtime_ns))
