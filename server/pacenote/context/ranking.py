"""Scores the project's definitions by how likely the next line is to need them. The best get their signatures shown."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from pacenote.context.index.digest import Definition
from pacenote.context.index.tables import WORD_KEYS
from pacenote.context.lexicon import END, NAME_BIT, TOKEN, Lexicon, word_parts
from pacenote.context.modules import SHARES_A_FOLDER, exports, imported_files, look_up
from pacenote.context.receivers import DOT, SELVES, Scope, access_at_end
from pacenote.context.similar import Passage
from pacenote.context.view import NAME, View

MOST_NAMESAKES = 6  # a name that is defined more often does not tell which is meant
MOST_OF_A_GROUP, MOST_USUAL = 300, 12
CALL = re.compile(r"(?<!\w)(?<!def )(?<!fn )(?<!func )(?<!function )([^\W\d]\w{2,60})(?:<[\w, ]{1,40}>)?\(")


class ScoredDefinition(NamedTuple):
    entry: Definition
    weight: float
    reason: str


def ranked(view: View, passages: list[Passage]) -> list[ScoredDefinition]:
    """The definitions, best first, each with its strongest reason. To add a signal, yield its scores in this list."""
    scope = view.scope(view.row, view.before)
    scores = [
        *members_ahead(view, view.scope_with_libraries(view.row, view.before)),
        *_imported(view, scope),
        *_inherited(view, scope),
        *_mentioned(view, passages),
        *_usual_here(view),
        *_neighbours(view),
    ]
    return merged(view, scores)


def merged(view: View, scores: Iterable[ScoredDefinition]) -> list[ScoredDefinition]:
    """Adds up each definition's scores, discounts overloads and sorts. The current file's own are left out."""
    by_entry = defaultdict(list)
    for scored in scores:
        if scored.entry.source.name != view.name or scored.entry.source.file:
            by_entry[scored.entry].append(scored)
    found, overloads = [], Counter[tuple[str, str, str]]()
    for entry, own in by_entry.items():
        overloads[key := (entry.source.name, entry.symbol.owner, entry.symbol.name)] += 1
        weight = sum(scored.weight for scored in own) / overloads[key] ** 3
        found.append(ScoredDefinition(entry, weight, max(own, key=lambda scored: scored.weight).reason))
    return sorted(found, key=lambda each: (-each.weight, each.entry.source.name, each.entry.symbol.rows.start))


def members_ahead(view: View, scope: Scope) -> Iterator[ScoredDefinition]:
    """Scores the members of the receiver before the dot that was just typed."""
    line = scope.above.rpartition("\n")[2]
    if expression := access_at_end(line):
        begun = re.split(r"\W", line)[-1]
        receiver, used = scope.likely_receiver(expression), _members_used(view, expression)
        # To list all that a library's module exports would read most of the library.
        installed = [module for module in receiver.modules if module.file]
        usual = (name for name, _ in used.most_common(MOST_USUAL))
        known = [entry for name in usual for module in installed[:1] for entry in look_up(scope.corpus, module, name)]
        known += [] if installed else scope.members(receiver)
        members = [entry for entry in known if entry.symbol.name.startswith(begun) and not _is_internal(entry)]
        yield from _split_weight(view, members, 200, f"a member of {expression}", used)


def _members_used(view: View, expression: str) -> Counter[str]:
    """How often each name follows that receiver's, in this file and in the project."""
    receiver = re.findall(r"\w+", re.sub(r"\([^()]*\)", "", expression))[-1]
    used = Counter(re.findall(rf"\b{receiver}{DOT}(\w+)", view.here.text))
    context = Lexicon().numbers([END] * WORD_KEYS.length + [receiver, "."])
    rows = WORD_KEYS.sample(view.corpus.words, np.array(context, np.uint32), MOST_OF_A_GROUP)
    found = rows.values[(rows.ranges == 1) & (view.closeness[rows.files] > 0)]
    # Each class has members of its own, so other files' `self.` says nothing.
    return used if receiver in SELVES else used + Counter(map(view.corpus.spell, found.tolist()))


def _is_internal(entry: Definition) -> bool:
    name = entry.symbol.name
    return bool(entry.source.file) and (name[0].islower() if entry.source.family == "go" else name.startswith("_"))


