"""Reads a function's parameters and a call's arguments from the tree, and edits the arguments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from pacenote.completion.next_edit.edit import Edit, change_of, edits_of
from pacenote.completion.next_edit.file import File
from pacenote.context.bindings import MEMBER_USES, Occurrence, class_around
from pacenote.context.languages import Language
from pacenote.context.syntax import parse, text_of
from pacenote.workspace.document import Point, indentation

# A function with nothing but the given parameters.
STUBS = {
    "python": "def f{}: pass",
    "javascript": "class A {{ constructor{} {{}} }}",
    "go": "package a\nfunc f{} {{}}",
    "java": "class A {{ void f{} {{}} }}",
}
LISTS = ("parameters", "formal_parameters", "parameter_list")
ARGUMENTS = ("arguments", "argument_list")
OWN_CALL, SUPER_CALL = re.compile(rb"(?<![\w.])cls\("), re.compile(rb"\bsuper(?:\(\)\.__init__\(|\((?![\w, ]*\)\.))")
ACCESSES = {place.partition(".")[0] for place in MEMBER_USES}
SPREAD = re.compile(r"^\*|^\.\.\.|\.\.\.$")


class Parameter(NamedTuple):
    name: str
    is_optional: bool = False
    is_keyword_only: bool = False
    is_variadic: bool = False
    is_positional_only: bool = False


def parameters_in(text: str, language: Language) -> list[Parameter] | None:
    """`text` is a list in its brackets. None if it does not parse."""
    root = parse(STUBS[language.family].format(text), language)
    pending = [root] if root and not root.has_error else []
    for node in pending:
        if node.type in LISTS:
            return _parameters(node)
        pending += node.named_children
    return None


def _parameters(node: Node) -> list[Parameter]:
    found: list[Parameter] = []
    is_keyword_only = False
    for child in (child for child in node.named_children if not child.is_extra):
        text = text_of(child)
        inner = child.children_by_field_name("name") or child.children_by_field_name("pattern")
        is_variadic = text.startswith(("*", "...")) or child.type in (
            "variadic_parameter_declaration",
            "spread_parameter",
        )
        has_a_default = child.type == "assignment_pattern" or child.child_by_field_name("value") is not None
        if not child.type.endswith("_separator"):
            names = [text_of(each) for each in inner] or [re.split("[:=]", text)[0].strip()]
            is_optional = is_variadic or has_a_default or child.type == "optional_parameter"
            found += [Parameter(name, is_optional, is_keyword_only, is_variadic) for name in names]
        if child.type == "positional_separator":
            found = [each._replace(is_positional_only=True) for each in found]
        is_keyword_only |= text.startswith("*") and node.type == "parameters"
    return found


def _heir_of(base: Occurrence) -> Node | None:
    node = base.node.parent if base.kind == "member" and base.node.parent else base.node
    node = node.parent if node.parent and node.parent.type == "generic_type" else node
    listed, heir = node.parent, class_around(node)
    if not (listed and heir and listed.named_child(0) == node):
        return None
    is_a_base = listed.type in ("superclass", "extends_clause", "class_heritage")
    return heir if is_a_base or listed == heir.child_by_field_name("superclasses") else None


@dataclass(frozen=True)
class Call:
    file: File
    brackets: Node

    @classmethod
    def all_of(cls, file: File, name: Occurrence) -> list["Call"]:
        """A constructor is also called by `cls` in its class, and by `super` where it is the first base."""
        parent = name.node.parent
        if name.defines:
            return cls._within(file, parent, OWN_CALL) if parent and parent.type == "class_definition" else []
        if heir := _heir_of(name):
            return cls._within(file, heir, SUPER_CALL)
        return list(filter(None, [cls.of(file, name)]))

    @classmethod
    def _within(cls, file: File, owner: Node, pattern: re.Pattern[bytes]) -> list["Call"]:
        ends = (owner.start_byte + found.end() for found in pattern.finditer(owner.text or b""))
        lists = (node.parent for end in ends if (node := owner.descendant_for_byte_range(end - 1, end)))
        return [cls(file, each) for each in lists if each and each.type in ARGUMENTS and class_around(each) == owner]

    @classmethod
    def of(cls, file: File, callee: Occurrence) -> "Call | None":
        node = callee.node
        if callee.kind == "member" and node.parent and node.parent.type in ACCESSES:
            node = node.parent
        call = node.parent.parent if node.parent and node.parent.type == "generic_type" else node.parent
        brackets = call and call.child_by_field_name("arguments")
        is_called = call and node != call.child_by_field_name("object")
        return cls(file, brackets) if is_called and brackets and brackets.type in ARGUMENTS else None

    @property
    def arguments(self) -> list[Node]:
        return [child for child in self.brackets.named_children if not child.is_extra]

    @property
    def is_plain(self) -> bool:
        """Nothing is spread into it, so each argument's place is known."""
        return not self.brackets.has_error and not any(SPREAD.search(text_of(each)) for each in self.arguments)

    @property
    def is_through_a_class(self) -> bool:
        """As in `Base.setup(self)`, where the instance is an argument."""
        callee = self.brackets.parent and self.brackets.parent.child_by_field_name("function")
        return bool(callee and re.search(r"\b_*[A-Z]\w*[a-z]\w*\.\w+$", text_of(callee)))

    @property
    def keywords(self) -> list[str]:
        """For each argument, its keyword or nothing."""
        return [text_of(each.children[0]) if each.type == "keyword_argument" else "" for each in self.arguments]

    def without(self, numbers: Sequence[int]) -> list[Edit]:
        """Empty if a comment would be lost."""
        arguments = self.arguments
        last_kept = max((n for n in range(len(arguments)) if n not in numbers), default=-1)
        spans = [(arguments[n].start_point, arguments[n + 1].start_point) for n in numbers if n < last_kept]
        if last_kept < 0:
            spans.append((self.brackets.children[0].end_point, self.brackets.children[-1].start_point))
        elif last_kept < len(arguments) - 1:
            spans.append((arguments[last_kept].end_point, arguments[-1].end_point))
        comments = (child.start_point for child in self.brackets.children if child.is_extra)
        if any(start <= comment < end for comment in comments for start, end in spans):
            return []
        return self._tidied([Edit(self.file.point(*start), self.file.point(*end), "") for start, end in spans])

    def with_added(self, number: int, text: str) -> list[Edit]:
        arguments = self.arguments
        if not arguments:
            point = self.file.point(*self.brackets.children[0].end_point)
            return [Edit(point, point, text)]
        neighbour = arguments[min(number, len(arguments) - 1)]
        start = self.file.point(*neighbour.start_point)
        margin = indentation(self.file.lines[start.row])
        is_alone = Point(start.row, len(margin)) == start and len({each.start_point.row for each in arguments}) == len(
            arguments
        )
        separator = f",\n{margin}" if is_alone else ", "
        if number < len(arguments):
            return self._tidied([Edit(start, start, text + separator)])
        end = self.file.point(*neighbour.end_point)
        if is_alone and self.file.lines[end.row][end.column :].startswith(","):  # any comment stays on its line
            end = Point(end.row, len(self.file.lines[end.row]))
            return [Edit(end, end, f"\n{margin}{text},")]
        return [Edit(end, end, separator + text)]

    def _tidied(self, edits: list[Edit]) -> list[Edit]:
        """Lines that come or go are shown as whole lines."""
        is_within_lines = all(edit.start.row == edit.end.row and "\n" not in edit.text for edit in edits)
        return edits if is_within_lines else edits_of(change_of(edits, self.file.lines), self.file.lines)
