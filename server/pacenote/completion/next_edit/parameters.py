"""A parameter that is added, removed or renamed leads to the calls of its function."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby

from tree_sitter import Node

from pacenote.completion.next_edit.calls import Call, Parameter, parameters_in
from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.examples import names_in
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.history import Made
from pacenote.completion.next_edit.leads import Leads, is_intact
from pacenote.completion.next_edit.proposal import Proposal, quoted
from pacenote.completion.next_edit.references import Link, References
from pacenote.context import bindings, lexer
from pacenote.context.bindings import FUNCTIONS, Occurrence
from pacenote.context.syntax import text_of

REMOVED, PASSED_ON, AS_BEFORE, OPTIONAL, NEEDS_A_VALUE = 0.65, 0.55, 0.4, 0.4, 0.3  # chances
LONGEST_SIGNATURE = 60  # rows


@dataclass(frozen=True)
class Signature:
    """A function whose parameters one burst has changed."""

    leads: Leads
    made: Made
    references: References
    old: list[Parameter]
    new: list[Parameter]
    takes_self: bool

    def proposals(self, most_files: int) -> Iterator[Proposal]:
        old, new = ([each.name for each in side] for side in (self.old, self.new))
        removed, added = [each for each in self.old if each.name not in new], [n for n in self.new if n.name not in old]
        kept = [name for name in old if name in new] == [name for name in new if name in old]
        if (
            not kept
            or bool(removed) == bool(added)
            or len(added) > 1
            or any(each.is_variadic for each in removed + added)
        ):
            return
        names = ", ".join(quoted(each.name) for each in removed + added)
        did = f"removed the parameter {names} from" if removed else f"added the parameter {names} to"
        reason = f"You {did} {quoted(self.references.names[0])}, and this is a call of it."
        example = ""
        for in_a_row in calls_of(self.references, most_files):
            found: list[tuple[list[Edit], float]] = []
            for call, link in in_a_row:
                if not call.is_plain or (self.takes_self and call.is_through_a_class):
                    continue
                if self._was_edited(call):
                    example = self._argument_for(added[0], call) if added else ""
                    continue
                edits, chance = self._dropping(removed, call) if removed else self._adding(added[0], call, example)
                if edits and (link is Link.SURE or chance >= PASSED_ON) and _are_apart(edits, found):
                    found.append((edits, chance))
            if found:
                edits, number = sorted(edit for each, _ in found for edit in each), self.made.burst.number
                chance = min(chance for _, chance in found)
                yield Proposal(call.file, edits, "parameter", reason, chance, ("parameters", number), number)

    def _dropping(self, removed: list[Parameter], call: Call) -> tuple[list[Edit], float]:
        keywords, by_place = call.keywords, [each for each in self.old if not each.is_keyword_only]
        given = [keyword or (by_place[n].name if n < len(by_place) else "") for n, keyword in enumerate(keywords)]
        if not {each.name for each in self.old if not each.is_optional} <= set(given):
            return [], 0  # it fits the new signature already
        numbers = [n for n, name in enumerate(given) if name in [each.name for each in removed]]
        return call.without(numbers) if numbers else [], REMOVED

    def _adding(self, added: Parameter, call: Call, example: str) -> tuple[list[Edit], float]:
        keywords, at = call.keywords, self.new.index(added)
        by_place, required = keywords.count(""), sum(not each.is_optional for each in self.old)
        shifts_others = at < by_place and not added.is_keyword_only
        is_full = len(keywords) > len(self.old) and not any(each.is_variadic for each in self.old)
        if added.name in keywords or is_full or len(keywords) < required or not added.name.isidentifier():
            return [], 0
        is_at_hand = _is_a_local_at(added.name, call)
        if added.is_optional and not (shifts_others or is_at_hand):
            return [], 0
        value = added.name if is_at_hand else example or added.name
        chance = (
            (OPTIONAL if added.is_optional else PASSED_ON) if is_at_hand else AS_BEFORE if example else NEEDS_A_VALUE
        )
        is_next = at == by_place and not (added.is_optional or any(keywords))
        is_by_place = shifts_others or added.is_positional_only or (is_next and not added.is_keyword_only)
        if call.file.family != "python" or is_by_place:
            return call.with_added(at, value) if at <= by_place else [], chance
        later = [each.name for each in self.new[at + 1 :]]
        number = next((n for n, keyword in enumerate(keywords) if keyword in later), len(keywords))
        return call.with_added(number, f"{added.name}={value}"), chance

    def _argument_for(self, added: Parameter, call: Call) -> str:
        """What the user has passed in a call that is done, if it would mean the same anywhere."""
        keywords, at = call.keywords, self.new.index(added)
        number = keywords.index(added.name) if added.name in keywords else at if keywords[at : at + 1] == [""] else None
        if number is None:
            return ""
        value = call.arguments[number].child_by_field_name("value") if keywords[number] else call.arguments[number]
        text = text_of(value) if value else ""
        return "" if "\n" in text or any(_is_a_local_at(name, call) for name in names_in(text)) else text

    def _was_edited(self, call: Call) -> bool:
        """A call's arguments alone cannot always show that it is done."""
        top, bottom, number = call.brackets.start_point.row, call.brackets.end_point.row, self.made.burst.number
        later = (made for made in self.leads.past.made if made.burst.number > number and made.follows in (None, number))
        return any(
            made.burst.file == call.file.key and made.rows.start <= bottom and made.rows.stop > top for made in later
        )


