"""Finds the names in the latest edits that nothing in the file defines."""

from collections.abc import Iterator

from pacenote.completion.next_edit.examples import names_in
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.imports.sources import source_of
from pacenote.completion.next_edit.imports.standard import BUILT_IN
from pacenote.completion.next_edit.imports.writing import import_edits
from pacenote.completion.next_edit.leads import Leads
from pacenote.completion.next_edit.proposal import Proposal, quoted
from pacenote.context import bindings
from pacenote.context.bindings import Occurrence
from pacenote.context.imports import EVERYTHING

CHANCE = 0.6
OLDEST, MOST_ROWS, MOST_NAMES = 6, 200, 40  # bursts; in one of them; in all


def missing_imports(leads: Leads) -> Iterator[Proposal]:
    file = leads.files.current
    if file.family not in bindings.FAMILIES or not file.key.endswith(tuple(file.language.suffixes.split())):
        return  # a notebook's cell or an untitled buffer may have its imports elsewhere
    written: dict[str, tuple[range, int]] = {}
    for made, own, age in leads.recent:
        if own is file and age <= OLDEST and len(made.rows) <= MOST_ROWS:
            before = names_in(*made.burst.change.old)
            names = names_in(*(line[:300] for line in file.lines[made.rows.start : made.rows.stop]))
            written = {name: (made.rows, made.burst.number) for name in names if name not in before} | written
    entries = leads.files.imports_of(file).imports if written else []
    if file.family == "python" and any(entry.name == EVERYTHING for entry in entries):
        return
    known = BUILT_IN[file.family] | {entry.alias.partition(".")[0] for entry in entries}
    for name in sorted(written.keys() - known)[:MOST_NAMES]:
        rows, origin = written[name]
        if (key := ("import", file.key, name)) in leads.past.dismissed or not (use := _unbound(file, name, rows)):
            continue
        if (wanted := source_of(use, leads.files)) and (edits := import_edits(wanted, file, leads.files)):
            reason = f"{quoted(name)} is not defined here, and {wanted.why}."
            yield Proposal(file, edits, "import", reason, CHANCE, key, origin)


def _unbound(file: File, name: str, rows: range) -> Occurrence | None:
    """A lower-case name must be called or have a member, or it is likelier to be a variable that is still to come."""
    lines = file.lines[rows.start : rows.stop]
    if name.islower() and not any(mark in line for line in lines for mark in (f"{name}(", f"{name}.", f"@{name}")):
        return None
    found = file.occurrences(name)
    homes = bindings.homes(found, file.family)
    return next((use for use, home in homes.items() if home is None and use.start.row in rows), None)
