"""Chooses what a prompt shows from beyond the cursor's surroundings, within a budget of tokens.

There are three sources of context: recent edits and similar code, which are quoted, and the signatures of the
definitions that `ranking.py` scores highest, which get the tokens that are left.

To add a source, write a function like `_similar_code` that yields its excerpts, best first, and list it in `related`.
If it needs something that `View` lacks, add a field there. To change whose signatures are shown, see `ranking.ranked`.
"""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from pacenote.context.index.digest import Definition, Source
from pacenote.context.modules import look_up
from pacenote.context.ranking import ScoredDefinition, members_ahead, merged, ranked
from pacenote.context.receivers import Scope
from pacenote.context.similar import Passage, distinct_lines, is_near_copy, similar_passages
from pacenote.context.symbols import Symbol
from pacenote.context.view import NAME, View
from pacenote.models.tokens import count_tokens
from pacenote.workspace.secrets import Origin
from pacenote.workspace.text import masked_rows

PASSAGES_STUDIED, LEAST_LIKENESS = 8, 0.3
EDIT_REACH, FAR_ROWS, LONGEST_LINE = 3, 60, 1000
LEAST_WEIGHT, WEIGHT_FOR_A_DOC = 0.02, 1.5
MOST_NAMES, LONGEST_DEFINITION, DEFINITIONS_SHARE = 300, 40, 0.75
HEADING_TOKENS = 5  # besides the path


@dataclass(frozen=True)
class Excerpt:
    """Text from one file, as the prompt shows it."""

    path: str
    text: str
    reasons: tuple[str, ...]  # why it was chosen, for `--explain`
    shows: frozenset[Symbol] = field(default=frozenset(), compare=False)  # whose signatures it holds

    @property
    def tokens(self) -> int:
        return HEADING_TOKENS + count_tokens(self.path) + sum(map(_cost, self.text.split("\n")))


def related(view: View, tokens: int) -> list[Excerpt]:
    """The excerpts for a prompt, least changeable first, so that the model's prompt cache lasts."""
    passages = similar_passages(view.corpus, view.near_names, view.closeness, PASSAGES_STUDIED)
    # The quoted sources, most important first. Shares add up: 0.35 is for the first two together.
    sources = [
        (_recent_edits(view), 0.2),
        (_similar_code(passages), 0.35),
    ]
    quoted: list[Excerpt] = []
    for excerpts, share in sources:
        quoted = _fitting(excerpts, tokens * share, view.surroundings, quoted)
    signatures = _signatures(view, ranked(view, passages), tokens - sum(excerpt.tokens for excerpt in quoted))
    return [*signatures, *reversed(quoted)]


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
    known = {symbol for excerpt in shown for symbol in excerpt.shows}
    wanted = merged(view, members_ahead(view, scope))
    return _signatures(view, [each for each in wanted if each.entry.symbol not in known], tokens)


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
    for entry, weight, reason in scores:
        if weight < LEAST_WEIGHT or tokens < HEADING_TOKENS:
            break
        source, shown = entry.source, chosen.get(entry.source, {})
        lines = {symbol: line for symbol, line in _signature_lines(view, entry, weight).items() if symbol not in shown}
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
        excerpts.append(Excerpt(source.name, text, tuple(reasons[source]), frozenset(symbols)))
    return excerpts


def _signature_lines(view: View, entry: Definition, weight: float) -> dict[Symbol, str]:
    """The lines that show a definition. A member comes under its class, and a class with its constructor."""
    source, symbol = entry
    holders = [other for other in source.symbols if other.name == symbol.owner and symbol.rows.start in other.rows]
    lines = {holder: holder.signature for holder in holders[:1]}
    indent = "    " if holders else ""
    doc = indent + view.language.as_comment(symbol.doc) + "\n" if symbol.doc and weight >= WEIGHT_FOR_A_DOC else ""
    lines[symbol] = doc + indent + symbol.signature
    if symbol.kind == "class" and weight >= WEIGHT_FOR_A_DOC:
        makers = ("__init__", "constructor", "__construct", "initialize", symbol.name)
        members = [other for other in source.symbols if other.owner == symbol.name and other.name in makers]
        lines |= {maker: f"{indent}    {maker.signature}" for maker in members[:1] if maker.rows.start in symbol.rows}
    return lines


def _cost(line: str) -> int:
    return count_tokens("\n# " + line)  # formats with no place for other files get them as comments
