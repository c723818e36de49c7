"""Picks from the history the changes that may lead to another, and groups those that are alike."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pacenote.completion.next_edit.entries import IMPORT, defined_name
from pacenote.completion.next_edit.examples import Example, Rewrite, names_in, tokens_of
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.history import Made, Past

RECENT, MOST_LEADS, MOST_FILES = 16, 14, 3  # bursts; different changes; for each of those
LISTED_IMPORT = re.compile(r'(?:\w+ )?"[\w./-]+"|\w+,')  # one line of a longer statement


class Instance(NamedTuple):
    example: Example
    made: Made
    file: File


@dataclass(frozen=True)
class Lead:
    """One change, and each time that it was made."""

    instances: list[Instance]  # oldest first
    age: int  # how many bursts of other work have come since

    @property
    def key(self) -> object:
        return self.instances[0].example.key

    @property
    def latest(self) -> Instance:
        return self.instances[-1]

    def rows_in(self, file: File) -> set[int]:
        return {row for each in self.instances if each.file is file for row in each.made.rows}


class Leads:
    def __init__(self, past: Past, files: Files) -> None:
        self.past, self.files = past, files

    @cached_property
    def recent(self) -> list[tuple[Made, File, int]]:
        """Latest first, each with its age. A burst is as young as the last proposal that it led to."""
        by_number, ages = {made.burst.number: made for made in self.past.made}, dict[int, int]()
        for age, made in enumerate(self.past.made[: -RECENT - 1 : -1]):
            for number in (made.burst.number, made.follows):
                ages.setdefault(number or made.burst.number, age)
        live = ((by_number[number], age) for number, age in ages.items() if number in by_number)
        return [
            (made, file, age)
            for made, age in live
            if not made.is_dismissed and (file := self.files.get(made.burst.file))
        ]

    @cached_property
    def all(self) -> list[Lead]:
        ages: dict[object, int] = {}
        for made, _, age in self.recent:
            for example in made.burst.examples:
                ages.setdefault(example.key, age)
        groups: dict[object, list[tuple[Example, Made]]] = {key: [] for key in list(ages)[:MOST_LEADS]}
        for made in self.past.made:
            for example in () if made.is_dismissed else made.burst.examples:
                if example.key in groups:
                    groups[example.key].append((example, made))
        # What was only ever taken from a rule, such as an argument's removal, is for that rule to follow.
        own = {key: found for key, found in groups.items() if any(made.follows is None for _, made in found)}
        leads = (Lead(self._instances(found), ages[key]) for key, found in own.items())
        return [lead for lead in leads if lead.instances and len(lead.instances) > (lead.key in self.past.dismissed)]

    def _instances(self, found: list[tuple[Example, Made]]) -> list[Instance]:
        """Those in the latest few files, and in the first, which is likeliest to have the definition."""
        keys = list(dict.fromkeys(made.burst.file for _, made in reversed(found)))
        files = {key: self.files.get(key) for key in {*keys[:MOST_FILES], found[0][1].burst.file}}
        placed = ((example, made, files.get(made.burst.file)) for example, made in found)
        return [
            Instance(example, made, file)
            for example, made, file in placed
            if file and _still_stands(example, made, file)
        ]

    @cached_property
    def repeated(self) -> list[bool]:
        """For each of the latest bursts, whether it made an earlier one's change again."""
        again = {each.made.burst.number for lead in self.all for each in lead.instances[1:]}
        return [made.burst.number in again for made, _, _ in self.recent[:6]]

    @cached_property
    def gone(self) -> set[str]:
        """The names whose definition or import has been taken out lately."""
        changes = (made.burst.change for made, _, _ in self.recent)
        return {name for change in changes for name in _provided_by(change.old) - _provided_by(change.new)}

    @cached_property
    def come(self) -> set[str]:
        changes = (made.burst.change for made, _, _ in self.recent)
        return {name for change in changes for name in _provided_by(change.new) - _provided_by(change.old)}

    def turn_of(self, lead: Lead) -> int | None:
        """If the user is repeating a series of changes, how many bursts after the latest one this came before."""
        repeated = [each.made.burst.number for other in self.all if other.age == 0 for each in other.instances[-2:-1]]
        gaps = (each.made.burst.number - number for each in lead.instances for number in repeated)
        return min((gap for gap in gaps if gap > 0), default=None)

    def start_in(self, file: File) -> int:
        """The row of the latest edit there, from which the user is likely to go on downwards."""
        return next((made.rows.start for made in reversed(self.past.made) if made.burst.file == file.key), 0)


def _provided_by(lines: list[str]) -> set[str]:
    imports = (line for line in map(str.strip, lines) if IMPORT.match(line) or LISTED_IMPORT.fullmatch(line))
    return {*map(defined_name, lines), *names_in(*imports)}


def is_intact(made: Made, file: File) -> bool:
    """False once it has been edited again, or the file was closed without saving."""
    change, top = made.burst.change, made.rows.start
    if not change.new:
        return file.lines[top : top + len(change.old)] != change.old
    return file.lines[top : made.rows.stop] == change.new


def _still_stands(example: Example, made: Made, file: File) -> bool:
    if is_intact(made, file):
        return True
    now = file.lines[made.rows.start : made.rows.stop]
    if not isinstance(example, Rewrite) or "".join(example.line) in now or len(now) != len(made.burst.change.new):
        return False
    present = {token for line in now for token in tokens_of(line)}
    return all(token in present for hunk in example.hunks for token in hunk.inserted)
