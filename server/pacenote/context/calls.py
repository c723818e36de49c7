"""Finds the call or JSX tag that the cursor is in, and the definitions that say what it takes."""

import re
from collections.abc import Iterator

from pacenote.context import lexer
from pacenote.context.imports import DEFAULT
from pacenote.context.index.digest import Definition
from pacenote.context.languages import Language
from pacenote.context.lexicon import KEYWORDS
from pacenote.context.modules import files_of, look_up
from pacenote.context.receivers import DOT, STEP, Receiver, Scope

SCANNED_ROWS, LONGEST_CALLEE = 12, 200
MOST_OVERLOADS, MOST_HOMES, MOST_FIELDS = 3, 2, 24
CALLEE = re.compile(rf"(?<![\w$])((?:{STEP}!?{DOT}){{0,4}}\$?[^\W\d]\w*)(?:<[^()\n]*>)?$")
DEFINES = re.compile(r"\b(?:def|fn|func|function|class)\s+$")
OPEN_TAG = re.compile(r"(?<![\w)\]])<([A-Z][\w.]*)\s(?:[^<>]|=>)*\Z")
CONSTRUCTORS = ("__init__", "__new__", "constructor", "__construct", "initialize")


def callee_at(before: str, language: Language) -> str:
    """What the innermost open call or tag names, such as `client.get`. Otherwise ""."""
    rows = [row[-2 * LONGEST_CALLEE :] for row in before.rsplit("\n", SCANNED_ROWS)[-SCANNED_ROWS:]]
    for text in (rows[-1], "\n".join(rows)):  # the rows above may start inside a string
        tag = OPEN_TAG.search(text) if language.family == "javascript" else None
        for bracket, at in reversed(lexer.scan(text, language).unclosed):
            if tag and at < tag.start():
                break
            if bracket == "(" and (found := CALLEE.search(text, max(at - LONGEST_CALLEE, 0), at)):
                return "" if found[1] in KEYWORDS or DEFINES.search(text, 0, found.start()) else found[1]
        if tag:
            return tag[1]
    return ""


def called(scope: Scope, callee: str) -> list[Definition]:
    """In the order in which to show them: a class before its constructor, and a component before its properties."""
    meanings = _meanings(scope, callee)
    entries = [entry for entry in meanings if entry.symbol.kind != "value"] or meanings
    if not entries:
        return []
    source, symbol = entries[0]
    if symbol.kind == "class":
        return [entries[0], *_constructor(scope, entries[0])]
    holders = [each for each in source.symbols if each.name == symbol.owner and symbol.rows.start in each.rows]
    properties = re.search(r"\b\w*Props\b", symbol.signature)
    fields = _fields(scope.classes(source, properties[0]).classes[:1]) if properties else ()
    overloads = [entry for entry in entries if entry.symbol.kind == symbol.kind]
    if source.name.endswith(".py"):  # the last is the function itself, with all that it takes
        overloads.reverse()
    return [*(Definition(source, holder) for holder in holders[:1]), *overloads[:MOST_OVERLOADS], *fields]


def _meanings(scope: Scope, callee: str) -> list[Definition]:
    corpus, parts = scope.corpus, re.fullmatch(rf"(?:(.+?)!?{DOT})?\$?(\w+)", callee)
    assert parts
    owner, name = parts.groups("")
    imported = {entry.alias: entry for entry in scope.here.imports}
    if not owner:
        found = look_up(corpus, scope.here, name)
    else:
        receiver = scope.likely_receiver(owner)
        default = imported.get(owner)  # as in `React.useState`, it may stand for the whole module
        whole = files_of(corpus, scope.here, default.module) if default and default.name == DEFAULT else []
        members = (entry for entry in scope.members(Receiver(receiver.classes)) if entry.symbol.name == name)
        found = [*members] or next(
            filter(None, (look_up(corpus, each, name) for each in receiver.modules or whole)), []
        )
    if found or (owner or name) in imported:
        return [entry for entry in found if entry.symbol.owner == found[0].symbol.owner]
    # It is not imported yet, or its receiver's class is unknown.
    anywhere = [each for each in corpus.definitions(name) if bool(each.symbol.owner) == bool(owner)]
    functions = [each for each in anywhere if each.symbol.kind != "value" or name[0].isupper()]
    return functions if len({each.source for each in functions}) <= (1 if owner else MOST_HOMES) else []


def _constructor(scope: Scope, entry: Definition) -> list[Definition]:
    """Its own or a base's. A data class has none, and takes its fields."""
    family = scope.classes(entry.source, entry.symbol.name).classes
    for at, (source, symbol) in enumerate(family):
        members = [each for each in source.symbols if each.owner == symbol.name and each.rows.start in symbol.rows]
        for name in (*CONSTRUCTORS, symbol.name):
            if makers := [Definition(source, each) for each in members if each.name == name][:MOST_OVERLOADS]:
                takes_anything = re.search(r"\(self, (?:/, )?\*\*\w+", makers[0].symbol.signature)
                return [*(_fields(family[:at], headed=False) if takes_anything else ()), *makers]
    return list(_fields(family, headed=False))


def _fields(classes: list[Definition], *, headed: bool = True) -> Iterator[Definition]:
    for entry in classes:
        yield from [entry] * headed
        own = (each for each in entry.source.symbols if each.owner == entry.symbol.name and each.kind == "value")
        yield from [Definition(entry.source, each) for each in own if not each.name.startswith("_")][:MOST_FIELDS]
