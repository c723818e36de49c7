"""Guesses the type of a receiver, the expression before a dot, and lists its members."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Definition, Source
from pacenote.context.modules import exports, files_of, look_up, module_named, package_of

DOT = r"(?:\??\.|->|::)"
STEP = r"\$?[^\W\d]\w*(?:\([^()\n]{0,80}\))?"
ACCESS = re.compile(rf"(?<![\w$.)\]>:'\"])({STEP}(?:!?{DOT}{STEP}){{0,4}})!?{DOT}(\w*)")
SELVES = ("self", "cls", "this", "Self")
MOST_BASES, MOST_GUESSES = 12, 3
# Bases from outside the project that add nothing to a class.
MEMBERLESS = re.compile(r"(?:\w+\.)?(?:Generic|Protocol|ABC|ABCMeta|metaclass)")


@dataclass
class Receiver:
    classes: list[Definition] = field(default_factory=list)  # each followed by its bases
    modules: list[Source] = field(default_factory=list)
    is_whole: bool = False  # every base was found

    def __bool__(self) -> bool:
        return bool(self.classes or self.modules)


@dataclass(frozen=True)
class Scope:
    """Resolves names and expressions as they would be at one place in the current file."""

    corpus: Corpus
    here: Source  # the current file
    row: int
    above: str  # the text before the cursor

    def enclosing_class(self) -> str:
        above = [symbol for symbol in self.here.symbols if symbol.rows.start < self.row]
        inside = [symbol for symbol in above if self.row in symbol.rows] or above
        return (inside[-1].name if inside[-1].kind == "class" else inside[-1].owner) if inside else ""

    def receiver(self, expression: str) -> Receiver:
        first, *steps = re.split(DOT, re.sub(r"[$!]", "", re.sub(r"\([^()]*\)", "()", expression)))
        for count in range(len(steps), -1, -1):  # `import a.b` binds a name with a dot in it
            modules = module_named(self.corpus, self.here, ".".join([first, *steps[:count]]))
            if modules and not (declarations(self.above, first) and self._named(first)):
                found, steps = Receiver(modules=modules), steps[count:]
                break
        else:
            found = self._named(first)
        for step in steps:
            found = self._member_type(found, step.removesuffix("()"))
        return found

    def likely_receiver(self, expression: str) -> Receiver:
        """Like `receiver`, but with no declaration it guesses from the name and from the members used on it."""
        if found := self.receiver(expression):
            return found
        name, votes = re.findall(r"\w+", re.sub(r"\([^()]*\)", "", expression))[-1], Counter[tuple[Source, str]]()
        for member in set(re.findall(rf"\b{name}{DOT}(\w+)", self.here.text)):
            owners = {(source, symbol.owner) for source, symbol in self.corpus.definitions(member) if symbol.owner}
            votes.update(dict.fromkeys(owners, max(6 // len(owners), 1)) if 0 < len(owners) < 40 else {})
        ending = name.replace("_", "").lower()
        alike = self.corpus.classes_ending(ending) if len(ending) > 2 else []
        classes = {(source, symbol.name) for source, symbol in alike if symbol.name[0].isupper()}
        votes.update({(source, other): 5 if len(other) == len(ending) else 3 for source, other in classes})
        ranked = sorted(votes, key=lambda key: (-votes[key], -len(key[0].symbols), key[0].name, key[1]))
        guesses = [self.classes(source, name) for source, name in ranked[:MOST_GUESSES]]
        return Receiver([entry for guess in guesses for entry in guess.classes])

    def members(self, receiver: Receiver) -> Iterator[Definition]:
        for module in receiver.modules:
            yield from exports(self.corpus, module)
        for source, symbol in receiver.classes:
            # Go and C++ spread a type's methods over a folder's files.
            homes = package_of(self.corpus, source) if source.family in ("go", "c") else ()
            for home in (
                source,
                *(home for home in homes if home.name != source.name and home.may_define(symbol.name)),
            ):
                yield from (Definition(home, member) for member in home.symbols if member.owner == symbol.name)

    def _named(self, name: str) -> Receiver:
        own_class, bare = self.enclosing_class(), name.removesuffix("()")
        if bare in SELVES:
            return self.classes(self.here, own_class)
        if bare in ("super", "base", "parent") and own_class:
            return Receiver(self.classes(self.here, own_class).classes[1:])
        declared = declarations(self.above, bare) if name == bare else []
        if declared:
            return self._first_type(self.here, declared[-1], self.above)
        if found := self._first_type(self.here, bare):
            return found
        return self._first_type(self.here, " ".join(declarations(self.here.text, bare)))

    def _member_type(self, receiver: Receiver, name: str) -> Receiver:
        for module in receiver.modules:
            if found := self._first_type(module, name):
                return found
            inner = files_of(self.corpus, module, f"./{name}") if "__init__." in module.name else []
            if modules := module_named(self.corpus, module, name) or inner:
                return Receiver(modules=modules)
        for entry in receiver.classes:
            wanted = name, entry.symbol.name, "function"
            method = (each for each in entry.source.symbols if (each.name, each.owner, each.kind) == wanted)
            text = entry.source.quote(entry.symbol.rows)
            for declared in [*(_returned(symbol.signature, name) for symbol in method), *declarations(text, name)]:
                if found := self._first_type(entry.source, declared, text):
                    return found
        return Receiver()

    def _first_type(self, source: Source, declared: str, text: str = "", hops: int = 2) -> Receiver:
        """The first class that a declaration names, also by way of a function's result or a variable's type."""
        names = re.findall(r"[^\W\d][\w.]*", declared)[:6]
        for name in names:
            if found := self.classes(source, name):
                return found
            for home, symbol in look_up(self.corpus, source, name)[:1] if hops else ():
                rest = symbol.signature.partition(symbol.name)[2]
                gives = _returned(symbol.signature, symbol.name) if symbol.kind == "function" else rest
                return self._first_type(home, gives, hops=hops - 1)
        others = declarations(text, names[0]) if names and hops else []
        return self._first_type(source, " ".join(others), hops=0) if others else Receiver()

    def classes(self, source: Source, name: str) -> Receiver:
        found, pending = Receiver(is_whole=True), [(source, name)]
        for home, wanted in pending:
            nested = [Definition(home, symbol) for symbol in home.symbols if symbol.name == wanted]
            entries = [e for e in (*nested, *look_up(self.corpus, home, wanted)) if e.symbol.kind == "class"][:1]
            if not entries or entries[0] in found.classes or len(found.classes) == MOST_BASES:
                found.is_whole = False
                continue
            (entry,) = entries
            found.classes.append(entry)
            pending += [(entry.source, base) for base in entry.symbol.bases if not MEMBERLESS.fullmatch(base)]
        return found


def access_at_end(line: str) -> str:
    """The receiver's text, if the line ends in a dot or in the start of a member's name. Otherwise ""."""
    found = list(ACCESS.finditer(line[-300:]))
    return found[-1][1] if found and found[-1].end() == len(line[-300:]) else ""


def declarations(text: str, name: str) -> list[str]:
    """The type given to `name` at each place where `text` binds it, or "" where none is given."""
    after = r"""\??:(?![:=])[ "'&]*(?P<annotated>[^=,;)\n]{1,80})
        | \ *:?=(?![=>])\ *(?:new\ |await\ |&)?(?P<assigned>[\w.]*(?=(?:<[^\n(]*>)?[({]|::)|\w+$|)(?P<chained>.*[)}]\.)?
        | \ +\*?(?P<go>(?:\w+\.)?[A-Z]\w*)
        | (?:,[\w, ]{0,40})?\ (?:in|of)\b"""
    found, pattern = [], re.compile(after, re.VERBOSE | re.MULTILINE)
    for use in re.finditer(rf"{re.escape(name)}\b", text):
        line = text[max(use.start() - 60, 0) : use.start()].rpartition("\n")[2]
        is_a_member = line.endswith((".", "->")) and not re.search(r"\b(?:self|this)(?:\.|->)$", line)
        is_aside = line.lstrip().startswith(("#", "*", "//", "import ", "from "))
        if is_a_member or is_aside or line[-1:].isalnum() or line.endswith("_"):
            continue
        if typed := re.search(r"(?<![\w<])([A-Z]\w*)(?:<[^<>]*>)?[ *&]+\$?$", line):
            found.append(typed[1])
        elif bound := pattern.match(text, use.end()):
            found.append("" if bound["chained"] else bound["annotated"] or bound["assigned"] or bound["go"] or "")
        elif re.search(r"\bas $|\b(?:def \w+|function ?\w*)\([^()]*$|\blambda [\w, ]*$", line):
            found.append("")
    return found


def _returned(signature: str, name: str) -> str:
    """The parts of a signature that can hold its return type: after the parameters, and before the name."""
    before, _, after = signature.partition(f"{name}(") if f"{name}(" in signature else signature.partition(name)
    return f"{after.rpartition(')')[2] or after.partition(')')[2]} {before.rpartition(')')[2]}"
