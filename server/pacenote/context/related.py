"""Chooses what a prompt shows from beyond the cursor's surroundings, within a budget of tokens.

The signature of the call at the cursor comes first. Then come recent edits and similar code, which are quoted, and the
signatures of the definitions that `ranking.py` scores highest, which get the tokens that are left.

To add a source, write a function like `_similar_code` that yields its excerpts, best first, and list it in `related`.
If it needs something that `View` lacks, add a field there. To change whose signatures are shown, see `ranking.ranked`.
"""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pacenote.context.calls import called, callee_at
from pacenote.context.index.digest import Definition, Source
from pacenote.context.modules import look_up
from pacenote.context.ranking import ScoredDefinition, members_ahead, merged, ranked
from pacenote.context.receivers import Scope, access_at_end
from pacenote.context.similar import Passage, distinct_lines, is_near_copy, similar_passages
from pacenote.context.symbols import Symbol, without_types
from pacenote.context.view import NAME, View
from pacenote.models.tokens import count_tokens
from pacenote.workspace.secrets import Origin
from pacenote.workspace.text import masked_rows

PASSAGES_STUDIED, LEAST_LIKENESS = 8, 0.3
EDIT_REACH, FAR_ROWS, LONGEST_LINE = 3, 60, 1000
LEAST_WEIGHT, WEIGHT_FOR_DETAIL, MOST_DETAILED = 0.02, 1.5, 6
MOST_NAMES, LONGEST_DEFINITION, DEFINITIONS_SHARE = 300, 40, 0.75
CALL_TOKENS, HEADER_ROWS = 160, 12
HEADING_TOKENS = 5  # besides the path


@dataclass(frozen=True)
class Excerpt:
    """Text from one file, as the prompt shows it."""

    path: str
    text: str
    reasons: tuple[str, ...]  # why it was chosen, for `--explain`
    shows: frozenset[Symbol] = field(default=frozenset(), compare=False)  # whose signatures it holds
    origins: tuple[str | Path, ...] = field(default=(), compare=False)  # if it is not simply the project's `path`

    @property
    def files(self) -> tuple[str | Path, ...]:
        """Those whose text it holds: the project's by name, and a library's by its whole path."""
        return self.origins or (self.path,)

    @property
    def tokens(self) -> int:
        return HEADING_TOKENS + count_tokens(self.path) + sum(map(_cost, self.text.split("\n")))


def related(view: View, tokens: int) -> list[Excerpt]:
    """The excerpts for a prompt, least changeable first, so that the model's prompt cache lasts."""
    scope = view.scope_with_libraries(view.row, view.before)
    call = call_signature(view, scope, callee_at(view.before, view.language), min(tokens, CALL_TOKENS), ())
    tokens -= sum(excerpt.tokens for excerpt in call)
    passages = similar_passages(view.corpus, view.near_names, view.closeness, PASSAGES_STUDIED)
    # The quoted sources, most important first. Shares add up: 0.35 is for the first two together.
    sources = [
        (_recent_edits(view), 0.2),
        (_similar_code(passages), 0.35),
    ]
    quoted: list[Excerpt] = []
    room = tokens / 2 if access_at_end(view.before.rpartition("\n")[2]) else tokens  # after a dot, members matter more
    for excerpts, share in sources:
        quoted = _fitting(excerpts, room * share, view.surroundings, quoted)
    others = _not_in(call, ranked(view, passages))
    signatures = _signatures(view, others, tokens - sum(excerpt.tokens for excerpt in quoted))
    return [*signatures, *reversed(quoted), *call]


