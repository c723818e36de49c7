"""Finds the places where a recent change could be made again, in any file, and gathers the evidence for each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple, Self

from cachetools import LRUCache

from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.entries import defined_name
from pacenote.completion.next_edit.evidence import Form, Likeness, Match, Situation, size
from pacenote.completion.next_edit.examples import Rewrite, WholeLines, names_in
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import kinship
from pacenote.completion.next_edit.leads import MOST_LEADS, Instance, Lead, Leads
from pacenote.completion.next_edit.lines_rule import LinesRule
from pacenote.completion.next_edit.rewrite_rule import RewriteRule
from pacenote.context.languages import A_TEST
from pacenote.context.lexicon import word_parts

Rule = RewriteRule | LinesRule
# In bursts. An older change is looked for only if it is soon due in a series that the user is repeating.
OLDEST, OLDEST_ELSEWHERE, MOST_TURNS = 4, 1, 3
LONGEST_FUNCTION = 80  # rows
OPENS_A_FUNCTION = re.compile(
    r"^\S|^\s*(?:async |def |function |public |private |protected |(?:it|test)\()", re.MULTILINE
)


@dataclass(frozen=True)
class Reach:
    """How far to look for each change."""

    files: int = 4  # besides those in which it was made
    places: int = 8  # in each file
    places_elsewhere: int = 3  # that are weighed in another file
    rows: int = 60  # that are tried for each needle


@dataclass(frozen=True)
class Place:
    lead: Lead
    rule: Rule
    file: File
    edits: list[Edit]
    form: Form
    likeness: Likeness
    situation: Situation

    @property
    def evidence(self) -> tuple[float, ...]:
        return *self.form, *self.likeness, *self.situation

    def as_the_next(self) -> Self:
        """As though the user had come as far as this place."""
        distance = min(self.situation.distance, size(20))
        near = self.situation._replace(is_in_this_file=True, is_above=False, places_before_it=0, distance=distance)
        return replace(self, situation=near)


class Tally(NamedTuple):
    """Counts of one change's places."""

    files: int
    passed_over: int = 0  # between two examples
    above_the_first: int = 0
    left_here: int = 0
    turn: int | None = None

    @classmethod
    def of(cls, leads: Leads, lead: Lead, found: dict[File, list[Match]]) -> Self:
        here, passed_over, above = leads.files.current, 0, 0
        for file, own in found.items():
            if tops := [each.made.rows.start for each in lead.instances if each.file is file]:
                passed_over += sum(min(tops) < match.row < max(tops) for match in own)
                above += sum(match.row < min(tops) for match in own)
        start = leads.start_in(here)
        return cls(
            len(found),
            passed_over,
            above,
            sum(match.row >= start for match in found.get(here, ())),
            leads.turn_of(lead),
        )


def places(leads: Leads, lead: Lead, reach: Reach, only: tuple[File, int] | None = None) -> Iterator[Place]:
    """With `only`, those in one row."""
    examples = [each.example for each in lead.instances]
    rewrites = [each for each in examples if isinstance(each, Rewrite)]
    rule: Rule = (
        RewriteRule(rewrites, lead) if rewrites else LinesRule([e for e in examples if isinstance(e, WholeLines)])
    )
    if only and lead.age > OLDEST:
        return
    if only and not any(needle in only[0].lines[only[1]] for needle in (*rule.twins, *rule.needles)):
        return
    searched = [only[0]] if only else _files(leads, lead, rule, reach)
    found = {file: own for file in searched if (own := _matches(leads, lead, rule, file, reach))}
    if not found:
        return
    form, tally = _form(lead, rule, leads), Tally.of(leads, lead, found)
    for file, own in found.items():
        for rank, match in enumerate(own):
            is_among_the_first = rank < reach.places_elsewhere or file is leads.files.current or match.likeness.is_twin
            if match.row == only[1] if only else is_among_the_first:
                situation = _situation(leads, lead, rule, file, match.row, tally)._replace(
                    places_in_its_file=size(len(own)), places_before_it=size(rank)
                )
                place = Place(lead, rule, file, match.edits, form, match.likeness, situation)
                if not _is_weak(place):
                    yield place