def _imported(view: View, scope: Scope) -> Iterator[ScoredDefinition]:
    uses = Counter(NAME.findall(view.here.text))
    for imported in view.here.imports[:MOST_OF_A_GROUP]:
        # What was imported and is not used yet is about to be.
        weight = 8 if uses[imported.alias] <= 1 + imported.module.endswith(imported.alias) else 1.5
        weight += 2 * view.near_names.get(imported.alias, 0)
        entries = look_up(view.corpus, view.here, imported.alias)[:MOST_NAMESAKES]
        yield from (ScoredDefinition(entry, weight, "imported") for entry in entries)
        if any(entry.symbol.kind == "class" for entry in entries):
            yield from _split_weight(view, scope.members(scope.receiver(imported.alias)), weight / 2, "imported")
        modules = [] if entries else imported_files(view.corpus, view.here, imported)
        exported = (entry for module in modules for entry in exports(view.corpus, module))
        yield from _split_weight(view, exported, weight, "imported")


def _inherited(view: View, scope: Scope) -> Iterator[ScoredDefinition]:
    yield from _split_weight(view, scope.members(scope.receiver("self")), 5, "inherited")
    for name in [name for name in view.near_names if re.search(rf"\b{name}(?:\.|->)", view.surroundings)][-6:]:
        yield from _split_weight(view, scope.members(scope.receiver(name)), 4, f"a member of {name}")


def _mentioned(view: View, passages: list[Passage]) -> Iterator[ScoredDefinition]:
    for name in dict.fromkeys(CALL.findall(view.here.text)):
        yield from _defined_as(view, name, 0.7 + 2 * view.near_names.get(name, 0), "used in this file")
    for passage in passages:
        for name in dict.fromkeys(CALL.findall(passage.text)):
            yield from _defined_as(view, name, 2 * passage.likeness, "used in similar code")


def _usual_here(view: View) -> Iterator[ScoredDefinition]:
    """Scores the names that follow the same few tokens elsewhere in the project."""
    *above, line = view.before[-1000:].split("\n")
    lexicon, table = Lexicon(), view.corpus.words
    context = [
        *lexicon.numbers([END] * WORD_KEYS.length),
        *lexicon.encode(above)[0],
        *lexicon.numbers(TOKEN.findall(line.lstrip())),
    ]
    rows = WORD_KEYS.sample(table, np.array(context, np.uint32), 100)
    for length in range(1, WORD_KEYS.length):
        found = rows.values[(rows.ranges == length) & (view.closeness[rows.files] > 0)]
        for token, count in Counter(found.tolist()).items():
            if token >= NAME_BIT:
                weight = 6 * count / (len(found) + 1)
                yield from _defined_as(view, view.corpus.spell(token), weight, "usual after this")


def _neighbours(view: View) -> Iterator[ScoredDefinition]:
    shares_names = view.here.family in SHARES_A_FOLDER
    beside = view.corpus.in_folder(view.here.folder)[:MOST_OF_A_GROUP]
    entries = (Definition(source, symbol) for source in beside for symbol in source.symbols if not symbol.owner)
    yield from _split_weight(view, entries, 20 if shares_names else 4, "in the same package")
    for tab in view.tabs:
        if source := view.corpus.source(tab):
            entries = (Definition(source, symbol) for symbol in source.symbols)
            yield from _split_weight(view, entries, 6, "in an open tab")


def _defined_as(view: View, name: str, weight: float, reason: str) -> Iterator[ScoredDefinition]:
    entries = [entry for entry in view.corpus.definitions(name) if entry.symbol.kind != "value"]
    if len(entries) > 1 and any(imported.alias == name for imported in view.here.imports):
        entries = look_up(view.corpus, view.here, name)  # a namesake's signature would mislead
    homes = len({entry.source for entry in entries})
    if homes <= MOST_NAMESAKES:
        yield from (ScoredDefinition(entry, weight / homes**1.5, reason) for entry in entries)


def _split_weight(
    view: View, entries: Iterable[Definition], weight: float, reason: str, used: Counter[str] | None = None
) -> list[ScoredDefinition]:
    """Splits `weight` among `entries`, favouring those that are much used or are named like words near the cursor."""
    near = {part: weight for name, weight in view.near_names.items() for part in word_parts(name)}
    priors, seen = {}, Counter[str]()
    entries = list(islice(entries, 10 * MOST_OF_A_GROUP))
    for entry, uses in zip(entries, view.corpus.uses([entry.symbol.name for entry in entries]), strict=True):
        name, parts = entry.symbol.name, word_parts(entry.symbol.name)
        likeness = sum(near.get(part, 0) for part in parts) / (len(parts) + 1)
        is_special = name.startswith("__") and name != "__init__"
        obscurity = is_special + name.startswith("_") + (entry.symbol.kind == "value")
        seen[name] += 1
        priors[entry] = math.log(1.2 + min(uses, 20)) * (1 + 5 * likeness) / 3**obscurity / seen[name]
        priors[entry] *= 1 + 3 * math.log1p(used[name] if used else 0)
    total = sum(priors.values()) + 1
    return [ScoredDefinition(entry, weight * prior / total, reason) for entry, prior in priors.items()]