def call_signature(view: View, scope: Scope, callee: str, tokens: int, shown: Collection[Excerpt]) -> list[Excerpt]:
    """What `callee` takes, unless that is `shown` already or stands just above."""
    entries, reasons = called(scope, callee) if callee else [], (f"the call to {callee}",)
    known = {symbol for excerpt in shown for symbol in excerpt.shows}
    if all(entry.symbol in known for entry in entries):
        return []
    if any(entry.source is scope.here for entry in entries):
        return _fitting(_own_header(view, entries, reasons), tokens, "", [])
    main = next((entry for entry in entries if callee.endswith(entry.symbol.name)), entries[0])
    has_class = any(entry.symbol.kind == "class" for entry in entries)
    lines = ["    " * bool(symbol.owner and has_class) + symbol.signature for _, symbol in entries]
    doc = [view.language.as_comment(main.symbol.doc)] if main.symbol.doc else []
    origins = tuple(dict.fromkeys(source.file or source.name for source, _ in entries))
    least = next((at + 1 for at, entry in enumerate(entries) if entry.symbol.kind != "class"), len(entries))
    for count, heading in [(len(entries), doc), *((count, []) for count in range(len(entries), least - 1, -1))]:
        shows = frozenset(symbol for _, symbol in entries[:count])
        excerpt = Excerpt(main.source.name, "\n".join([*heading, *lines[:count]]), reasons, shows, origins)
        if excerpt.tokens <= tokens:
            return [] if shows <= known else [excerpt]
    return []


def _own_header(view: View, entries: list[Definition], reasons: tuple[str, ...]) -> Iterator[Excerpt]:
    """Of a function that stands far away in the current file. It is quoted, since that file's symbols are unmasked."""
    for source, symbol in [entry for entry in entries if entry.symbol.kind == "function"][:1]:
        if source.name == view.name and not 0 <= view.row - symbol.rows.start <= FAR_ROWS:
            rows = symbol.rows[:HEADER_ROWS]
            last = next((row for row in rows if view.lines[row].rstrip().endswith((":", "{", ";"))), rows.start)
            passage = Passage(_own_source(view, range(rows.start, last + 1)), range(rows.start, last + 1), 0)
            yield replace(_quote(passage, *reasons), shows=frozenset(entry.symbol for entry in entries))


def definitions_used(view: View, text: str, tokens: int) -> list[Excerpt]:
    """For chat: the code behind the names in `text`, then the signatures that a suggestion there would get."""
    found: dict[Definition, None] = {}
    for name in list(dict.fromkeys(NAME.findall(text)))[:MOST_NAMES]:
        namesakes = [entry for entry in view.corpus.definitions(name) if entry.symbol.kind != "value"]
        entries = look_up(view.corpus, view.here, name) or (namesakes if len(namesakes) == 1 else [])
        found |= dict.fromkeys(entry for entry in entries[:2] if entry.source.name != view.name)
    passages = (Passage(source, symbol.rows[:LONGEST_DEFINITION], 0) for source, symbol in found)
    quoted = _fitting((_quote(passage, "used here") for passage in passages), tokens * DEFINITIONS_SHARE, "", [])
    others = [each for each in ranked(view, []) if not any(each.entry.symbol.signature in own.text for own in quoted)]
    return [*quoted, *_signatures(view, others, tokens - sum(excerpt.tokens for excerpt in quoted))]


def late_members(view: View, scope: Scope, tokens: int, shown: Collection[Excerpt]) -> list[Excerpt]:
    """The signatures of the members of the receiver that was just typed, except those already `shown`."""
    return _signatures(view, _not_in(shown, merged(view, members_ahead(view, scope))), tokens)


def _not_in(shown: Collection[Excerpt], scores: list[ScoredDefinition]) -> list[ScoredDefinition]:
    known = {symbol for excerpt in shown for symbol in excerpt.shows}
    return [each for each in scores if each.entry.symbol not in known]


def _similar_code(passages: list[Passage]) -> Iterator[Excerpt]:
    """Quotes the passages that are enough like the code at the cursor."""
    return (_quote(passage, "similar code") for passage in passages if passage.likeness >= LEAST_LIKENESS)


def _recent_edits(view: View) -> Iterator[Excerpt]:
    for name, row in view.edits:
        source = view.corpus.source(name)
        rows = range(max(row - EDIT_REACH, 0), row + EDIT_REACH + 1)
        if name == view.name:
            source = _own_source(view, rows) if abs(row - view.row) > FAR_ROWS else None
        if source:
            yield _quote(Passage(source, rows, 0), "recently edited")