def _is_weak(place: Place) -> bool:
    """A common word is alike by chance. It waits for a second example, and a member is no variable or comment."""
    form, likeness = place.form, place.likeness
    is_distinct = (
        form.removed_words > size(1) or form.corrects_spelling or (len(place.rule.removed) > 5 and not form.renames)
    )
    if is_distinct or likeness.is_twin or form.is_whole_lines:
        return False
    if (form.renames or place.rule.inserted.endswith(".")) and not likeness.same_setting:
        return True
    is_a_number = any(map(str.isdigit, place.rule.removed))  # which only the name beside it gives a meaning
    has_the_shape = place.situation.has_two and (likeness.starts_alike or likeness.ends_alike) and not is_a_number
    return not (likeness.fits or has_the_shape) and max(likeness.left, likeness.right) <= size(3)


def _files(leads: Leads, lead: Lead, rule: Rule, reach: Reach) -> list[File]:
    """Those with a whole line of an example come before those with only its names."""
    files, near = leads.files, lead.latest.file
    chosen = dict.fromkeys([files.current, near])
    if lead.age > OLDEST_ELSEWHERE and (leads.turn_of(lead) or MOST_TURNS) >= MOST_TURNS:
        is_near = lead.age <= OLDEST and near is files.current
        return [files.current] if is_near or leads.turn_of(lead) else []
    most = reach.files if lead.age == 0 else reach.files // 2
    for names in (*(names_in(twin) for twin in rule.twins[:2]), rule.names):
        texts = [*rule.twins, *(rule.needles if names is rule.names else ())]
        sources = (files.indexed(names, near) if names else files.beside(near))[: 6 * reach.files]
        likely = (files.named(source.name) for source in sources if any(text in source.text for text in texts))
        chosen |= dict.fromkeys(islice((file for file in likely if file and file not in chosen), most))
    return list(chosen)[: 2 + most + most // 2]


def _matches(leads: Leads, lead: Lead, rule: Rule, file: File, reach: Reach) -> list[Match]:
    """From the latest edit in that file downwards, and then from its top."""
    start, bursts = leads.start_in(file), [each.made.burst for each in lead.instances]
    known = file.remembered("matches", lambda: LRUCache[object, list[Match]](2 * MOST_LEADS))
    if (asked := (lead.key, *bursts, start, reach)) not in known:
        known[asked] = _find_matches(leads, lead, rule, file, reach)
    return list(known[asked])


def _find_matches(leads: Leads, lead: Lead, rule: Rule, file: File, reach: Reach) -> list[Match]:
    start, barred = leads.start_in(file), _across_a_paste(leads, lead, rule, file)
    found: dict[tuple[Edit, ...], Match] = {}
    seen: set[int] = set()
    with_needles = (file.rows_with(needle, start) for needle in (*rule.twins, *rule.needles) if needle)
    for tried in (*with_needles, rule.rows_near(file) if isinstance(rule, RewriteRule) else ()):
        rows = [row for row in islice(tried, reach.rows) if row not in seen and not barred(row)]
        matches = (match for row in rows if not seen.add(row) for match in rule.matches(file, row) if match.edits)  # type: ignore[func-returns-value]
        for match in islice(matches, reach.places):
            if (known := found.get(tuple(match.edits))) is None or match.likeness.fits > known.likeness.fits:
                found[tuple(match.edits)] = match
    return sorted(found.values(), key=lambda match: (match.row < start, match.edits))


def _across_a_paste(leads: Leads, lead: Lead, rule: Rule, file: File) -> Callable[[int], bool]:
    """Changes are what sets a pasted copy and its original apart, so they must not spread from one to the other."""
    own = [each.made.rows for each in lead.instances if each.file is file]
    pasted = {row for key, rows in leads.past.pastes if key == file.key and rows not in own for row in rows}
    changed = lead.rows_in(file)
    # A paste that starts as the next line does is seen one row late.
    is_in_copy = bool(changed & pasted) and all(row in pasted or row + 1 in pasted for row in changed)
    if not pasted or (changed & pasted and not is_in_copy):
        return lambda _: False
    twins = (row for twin in rule.twins if twin for row in file.rows_with(twin) if file.lines[row].strip() == twin)
    is_a_copy = any((row in pasted) != is_in_copy for row in twins)
    return lambda row: is_a_copy and (row in pasted) != is_in_copy


def _form(lead: Lead, rule: Rule, leads: Leads) -> Form:
    example, removed = lead.latest.example, names_in(rule.removed)
    rewrite = example if isinstance(example, Rewrite) else None
    inserted = [name for name in names_in(rule.inserted) if name not in removed]
    changed = len({each.file for each in lead.instances})
    return Form(
        renames=bool(rewrite and rewrite.renames),
        removes=size(len(rule.removed)),
        inserts=size(len(rule.inserted)),
        is_whole_lines=rewrite is None,
        is_wrapping=bool(rewrite and len(rewrite.hunks) > 1),
        removed_words=size(sum(len(word_parts(name)) for name in removed)),
        files_with_removed=size(leads.files.count(rule.names)) if rule.names else 0,
        inserts_a_new_name=any(leads.files.count([name]) <= changed for name in inserted),
        others_in_its_line=min(size(_others(each)) for each in lead.instances),
        redefines=any(defined_name(each) in removed for each in rule.twins),
        removes_what_is_gone=any(name in leads.gone for name in removed),
        inserts_what_has_come=any(name in leads.come for name in inserted),
        only_inserts=not rule.removed.strip(),
        only_removes=not rule.inserted.strip(),
        corrects_spelling=bool(rewrite and rewrite.renames and SequenceMatcher(None, *rewrite.renames).ratio() > 0.8),
    )


def _others(instance: Instance) -> int:
    """How much else its burst changed."""
    example, change = instance.example, instance.made.burst.change
    return example.others + abs(change.added_rows) if isinstance(example, Rewrite) else 0


def _situation(leads: Leads, lead: Lead, rule: Rule, file: File, row: int, tally: Tally) -> Situation:
    homes, start = {each.file for each in lead.instances}, leads.start_in(file)
    is_here = file.key == leads.past.made[-1].burst.file
    written = max(rule.inserted.split("\n"), key=len).strip()
    made_there = sum(each.file is file for each in lead.instances)
    between = file.lines[min(row, start) + 1 : max(row, start) + 1] if abs(row - start) < LONGEST_FUNCTION else None
    near = "\n".join(file.lines[max(row - 25, 0) : row + 5])
    return Situation(
        examples=size(len(lead.instances) - 1),
        has_two=len(lead.instances) > 1,
        files_changed=size(len(homes) - 1),
        age=size(lead.age),
        is_latest=lead.age == 0,
        is_next_in_turn=tally.turn == 1,
        is_in_this_file=is_here,
        has_an_example=file in homes,
        kinship=max(kinship(file.name, home.name) for home in homes) / 3,
        crosses_into_tests=all(bool(A_TEST.search(file.name)) != bool(A_TEST.search(home.name)) for home in homes),
        distance=size(abs(row - start)) if start else 0,
        is_above=row < start,
        places_in_its_file=0,
        places_before_it=0,
        places_passed_over=size(tally.passed_over),
        files_with_places=size(tally.files),
        places_left_here=0 if is_here and row >= start else size(tally.left_here),
        places_above_the_first=size(tally.above_the_first),
        new_text_elsewhere=size(max(file.count(written) - made_there, 0)) if written else 0,
        has_the_new_names=all(map(file.count, names_in(rule.inserted))),
        has_the_new_names_near=all(name in near for name in names_in(rule.inserted)),
        is_still_used=not written and any(file.count(name) > 1 for name in names_in(rule.removed)[-1:]),
        defines_the_old_name=defined_name(file.lines[row]) in names_in(rule.removed),
        shares_a_function=is_here and between is not None and not OPENS_A_FUNCTION.search("\n".join(between)),
        repeated_lately=sum(leads.repeated) / (len(leads.repeated) + 1),
        repeated_last=any(leads.repeated[:1]),
    )
