"""A renamed definition, parameter or local leads to its uses, and to nothing else that is spelt the same."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, partial
from itertools import groupby

from pacenote.completion.next_edit.collisions import Collisions
from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.examples import Rewrite
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.history import MOST_ROWS
from pacenote.completion.next_edit.leads import Lead, Leads
from pacenote.completion.next_edit.parameters import keyword_uses
from pacenote.completion.next_edit.proposal import Proposal, quoted
from pacenote.completion.next_edit.references import Link, References
from pacenote.context import bindings
from pacenote.context.bindings import Occurrence
from pacenote.workspace.document import Point

CHANCES = {Link.SURE: 0.8, Link.LIKELY: 0.75}
EXPORTS = re.compile(r"module\.exports|(?<![\w.])exports\.")  # CommonJS exports under a key, which a rename keeps


class Rename:
    def __init__(self, leads: Leads, lead: Lead, old: str, new: str) -> None:
        self._leads, self._lead, self._old, self._new = leads, lead, old, new
        self._spelt = cache(self._spelt_in)
        self._homes = cache(lambda file: bindings.homes(self._spelt(file), file.family))

    def proposals(self, most_files: int) -> Iterator[Proposal]:
        """One for each line, in the order in which to offer them."""
        for references in self._definitions:
            for file in references.searched(most_files):
                yield from self._proposals_in(references, file)
            for file, uses in keyword_uses(references, most_files):
                yield self._proposal(references, file, uses, (Link.SURE,))

    def for_line(self, file: File, row: int) -> Iterator[Proposal]:
        for references in self._definitions if self._old in file.lines[row] else ():
            yield from self._proposals_in(references, file, row)

    def _proposals_in(self, references: References, file: File, only: int | None = None) -> Iterator[Proposal]:
        home, start = references.home, self._leads.start_in(file)
        if file is not home and not references.is_member and home.family == "javascript" and EXPORTS.search(home.text):
            return
        links = [
            (use, link)
            for use, link in references.links(file)
            if use.name == self._old and only in (None, use.start.row)
        ]
        links.sort(key=lambda pair: pair[0].start.row < start)
        for _, in_a_row in groupby(links, key=lambda pair: pair[0].start.row):
            if found := [(use, surety) for use, link in in_a_row if (surety := link()) in CHANCES]:
                yield self._proposal(references, file, *zip(*found, strict=True))

    def rules_out(self, file: File, point: Point) -> bool:
        """Whether the name there is something else. All the uses of one definition count as a single example."""
        use = next((each for each in file.occurrences(self._old) if each.start == point), None)
        if use is None or len(self._definitions) > 1:
            return False
        if self._definitions:
            return any(each is use and link() is not Link.UNKNOWN for each, link in self._definitions[0].links(file))
        scopes = {self._local_scope(own, each) for own, each in self._renamed}
        if len(self._lead.instances) == 1 and any(map(self._chose_another_variable, self._renamed)):
            return True
        return len(scopes) == 1 and self._local_scope(file, use) not in scopes

    def _chose_another_variable(self, renamed: tuple[File, Occurrence]) -> bool:
        """Starting a new one, or using another that exists, says little about the old one's other uses."""
        file, use = renamed
        scope = bindings.homes(file.occurrences(self._new), file.family).get(use)
        return bool(use.defines or (scope and scope.parent))

    @cached_property
    def _renamed(self) -> list[tuple[File, Occurrence]]:
        """The latest places where the user has made it."""
        homes = list(dict.fromkeys(each.file for each in reversed(self._lead.instances)))
        defining = (file for file in homes[2:] if self._may_define(file))
        return [
            (file, each) for file in (*homes[:2], *defining) for each in self._spelt(file) if each.name == self._new
        ]

    def _may_define(self, file: File) -> bool:
        """By the index, which spares a parse. The first change is the likeliest to have been the definition."""
        definers = (
            entry.source.name for name in (self._old, self._new) for entry in self._leads.files.corpus.definitions(name)
        )
        return file is self._lead.instances[0].file or file.name in definers

    @cached_property
    def _definitions(self) -> list[References]:
        """Those that were renamed, latest first. One that another has led to, such as its import, is left out."""
        found: list[References] = []
        taken = {(each.file, row) for each in self._lead.instances if each.made.follows for row in each.made.rows}
        defining = [
            (file, each) for file, each in self._renamed if each.defines and (file, each.start.row) not in taken
        ]
        for file, each in sorted(defining, key=lambda pair: pair[1].defines == "import"):
            covered = (link() for known in found for use, link in known.links(file) if use is each)
            references = References(self._leads.files, file, each, self._spelt, (self._old, self._new))
            if not any(link is Link.SURE for link in covered) and not self._is_a_copy(references):
                found.append(references)
        return found

    def _is_a_copy(self, references: References) -> bool:
        """If the old name is still defined, this is a new variable, or a pasted function with a name of its own."""
        home, definition = references.home, references.definition
        rivals = [
            use
            for use, link in references.links(home)
            if use.defines and use.name == self._old and (references.is_member or use.kind == "variable")
            if bindings.owner_of(use.node) == references.owner and link() is Link.SURE
            if not home.lines[use.start.row - 1].lstrip().startswith((f"@{self._old}.", f"@{self._new}."))  # a setter
        ]
        if references.is_local or (definition.kind, definition.defines) == ("member", "variable"):
            own = (
                made.rows
                for made in self._leads.past.made
                if made.burst.file == home.key and made.burst.change.added_rows > 0
            )
            written = {row for rows in own for row in rows[:MOST_ROWS]}
            return any(use.start < definition.start or use.start.row in written for use in rivals)
        elsewhere = self._leads.files.corpus.definitions(self._old) if home.family == "go" else ()
        beside = (entry for entry in elsewhere if entry.source.folder == home.folder and entry.source.name != home.name)
        return bool(rivals) or any(entry.symbol.owner == references.owner for entry in beside)

    def _spelt_in(self, file: File) -> list[Occurrence]:
        clear = (each for each in self._lead.instances if each.file is file and isinstance(each.example, Rewrite))
        rows = {row for each in clear if self._new not in each.example.line for row in each.made.rows}  # type: ignore[union-attr]
        renamed = [each for each in file.occurrences(self._new) if each.start.row in rows] if rows else []
        return sorted([*file.occurrences(self._old), *renamed], key=lambda each: each.start)

    def _local_scope(self, file: File, use: Occurrence) -> object:
        scope = self._homes(file).get(use)
        return (file, scope) if scope and scope.parent and scope.type not in bindings.CLASSES else None

    def _proposal(
        self, references: References, file: File, uses: tuple[Occurrence, ...], links: tuple[Link, ...]
    ) -> Proposal:
        edits = [
            Edit(use.start, Point(use.start.row, use.start.column + len(self._old)), self._text(use)) for use in uses
        ]
        where = f"{references.home.name}:{references.definition.start.row + 1}"
        how = "is a use of it" if min(links) is Link.SURE else "is likely to be a use of it"
        reason = f"You renamed {quoted(self._old)} to {quoted(self._new)} at {where}, and this {how}."
        origin = self._lead.latest.made.burst.number
        check = partial(self._collides, references, file, uses, edits)
        return Proposal(file, edits, "rename", reason, CHANCES[min(links)], self._lead.key, origin, check)

    def _text(self, use: Occurrence) -> str:
        """In JavaScript's `{ name }`, the key stays."""
        return f"{self._old}: {self._new}" if use.node.type == "shorthand_property_identifier" else self._new

    def _collides(self, references: References, file: File, uses: tuple[Occurrence, ...], edits: list[Edit]) -> bool:
        """Whether the new name means something else there."""
        own = set(self._spelt(file))
        taken = [each for each in file.occurrences(self._new) if each not in own]
        if not taken:
            return False
        if any(use.kind != "variable" for use in uses):
            members = [edit for edit, use in zip(edits, uses, strict=True) if use.kind == "member" and use.defines]
            blocks = file.blocks(edits[0].start.row)
            return any(map(Collisions(self._old, self._new, self._lead.rows_in(file), blocks).at, members))
        apart, together = bindings.homes(list(own), file.family), bindings.homes([*own, *taken], file.family)
        scopes = {apart[use] for use in uses}
        is_captured = any(together[use] != apart[use] for use in uses)
        rows, before = {use.start.row for use in uses}, bindings.homes(taken, file.family)
        is_captured |= any(
            together[each] in scopes - {None, home} and (home or each.start.row in rows)
            for each, home in before.items()
        )
        is_defined = any(each.defines and together.get(each) in scopes for each in taken if each.kind == "variable")
        # Renaming an import's or a call's name to one that exists moves it there. A second definition would hide it.
        return is_captured or (is_defined and (file is references.home or any(use.defines for use in uses)))


def rename_of(leads: Leads, lead: Lead) -> Rename | None:
    example, file = lead.latest.example, lead.latest.file
    names = example.renames if isinstance(example, Rewrite) and file.family in bindings.FAMILIES else None
    return Rename(leads, lead, *names) if names else None
