"""Asks a next-edit model to rewrite the lines around the cursor, and reads its rewrite as one small edit."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from pacenote.completion.next_edit.collisions import Collisions
from pacenote.completion.next_edit.duplicates import repeats_an_entry, repeats_lines
from pacenote.completion.next_edit.edit import Edit, edits_of
from pacenote.completion.next_edit.examples import is_name
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.history import MOST_ROWS, Made
from pacenote.completion.next_edit.leads import Leads, is_intact
from pacenote.completion.next_edit.proposal import Proposal
from pacenote.errors import ActionError
from pacenote.inert import JOINER
from pacenote.models.base import TextRequest
from pacenote.models.formats import SPECIAL_TOKEN, defuse
from pacenote.models.tokens import count_tokens
from pacenote.templates import Templates
from pacenote.workspace.changes import Change, changes_between
from pacenote.workspace.document import Point
from pacenote.workspace.placeholders import refuse_placeholders
from pacenote.workspace.secrets import MASK, Origin
from pacenote.workspace.text import masked_rows

WINDOW, WIDTH, MOST_DIFFS = 10, 300, 6  # rows each way, as Sweep's model was trained; characters; changes
START, END, CURSOR = "<|editable_region_start|>", "<|editable_region_end|>", "<|user_cursor_is_here|>"
STOPS = {"sweep": ("<|file_sep|>", "</s>", "<|endoftext|>"), "zeta": (END, "<|endoftext|>")}


class Diff(NamedTuple):
    path: str
    row: int
    old: list[str]
    new: list[str]


@dataclass(frozen=True)
class ModelPrompt:
    format: str
    leads: Leads
    cursor: Point
    other_files: bool  # whether changes in them may be sent

    @cached_property
    def rows(self) -> range:
        return range(max(self.cursor.row - WINDOW, 0), min(self.cursor.row + WINDOW + 1, len(self._file.lines)))

    def request(self, templates: Templates) -> TextRequest | None:
        """None if the user has made no change that it could follow."""
        if not self._made:
            return None
        seen, row, (last, home) = self._seen, self.cursor.row - self.rows.start, self._made[0]
        is_inside = home is self._file and self.rows.start <= last.rows.start <= last.rows.stop <= self.rows.stop
        earlier = range(self.rows.start, self.rows.stop - last.burst.change.added_rows)
        before = "\n".join([*seen[:row], seen[row][: self.cursor.column]])
        prompt = templates.render(
            f"next_edit/{self.format}",
            path=_inert(self._file.name),
            diffs=[_diff(made, file) for made, file in reversed(self._made)],
            original="\n".join(_sendable(home, _reverted(last, home), earlier) if is_inside else seen),
            before=before,
            after="\n".join(seen)[len(before) :],
            is_at_the_top=self.rows.start == 0,
        )
        return TextRequest(prompt, count_tokens("\n".join(seen)) * 3 // 2 + 100, stops=STOPS[self.format], rated=True)

    def proposals(self, answer: str, chance: float) -> list[Proposal]:
        """Each change in the rewrite alone, from the cursor down, and then all of them together."""
        if self.format == "zeta":
            answer = answer.partition(f"{START}\n")[2].partition(END)[0].replace(CURSOR, "")
        seen, written = self._seen, answer.replace("\r\n", "\n").rstrip().split("\n")
        seen = seen[: max((at + 1 for at, line in enumerate(seen) if line.strip()), default=0)]
        changes = changes_between(seen, written) if answer.strip() else []
        if changes and changes[-1].rows.stop == len(seen) and changes[-1].added_rows:
            changes.pop()  # it has stopped early or run on, which says nothing about those lines
        changes.sort(key=lambda change: change.rows.stop + self.rows.start <= self.cursor.row)
        if len(changes) > 1:
            first, last = min(changes, key=lambda each: each.top), max(changes, key=lambda each: each.top)
            stop = last.rows.stop + sum(each.added_rows for each in changes)
            changes.append(Change(first.top, seen[first.top : last.rows.stop], written[first.top : stop]))
        file, reason = self._file, "The next-edit model proposed this."
        placed = (Change(self.rows.start + each.top, each.old, each.new) for each in changes)
        edits = (edits_of(change, file.lines) for change in placed if self._is_usable(change))
        return [
            Proposal(file, own, "model", reason, chance, "model", None, partial(self._repeats, own)) for own in edits
        ]

    @property
    def _file(self) -> File:
        return self.leads.files.current

    @cached_property
    def _seen(self) -> list[str]:
        return _sendable(self._file, self._file.lines, self.rows)

    @cached_property
    def _made(self) -> list[tuple[Made, File]]:
        """Latest first."""
        allowed = ((made, file) for made, file, _ in self.leads.recent if self.other_files or file is self._file)
        return [(made, file) for made, file in allowed if made.burst.examples and is_intact(made, file)][:MOST_DIFFS]

    def _is_usable(self, change: Change) -> bool:
        """It is small, leaves alone what the model could not see as it is, and does not undo the user's work."""
        new = "\n".join(change.new)
        if (
            change.old != self._file.lines[change.top : change.rows.stop]
            or max(map(len, (change.old, change.new))) > MOST_ROWS
        ):
            return False
        if MASK in new or JOINER in new or SPECIAL_TOKEN.search(new) or re.search(r"[^\S \t\n]|[\0-\b\ufffd]", new):
            return False
        if "".join("".join(change.old).split()) == "".join(new.split()):
            return False
        for made, _ in self._made:
            own = Change.between(0, made.burst.change.old, made.burst.change.new)
            restored, lost = set(own.old) - set(change.old), set(own.new) - set(change.new)
            if restored & set(change.new) or (not own.old and lost & set(change.old)):
                return False
        with suppress(ActionError):
            refuse_placeholders(self._seen, [change])
            return True
        return False

    def _repeats(self, edits: list[Edit]) -> bool:
        """The rules' own checks for duplicates and clashing names."""
        file, blocks = self._file, self._file.blocks(edits[0].start.row)
        renamed = {row for made, own in self._made if own is file for row in made.rows}
        for edit in edits:
            removed = file.lines[edit.start.row][edit.start.column : edit.end.column]
            if "\n" in edit.text or edit.start.row != edit.end.row:
                kept = file.lines[edit.start.row : edit.end.row + 1] if edit.start != edit.end else []
                added = [line for line in edit.text.split("\n") if line not in kept]
                row = edit.start.row + edit.text.startswith("\n")
                is_new_code = not kept and any(map(str.strip, added))
                if is_new_code and repeats_lines(added, row, blocks, lambda _: False):
                    return True
            elif repeats_an_entry([edit], blocks) or (
                all(is_name(each) and each.isidentifier() for each in (removed, edit.text))
                and Collisions(removed, edit.text, renamed, blocks).at(edit)
            ):
                return True
        return False


def _diff(made: Made, file: File) -> Diff:
    top, old = made.rows.start, made.burst.change.old
    before = _sendable(file, _reverted(made, file), range(top, top + len(old)))
    return Diff(_inert(file.name), top, before, _sendable(file, file.lines, made.rows))


def _reverted(made: Made, file: File) -> list[str]:
    return [*file.lines[: made.rows.start], *made.burst.change.old, *file.lines[made.rows.stop :]]


def _sendable(file: File, lines: list[str], rows: range) -> list[str]:
    return [_inert(line[:WIDTH]) for line in masked_rows(lines, rows, Origin(file.name))] if rows else []


def _inert(text: str) -> str:
    return defuse(text, "qwen")  # both models come from Qwen's