def _own_source(view: View, rows: range) -> Source:
    """Those rows of the current buffer, which is not indexed. The exclusions are unknown here, so diffs are masked."""
    seen = masked_rows(view.lines, rows, Origin(view.name, lambda _: True), LONGEST_LINE)
    return Source(view.name, "", "\n" * rows.start + "\n".join(seen), [], [])


def _quote(passage: Passage, reason: str) -> Excerpt:
    return Excerpt(passage.source.name, textwrap.dedent(passage.text).strip("\n"), (reason,))


def _fitting(excerpts: Iterable[Excerpt], tokens: float, surroundings: str, chosen: list[Excerpt]) -> list[Excerpt]:
    """Extends `chosen` with each excerpt that fits within `tokens` and repeats nothing that is shown already."""
    for excerpt in excerpts:
        fits = sum(each.tokens for each in (*chosen, excerpt)) <= tokens
        own = distinct_lines(excerpt.text, 9)
        repeats = any(each.path == excerpt.path and len(own & distinct_lines(each.text, 9)) > 1 for each in chosen)
        shown = (surroundings, *(each.text for each in chosen))
        if fits and not repeats and not any(is_near_copy(excerpt.text, text) for text in shown):
            chosen = [*chosen, excerpt]
    return chosen


def _signatures(view: View, scores: list[ScoredDefinition], tokens: int) -> list[Excerpt]:
    chosen: defaultdict[Source, dict[Symbol, str]] = defaultdict(dict)
    reasons: defaultdict[Source, dict[str, None]] = defaultdict(dict)
    for rank, (entry, weight, reason) in enumerate(scores):
        if weight < LEAST_WEIGHT or tokens < HEADING_TOKENS:
            break
        source, shown = entry.source, chosen.get(entry.source, {})
        wanted = _signature_lines(view, entry, in_detail=weight >= WEIGHT_FOR_DETAIL and rank < MOST_DETAILED)
        lines = {symbol: line for symbol, line in wanted.items() if symbol not in shown}
        cost = sum(_cost(line) for text in lines.values() for line in text.split("\n"))
        cost += 0 if shown else HEADING_TOKENS + count_tokens(source.name)
        if cost <= tokens:
            tokens -= cost
            chosen[source] |= lines
            reasons[source][reason] = None
    excerpts = []
    for source in sorted(chosen, key=lambda source: source.name):
        symbols = sorted(chosen[source], key=lambda symbol: symbol.rows.start)
        text = "\n".join(chosen[source][symbol] for symbol in symbols)
        excerpts.append(
            Excerpt(source.name, text, tuple(reasons[source]), frozenset(symbols), (source.file or source.name,))
        )
    return excerpts


def _signature_lines(view: View, entry: Definition, *, in_detail: bool) -> dict[Symbol, str]:
    """The lines that show a definition. A member comes under its class. Detail is its doc, types and constructor."""
    source, symbol = entry
    holders = [other for other in source.symbols if other.name == symbol.owner and symbol.rows.start in other.rows]
    lines = {holder: holder.signature for holder in holders[:1]}
    indent = "    " if holders else ""
    doc = indent + view.language.as_comment(symbol.doc) + "\n" if symbol.doc and in_detail else ""
    lines[symbol] = doc + indent + (symbol.signature if in_detail else without_types(symbol))
    if symbol.kind == "class" and in_detail:
        makers = ("__init__", "constructor", "__construct", "initialize", symbol.name)
        members = [other for other in source.symbols if other.owner == symbol.name and other.name in makers]
        lines |= {maker: f"{indent}    {maker.signature}" for maker in members[:1] if maker.rows.start in symbol.rows}
    return lines


def _cost(line: str) -> int:
    return count_tokens("\n# " + line)  # formats with no place for other files get them as comments
