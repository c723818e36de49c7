"""Asks each rule where the user's recent changes lead, and picks the likeliest place that passes the checks."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice, pairwise, takewhile

from pacenote.completion.next_edit import evidence, twins
from pacenote.completion.next_edit.checks import is_safe
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.history import Past
from pacenote.completion.next_edit.imports import missing_imports
from pacenote.completion.next_edit.leads import Lead, Leads
from pacenote.completion.next_edit.parameters import signature_of
from pacenote.completion.next_edit.proposal import Proposal
from pacenote.completion.next_edit.renames import Rename, rename_of
from pacenote.completion.next_edit.repeats import Place, Reach, places
from pacenote.workspace.document import Point

# A chance is that of being exactly right. Half of what a line needs counts as wrong, though it still helps.
LEAST_CHANCE, SURE = 0.3, 0.6
MOST_CHECKED = 12  # places
OLDEST = 4  # bursts of other work, after which a rename or a parameter has been left as it is
ONE, ALL = Reach(), Reach(files=100, places=300, places_elsewhere=300, rows=2000)
MOST_AT_ONCE = 300


class Search:
    def __init__(self, past: Past, files: Files, *, other_files: bool = True, seconds: float = math.inf) -> None:
        """Without `other_files`, it learns from them but proposes nothing in them.

        Once the thread has worked for `seconds`, only the latest change is still followed, and less far.
        """
        self._deadline = time.thread_time() + seconds
        self.leads = Leads(past, files)
        self._other_files = other_files
        self.why_none = "No recent change leads to another place."

    def best(self, cursor: Point) -> Proposal | None:
        if self.is_on_a_new_line(cursor):
            self.why_none = "The cursor is on a new line, where Tab indents."
            return None
        for proposal in islice(filter(self._is_fresh, self._by_scope(ONE)), MOST_CHECKED):
            if is_safe(proposal):
                return self._finished(proposal, self._repeats(ONE, (proposal.file, proposal.row)))
        repeats = self._repeats(ONE)
        likely = [each for each in repeats if each.chance >= LEAST_CHANCE and self._is_fresh(each)]
        for proposal in self._in_order(likely)[:MOST_CHECKED]:
            if is_safe(proposal):
                return self._finished(proposal, likely)
        if likely:
            self.why_none = "Each likely place means something else, or would get a duplicate or a syntax error."
        elif repeats:
            first = repeats[0]
            self.why_none = f"{first.reason} {first.file.name}:{first.row + 1} is only {first.chance:.0%} likely."
        return None

    def all_like(self, first: Proposal, is_wanted: Callable[[], bool] = lambda: True) -> list[Proposal]:
        """Every place for that proposal's change, in order. No two touch the same line."""
        self.leads.files.is_wanted, self._deadline = is_wanted, math.inf
        found: Iterable[Proposal] = []
        if first.rule == "repeat":
            found = (each for each in self._repeats(ALL, key=first.key) if each.chance >= LEAST_CHANCE)
        elif first.rule in ("rename", "parameter"):
            found = self._by_scope(ALL, first.key)
        taken: dict[tuple[str, object], Proposal] = {}
        for each in takewhile(lambda _: is_wanted(), chain([first], islice(found, MOST_AT_ONCE - 1))):
            spots = [(each.file.key, spot) for spot in _spots(each)]
            if not any(spot in taken for spot in spots) and is_safe(each):
                taken |= dict.fromkeys(spots, each)
        return sorted(set(taken.values()), key=lambda each: (each.file.key != first.file.key, each.file.name, each.row))

    def places(self, reach: Reach, only: tuple[File, int] | None = None, key: object = None) -> list[Place]:
        wanted = (lead for lead in self.leads.all if key in (None, lead.key) and self._has_time_for(lead.age))
        reach = reach if self._other_files else replace(reach, files=0)
        hurried = replace(reach, files=min(reach.files, 2), places=min(reach.places, 4))
        return [
            place
            for lead in wanted
            for place in places(self.leads, lead, reach if self._has_time_for(1) else hurried, only)
            if self._may_edit(place.file)
        ]

    def is_ruled_out(self, place: Place) -> bool:
        rename = self._renames.get(place.lead.key)
        is_in_a_copy = place.likeness.is_twin and place.situation.kinship > 0.5 and not place.situation.has_an_example
        if rename and not is_in_a_copy and any(rename.rules_out(place.file, edit.start) for edit in place.edits):
            return True
        return twins.breaks_an_import(place, self.leads.files) or place.rule.makes_a_duplicate(place.file, place.edits)

    @cached_property
    def _renames(self) -> dict[object, Rename]:
        return {lead.key: rename for lead in self.leads.all if (rename := rename_of(self.leads, lead))}

    def _by_scope(self, reach: Reach, key: object = None) -> Iterator[Proposal]:
        """What must change for the code to work again, for the latest change first."""
        most_files = 2 * reach.files * self._other_files
        return (each for each in self._all_by_scope(most_files, key) if self._may_edit(each.file))

    def _in_order(self, likely: list[Proposal]) -> list[Proposal]:
        """Within one file, a change's places come from the top down, so that Tab does not jump to and fro."""
        runs = list(dict.fromkeys((each.file, each.key) for each in likely))
        starts = {file: self.leads.start_in(file) for file, _ in runs}
        return sorted(
            likely, key=lambda each: (runs.index((each.file, each.key)), each.row < starts[each.file], each.row)
        )

    def _is_fresh(self, proposal: Proposal) -> bool:
        """A place that the user has passed by is not offered again, though a sure one gets a second turn."""
        return self.leads.past.passed_by.count(proposal.place) <= (
            proposal.chance >= SURE and proposal.rule != "repeat"
        )

    def _has_time_for(self, age: int) -> bool:
        return age == 0 or time.thread_time() < self._deadline

    def _may_edit(self, file: File) -> bool:
        return self._other_files or file is self.leads.files.current

    def _all_by_scope(self, most_files: int, key: object) -> Iterator[Proposal]:
        leads = self.leads
        if key is None:
            yield from missing_imports(leads)
        for age in takewhile(self._has_time_for, range(OLDEST + 1)):
            for lead in leads.all:
                if lead.age == age and key in (None, lead.key) and (rename := self._renames.get(lead.key)):
                    yield from rename.proposals(most_files)
            for made, file, its_age in leads.recent:
                is_wanted = its_age == age and key in (None, ("parameters", made.burst.number))
                if is_wanted and (signature := signature_of(leads, made, file)):
                    yield from signature.proposals(most_files)

    def _repeats(self, reach: Reach, only: tuple[File, int] | None = None, key: object = None) -> list[Proposal]:
        """The likeliest first. For all the places of one change, each is judged as though it were the next."""
        found = self.places(reach, only, key)
        judged = [each.as_the_next() for each in found] if key else found
        chances = evidence.chances([place.evidence for place in judged])
        return sorted(map(self._proposal, judged, chances), key=lambda proposal: -proposal.chance)

    def _proposal(self, place: Place, chance: float) -> Proposal:
        lead: Lead = place.lead
        count = len(lead.instances)
        reason = f"You {place.rule} {'once' if count == 1 else f'{count} times'}."
        if chance < twins.CHANCE and (why := twins.why_expected(place, self.leads.files)):
            reason, chance = f"{reason} {why}", twins.CHANCE
        # A user who has just passed proposals by is likely to pass the next by too.
        chance /= chance + (1 - chance) * math.exp(self.leads.past.doubt)
        harmful = partial(self.is_ruled_out, place)
        return Proposal(place.file, place.edits, "repeat", reason, chance, lead.key, None, harmful)

    def _finished(self, proposal: Proposal, others: Iterable[Proposal]) -> Proposal:
        """With whatever else its line needs."""
        edits = proposal.edits
        renamed = (each for rename in self._renames.values() for each in rename.for_line(proposal.file, proposal.row))
        for other in chain(renamed, others):
            both = sorted([*edits, *other.edits])
            is_in_one_line = both[0].start.row == both[-1].end.row and not any("\n" in edit.text for edit in both)
            is_apart = all(first.end < second.start for first, second in pairwise(both))
            is_fit = other.file is proposal.file and other.chance >= LEAST_CHANCE and is_in_one_line and is_apart
            if is_fit and is_safe(replace(other, edits=both)):
                edits = both
        return replace(proposal, edits=edits)

    def is_on_a_new_line(self, cursor: Point) -> bool:
        current, made = self.leads.files.current, self.leads.past.made
        is_new = bool(made) and made[-1].burst.file == current.key and cursor.row in made[-1].rows
        return is_new and made[-1].follows is None and not current.lines[cursor.row][: cursor.column].strip()


def _spots(proposal: Proposal) -> list[object]:
    """Its rows, and for added lines their block too: each was checked alone, so two could duplicate each other."""
    rows: list[object] = [*range(proposal.row, proposal.edits[-1].end.row + bool(proposal.edits[-1].end.column) or 1)]
    if proposal.rule == "repeat" and proposal.change.added_rows > 0:
        blocks = proposal.file.blocks(proposal.row)
        rows.append(("block", next(blocks.ancestors(min(proposal.change.top, len(blocks.lines) - 1)), -1)))
    return rows or [proposal.row]