def signature_of(leads: Leads, made: Made, file: File) -> Signature | None:
    change = made.burst.change
    if set(names_in(*change.old)) == set(names_in(*change.new)) or not (_may_be_in_a_signature(made, file)):
        return None
    function = _function_at(file, made.rows) if is_intact(made, file) else None
    listed = function and function.child_by_field_name("parameters")
    if not (function and listed and (references := _references_to(function, file, leads.files))):
        return None
    start, top = file.point(*listed.start_point), min(listed.start_point.row, made.rows.start)
    lines = [*file.lines[top : made.rows.start], *change.old, *file.lines[made.rows.stop : top + LONGEST_SIGNATURE]]
    head = "\n".join([*file.lines[top : start.row], file.lines[start.row][: start.column + 1]])
    if not (text := "\n".join(lines)).startswith(head):
        return None
    text = text[len(head) - 1 :]
    end = next((closer for closer, opener in lexer.scan(text, file.language).closes if opener == 0), 0)
    old, new = (parameters_in(each, file.language) for each in (text[: end + 1], text_of(listed)))
    if old is None or new is None:
        return None
    skipped = int(bool(new) and new[0].name in bindings.SELVES)
    return Signature(leads, made, references, old[skipped:], new[skipped:], bool(skipped) and new[0].name == "self")


def calls_of(references: References, most_files: int) -> Iterator[list[tuple[Call, Link]]]:
    """Those of each line together."""
    for file in references.searched(most_files):
        for _, uses in groupby(references.links(file), key=lambda pair: pair[0].start.row):
            calls = ((call, link) for use, link in uses for call in Call.all_of(file, use))
            found = [(call, surety) for call, link in calls if (surety := link()) >= Link.LIKELY]
            yield from (list(own) for _, own in groupby(found, key=lambda pair: pair[0].brackets.start_point.row))


def _are_apart(edits: list[Edit], others: list[tuple[list[Edit], float]]) -> bool:
    """A call inside an argument that goes needs no edit of its own."""
    return all(new.end < old.start or old.end < new.start for new in edits for each, _ in others for old in each)


def keyword_uses(parameter: References, most_files: int) -> Iterator[tuple[File, tuple[Occurrence, ...]]]:
    """Where Python's calls still pass a renamed parameter by its old name."""
    function, home = parameter.scope, parameter.home
    if home.family != "python" or parameter.definition.defines != "parameter" or function is None:
        return
    references = _references_to(function, home, parameter.files)
    for call, _ in chain.from_iterable(calls_of(references, most_files)) if references else ():
        keys = (each.children[0] for each in call.arguments if each.type == "keyword_argument")
        if uses := tuple(use for key in keys for use in call.file.occurrences(parameter.names[0]) if use.node == key):
            yield call.file, uses


def _may_be_in_a_signature(made: Made, file: File) -> bool:
    """By the text alone, which spares most edits a parse."""
    if file.family not in bindings.FAMILIES:
        return False
    above = [line.rstrip() for line in made.burst.above[:1]]
    return any("(" in line for line in made.burst.change.new) or any(
        lexer.code_of(line, file.language).endswith(("(", ",")) for line in above
    )


def _function_at(file: File, rows: range) -> Node | None:
    """The one whose parameters those rows touch."""
    row = min(rows.start, len(file.lines) - 1)
    line, tree = file.lines[row].encode(errors="replace"), file.tree
    columns = [len(line) - len(line.lstrip()), *(at for at, byte in enumerate(line[:600]) if byte == ord("("))]
    for column in columns if tree else ():
        node = tree and tree.descendant_for_point_range((row, column), (row, column + 1))
        while node and node.type not in FUNCTIONS:
            node = node.parent
        listed = node and node.child_by_field_name("parameters")
        if listed and listed.start_point.row <= row <= listed.end_point.row:
            return node
    return None


def _references_to(function: Node, file: File, files: Files) -> References | None:
    """A constructor is called by its class's name. None if it has overloads, between which only types can choose."""
    holder = function.parent if function.type in ("arrow_function", "function_expression") else function
    node = holder and holder.child_by_field_name("name")
    if node is None:
        return None
    if text_of(node) in ("__init__", "constructor") or function.type == "constructor_declaration":
        siblings = function.parent.children if function.parent else []
        if function.type == "constructor_declaration" and sum(each.type == function.type for each in siblings) > 1:
            return None
        owner = bindings.class_around(function)
        node = owner and owner.child_by_field_name("name")
    name = text_of(node) if node else ""
    found = file.occurrences(name) if name else []
    definition = next((each for each in found if each.node == node and each.defines), None)
    if definition is None:
        return None
    owner_name = bindings.owner_of(definition.node)
    if any(
        e is not definition and e.defines == "declaration" and bindings.owner_of(e.node) == owner_name for e in found
    ):
        return None
    return References(files, file, definition, lambda each: each.occurrences(name), (name,))


def _is_a_local_at(name: str, call: Call) -> bool:
    found, at = call.file.occurrences(name), call.brackets.start_byte
    homes = bindings.homes(found, call.file.family)
    scopes = (homes.get(each) for each in found if each.defines and each.node.start_byte < at)
    return any(scope and scope.parent and scope.start_byte <= at < scope.end_byte for scope in scopes)
