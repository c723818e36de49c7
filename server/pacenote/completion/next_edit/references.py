"""Finds what refers to one definition: by scope in its own file, and through imports and types in others."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import islice

from tree_sitter import Node

from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.context import bindings
from pacenote.context.bindings import CLASSES, SELVES, Occurrence, owner_of
from pacenote.context.imports import EVERYTHING, imports
from pacenote.context.index.digest import Source
from pacenote.context.lexicon import word_parts
from pacenote.context.modules import files_of, imported_files, module_named
from pacenote.context.receivers import Receiver, Scope, declarations
from pacenote.context.syntax import text_of

DEEPEST_REEXPORT, MOST_ABOVE = 3, 4000
COMMON_MEMBERS = """length size push filter delete then name value type data text path next read write close open start
    stop send call test error message equals toString hashCode isEmpty contains String Error Close"""
BUILT_IN_MEMBERS = {*COMMON_MEMBERS.split(), *(name for kind in (str, bytes, list, dict, set) for name in dir(kind))}


class Link(IntEnum):
    """How surely a name refers to the definition."""

    OTHER = 0  # it is something else
    UNKNOWN = 1
    LIKELY = 2
    SURE = 3


@dataclass(frozen=True)
class References:
    files: Files
    home: File
    definition: Occurrence
    spelt: Callable[[File], list[Occurrence]]  # all that has its name, or had it until lately
    names: tuple[str, ...]  # the first is the one that other files still use

    @cached_property
    def scope(self) -> Node | None:
        return bindings.homes(self.spelt(self.home), self.home.family).get(self.definition)

    @cached_property
    def is_member(self) -> bool:
        is_in_a_class = bool(self.scope and self.scope.type in CLASSES)
        return self.definition.kind == "member" or is_in_a_class or self.definition.declares_a_field

    @cached_property
    def is_local(self) -> bool:
        is_at_the_top = self.scope is not None and self.scope.parent is None
        return not self.is_member and (not is_at_the_top or self.definition.defines == "import")

    @cached_property
    def owner(self) -> str:
        return owner_of(self.definition.node)

    def searched(self, most: int) -> Iterator[File]:
        """The current file, its own, and then at most `most` others that may refer to it."""
        known = dict.fromkeys([self.home] if self.is_local else [self.files.current, self.home])
        yield from known
        name = re.escape(self.names[0])
        whole = re.compile(rf"{name}\b(?:(?<=\.{name})|(?= *[(:=]))" if self.is_member else rf"{name}\b")
        others = (self.files.named(source.name) for source in self._likely_users())
        yield from islice((file for file in others if file and file not in known and whole.search(file.text)), most)

    def links(self, file: File) -> Iterator[tuple[Occurrence, Callable[[], Link]]]:
        """Each link is worked out when it is asked for, since a member's takes a while."""
        found = self.spelt(file)
        homes = bindings.homes(found, file.family)
        own = [each for each in found if each.defines and (scope := homes.get(each)) and scope.parent is None]
        for each in found:
            yield each, lambda each=each: self._link(file, each, homes.get(each), own)  # type: ignore[misc]

    def _link(self, file: File, use: Occurrence, scope: Node | None, top_level: list[Occurrence]) -> Link:
        if use.is_set_apart != self.definition.is_set_apart and use.defines != "import":
            return Link.OTHER
        if use is self.definition or (file is self.home and scope and scope == self.scope):
            return Link.SURE
        if self.is_member:
            # Types take a while, and are asked for at each key.
            asked = self.home.key, self.owner, self.names, use.start
            return file.remembered(asked, lambda: self._as_a_member(file, use, scope))
        if use.kind in ("key", "member") and not use.defines and self._is_embedded_in(file):
            return Link.LIKELY
        if self.is_local or use.kind in ("key", "other") or (use.kind == "member" and use.defines):
            return Link.OTHER
        source = self.files.imports_of(file)
        if use.kind == "member":
            modules = module_named(self.files.corpus, source, use.receiver)
            return Link.SURE if any(map(self._provides, modules)) else Link.OTHER
        is_its_own = any(each.defines != "import" for each in top_level) and use.kind == "variable"
        is_shadowed = (
            scope and scope.parent and not any(e.defines == "import" for e in self.spelt(file) if _in(e, scope))
        )
        if file is self.home or is_its_own or is_shadowed:
            return Link.OTHER
        if len({entry.module for entry in source.imports if entry.name in self.names}) > 1:
            source = replace(source, imports=imports(self._import_of(file, use, scope), file.language))
        return Link.SURE if self._takes_it(source) else Link.OTHER

    def _is_embedded_in(self, file: File) -> bool:
        """A field of Go's that has no name takes that of its type."""
        own = (each.node.parent for each in self.spelt(file) if each.kind == "variable" and file.family == "go")
        return any(node and node.type == "field_declaration" and not node.child_by_field_name("name") for node in own)

    def _import_of(self, file: File, use: Occurrence, scope: Node | None) -> str:
        """The statement that brings in this use, in a file that takes the name from several modules."""
        homes = bindings.homes(self.spelt(file), file.family)
        definers = (each for each, home in homes.items() if each.defines == "import" and home == scope)
        node = (use if use.kind == "imported" or use.defines else next(definers, use)).node
        while node.parent and not node.type.endswith(("_statement", "import_declaration")):
            node = node.parent
        return text_of(node)

    def _likely_users(self) -> Iterator[Source]:
        """A member with a common name is followed only into files that name its class, or a variable after it."""
        name, indexed = self.names[0], self.files.indexed
        if self.is_member:
            queries = [name, self.owner], [name, self.owner.lower()], *([[name]] if self._is_unique else [])
            yield from dict.fromkeys(source for names in queries for source in indexed(names, self.home))
        elif not self.is_local:
            yield from filter(self._may_see, indexed([name], self.home))

    def _may_see(self, source: Source) -> bool:
        """By the index, which spares a parse."""
        modules = (file for entry in source.imports for file in imported_files(self.files.corpus, source, entry))
        qualifies = f".{self.names[0]}" in source.text
        return self._takes_it(source) or (qualifies and any(map(self._provides, modules)))

    def _takes_it(self, source: Source, depth: int = 0) -> bool:
        """Whether the bare name means this definition in that file."""
        corpus, entries = self.files.corpus, [entry for entry in source.imports if entry.name in self.names]
        if source.family in ("go", "java") and not entries:
            is_beside = source.folder == self.home.folder or _package(source.text) == _package(self.home.text) != ""
            starred = (entry.module for entry in source.imports if entry.name == EVERYTHING)
            return is_beside or any(self.home.folder.endswith(module) for module in starred)
        if source.family == "java":
            return any(self.home.folder.endswith(entry.module) for entry in entries)
        entries = entries or [entry for entry in source.imports if entry.name == EVERYTHING]
        homes = (home for entry in entries for home in files_of(corpus, source, entry.module))
        return any(self._provides(home, depth) for home in homes)

    def _provides(self, source: Source, depth: int = 0) -> bool:
        """It defines the name, or passes it on."""
        if source.name == self.home.name:
            return True
        return depth < DEEPEST_REEXPORT and source.family != "go" and self._takes_it(source, depth + 1)

    def _as_a_member(self, file: File, use: Occurrence, scope: Node | None) -> Link:
        is_inherited = file.family == "java" and use.kind == "variable" and scope is None
        is_a_definition = use.defines and (use.kind == "member" or (scope and scope.type in CLASSES))
        if use.kind != "member" and not (is_inherited or is_a_definition):
            is_a_field = use.kind == "key" and file.family == "go" and _literal_type(use.node) == self.owner
            return Link.SURE if is_a_field else Link.UNKNOWN if use.kind == "key" else Link.OTHER
        point = use.start
        place = Scope(self.files.corpus, self.files.parsed(file), point.row, file.before(point, MOST_ABOVE))
        if is_inherited or is_a_definition or use.receiver in SELVES:
            own = owner_of(use.node)
            if own == self.owner and (file is self.home or file.family == "go"):
                return Link.SURE
            found = place.classes(place.here, own)
        else:
            found = place.receiver(use.receiver) if re.fullmatch(r"[\w$.()?!]{1,200}", use.receiver) else Receiver()
        if found and any(entry.symbol.name == self.owner for entry in found.classes):
            return Link.SURE
        if found or is_a_definition:
            # Go and TypeScript need not say which interface a type meets.
            is_structural = file.family in ("go", "javascript") and self._is_in_an_interface
            return Link.UNKNOWN if is_structural else Link.OTHER
        is_a_module = any(entry.alias == use.receiver.partition(".")[0] for entry in place.here.imports)
        ending = re.sub(r"[\W_]", "", use.receiver.rpartition(".")[2]).lower()
        is_named_so = len(ending) > 2 and self.owner.lower().endswith(ending)
        # A method that wraps a library's often has its name.
        is_wrapped = file is self.home and bool(self.definition.node.parent and _in(use, self.definition.node.parent))
        declared = declarations(place.above, use.receiver)[-1:] if use.receiver.isidentifier() else []
        has_another_type = file.family in ("go", "java") and any(each and self.owner not in each for each in declared)
        if (
            is_wrapped
            or has_another_type
            or (re.match(r"(?:self|this)\.", use.receiver) and owner_of(use.node) == self.owner)
        ):
            return Link.UNKNOWN
        if is_named_so or (self._is_unique and not (is_a_module and len(word_parts(self.names[0])) < 2)):
            return Link.LIKELY
        return Link.OTHER if self.names[0] in BUILT_IN_MEMBERS else Link.UNKNOWN

    @cached_property
    def _is_in_an_interface(self) -> bool:
        parent = self.definition.node.parent
        return bool(parent and parent.type in ("method_elem", "method_signature", "property_signature"))

    @cached_property
    def _is_unique(self) -> bool:
        """Nothing else that is known has a member of that name."""
        name = self.names[0]
        owners = {entry.symbol.owner for entry in self.files.corpus.definitions(name)}
        owners |= {owner_of(each.node) for each in self.spelt(self.home) if each.defines and each.kind == "member"}
        return name not in BUILT_IN_MEMBERS and len(name) > 3 and owners <= {self.owner, ""}


def _in(occurrence: Occurrence, scope: Node) -> bool:
    return scope.start_byte <= occurrence.node.start_byte < scope.end_byte


def _package(text: str) -> str:
    """Java's, which a test shares from another folder."""
    return "".join(re.findall(r"(?m)^package ([\w.]+);", text[:5000])[:1])


def _literal_type(node: Node) -> str:
    """The struct that a key of Go's is for."""
    above: Node | None = node
    while above and above.type != "composite_literal":
        above = above.parent
    return "".join(re.findall(r"\w+$", (above.children[0].text or b"").decode(errors="replace"))) if above else ""
