"""Finds each place where a name stands in a parsed file, and the scope that it belongs to there.

Python, JavaScript, TypeScript, Go and Java share the tables below, since their grammars' node types do not clash.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tree_sitter import Node

from pacenote.context.syntax import text_of
from pacenote.workspace.document import Point


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FAMILIES = ("python", "javascript", "go", "java")
FUNCTIONS = _set("""function_definition lambda function_declaration generator_function_declaration function_expression
    generator_function arrow_function method_definition method_signature abstract_method_signature function_signature
    function_type func_literal method_elem method_declaration constructor_declaration lambda_expression""")
CLASSES = _set("""class_definition class_declaration abstract_class_declaration class interface_declaration
    enum_declaration record_declaration type_alias_declaration type_spec""")
COMPREHENSIONS = _set("list_comprehension set_comprehension dictionary_comprehension generator_expression")
BLOCKS = _set("""block statement_block for_statement for_in_statement enhanced_for_statement if_statement catch_clause
    try_with_resources_statement switch_body switch_block expression_switch_statement type_switch_statement
    expression_case type_case default_case communication_case""")
# A name is defined if these lead up from it to one of the places below: a node's type, with its field if that matters.
PATTERNS = _set("""pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern tuple
    object_pattern array_pattern rest_pattern pair_pattern.value assignment_pattern.left object_assignment_pattern.left
    expression_list""")
PARAMETERS = _set("""parameters lambda_parameters default_parameter.name typed_parameter typed_default_parameter.name
    formal_parameters required_parameter.pattern optional_parameter.pattern arrow_function.parameter
    parameter_declaration.name variadic_parameter_declaration.name formal_parameter.name lambda_expression.parameters
    inferred_parameters""")
IMPORTS = _set("""aliased_import.alias import_clause namespace_import import_specifier.alias import_spec.name""")
VARIABLES = _set("""assignment.left augmented_assignment.left for_statement.left for_in_clause.left as_pattern_target
    named_expression.name splat_pattern variable_declarator.name catch_clause.parameter type_parameter.name
    short_var_declaration.left range_clause.left var_spec.name const_spec.name type_switch_statement.alias
    type_alias.name type_parameter_declaration.name enhanced_for_statement.name catch_formal_parameter.name
    receive_statement.left resource.name instanceof_expression.name enum_constant.name""")
MEMBER_USES = _set("""attribute.attribute member_expression.property selector_expression.field field_access.field
    qualified_type.name nested_type_identifier.name""")
MEMBER_DEFINITIONS = _set("""method_definition.name method_signature.name abstract_method_signature.name
    public_field_definition.name field_definition.property property_signature.name enum_body.name enum_assignment.name
    field_declaration.name method_elem.name""")
KEYS = _set("keyword_argument.name element_value_pair.key pair.key pair_pattern.key jsx_attribute keyword_pattern")
SELVES = ("self", "cls", "this")

# `variable` is any name that is looked up by scope. `imported` is the `a` of `import {a as b}`.
Kind = Literal["variable", "member", "key", "imported", "other"]
Definer = Literal["", "variable", "parameter", "import", "declaration"]


@dataclass(frozen=True, eq=False)
class Occurrence:
    name: str
    node: Node
    start: Point
    kind: Kind
    defines: Definer = ""

    @cached_property
    def is_set_apart(self) -> bool:
        """Java's methods and JavaScript's `#private` members never clash with other names."""
        place = _place(self.node)
        is_declared = place == "method_declaration.name" and self.node.type == "identifier"  # Go's has another type
        is_called = place == "method_invocation.name" or (place, self.kind) == ("method_reference", "member")
        return is_declared or is_called or self.node.type == "private_property_identifier"

    @property
    def declares_a_field(self) -> bool:
        """As TypeScript's `constructor(private size)` does."""
        beside = self.node.parent.children if self.node.parent and self.defines == "parameter" else []
        return any(each.type in ("accessibility_modifier", "readonly") for each in beside)

    @property
    def receiver(self) -> str:
        """What stands before a member's dot."""
        parent = self.node.parent
        first = parent.named_child(0) if parent and self.kind == "member" else None
        is_access = parent and _place(self.node) not in MEMBER_DEFINITIONS and parent.type != "method_declaration"
        return text_of(first) if first and is_access else ""


def occurrences(root: Node, lines: Sequence[str], rows: Sequence[int], name: str, family: str) -> list[Occurrence]:
    """Those in `rows`, less the ones in comments and in strings that are only text."""
    pattern, found = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])"), []
    for row in rows:
        for match in pattern.finditer(lines[row]):
            first, last = (len(lines[row][:at].encode(errors="replace")) for at in match.span())
            node = root.descendant_for_point_range((row, first), (row, last))
            if node and node.type.endswith(("identifier", "identifier_pattern")):
                found.append(Occurrence(name, node, Point(row, match.start()), *_role(node, family)))
            elif node and family == "python" and lines[row][match.start() - 1] != "." and _quotes_names(node):
                found.append(Occurrence(name, node, Point(row, match.start()), "variable"))
    return found


def homes(found: Sequence[Occurrence], family: str) -> dict[Occurrence, Node | None]:
    """The scope of each variable, as though they were all spelt alike. None if nothing in the file defines it."""
    variables = [each for each in found if each.kind == "variable"]
    # Python's `global` and `nonlocal` keep a function's assignments from defining anything.
    passed_up = {next(_scopes(each.node, family)) for each in variables if _place(each.node).endswith("al_statement")}
    defined: dict[tuple[Node, bool], list[Occurrence]] = {}
    own = {each: _scope_defined_in(each, family) for each in variables if each.defines}
    for each, scope in own.items():
        if scope not in passed_up or scope.parent is None:
            defined.setdefault((scope, each.is_set_apart), []).append(each)

    def home(use: Occurrence) -> Node | None:
        if use in own and own[use] not in passed_up:
            return own[use]
        for depth, scope in enumerate(_scopes(use.node, family)):
            is_hidden = family == "python" and depth and scope.type in CLASSES
            definers = () if is_hidden else defined.get((scope, use.is_set_apart), ())
            if any(_reaches(each, use, scope, family) for each in definers):
                return scope
        return None

    return {each: home(each) for each in variables}


def class_around(node: Node) -> Node | None:
    return next((above for above in _ancestors(node) if above.type in CLASSES), None)


def owner_of(node: Node) -> str:
    """The name of the class that it stands in, or of the type whose method it is part of in Go."""
    for above in _ancestors(node):
        if receiver := above.child_by_field_name("receiver"):
            return "".join(re.findall(r"(\w+)(?:\[.*\])?\)$", text_of(receiver)))
        if above.type == "object":  # a literal's methods are no class's
            return ""
        if above.type in CLASSES and (name := above.child_by_field_name("name")) and name != node:
            return text_of(name)
    return ""


def _role(node: Node, family: str) -> tuple[Kind, Definer]:
    place, parent = _place(node), node.parent
    assert parent
    if place in MEMBER_DEFINITIONS or (family, place) == ("go", "method_declaration.name"):
        return "member", "declaration"
    if _is_member_use(node, parent, place):
        return "member", "variable" if _sets_up_an_attribute(parent) else ""
    if place in KEYS or _is_field_key(parent):
        return "key", ""
    if parent.type in ("dotted_name", "scoped_identifier", "import_specifier", "export_specifier"):
        return _role_in_an_import(node, parent, place)
    is_a_tag = parent.type.startswith("jsx_") and place.endswith("_element.name") and text_of(node)[0].islower()
    if node.type in ("property_identifier", "statement_identifier") or place == "package_clause" or is_a_tag:
        return "other", ""
    return "variable", _definer(node, family)


def _quotes_names(node: Node) -> bool:
    """Python's `__all__` and its annotations have names in strings."""
    for above in _ancestors(node) if node.type == "string_content" else ():
        if above.type == "call" or re.match(r"(?:\w+\.)?(?:Literal|Annotated)\[", text_of(above)):
            return False
        if above.type == "type" and _place(above) != "type_parameter":
            return True
        if above.type.endswith(("assignment", "_statement", "_definition")):
            return text_of(above.children[0]) == "__all__"
    return False


def _is_member_use(node: Node, parent: Node, place: str) -> bool:
    if place == "method_invocation.name":
        return parent.child_by_field_name("object") is not None
    return place in MEMBER_USES or (place in ("method_reference", "scoped_type_identifier") and bool(node.prev_sibling))


def _sets_up_an_attribute(access: Node) -> bool:
    """`self.x = ...` in a constructor is as near as Python and JavaScript come to declaring it."""
    is_assigned = _place(access) in ("assignment.left", "assignment_expression.left")
    if not is_assigned or access.type == "field_access" or text_of(access.children[0]) not in SELVES:
        return False
    function = next((above for above in _ancestors(access) if above.type in FUNCTIONS), None)
    name = function and function.child_by_field_name("name")
    return bool(name and text_of(name) in ("__init__", "constructor"))


def _is_field_key(element: Node) -> bool:
    """Go writes a struct's field as it does a map's key, which is an expression."""
    if _place(element) != "keyed_element.key":
        return False
    literal = next((above for above in _ancestors(element) if above.type == "composite_literal"), None)
    return not (literal and literal.children[0].type == "map_type")


def _role_in_an_import(node: Node, parent: Node, place: str) -> tuple[Kind, Definer]:
    outer, is_alone = _place(parent), parent.named_child_count == 1
    if parent.type == "export_specifier":
        statement = parent.parent and parent.parent.parent
        is_passed_on = statement and statement.child_by_field_name("source")
        return "other" if place.endswith(".alias") else "imported" if is_passed_on else "variable", ""
    if parent.type == "import_specifier":
        return ("variable", "import") if is_alone or place in IMPORTS else ("imported", "")
    if outer in ("import_from_statement.name", "import_statement.name") and not node.prev_sibling:
        return "variable", "import"
    if outer == "import_declaration" and place.endswith(".name"):
        return "variable", "import"
    if outer == "aliased_import.name":
        return "imported", ""
    if outer in ("case_pattern", "class_pattern", "keyword_pattern", "union_pattern"):
        is_captured = is_alone and outer != "class_pattern"
        return ("member", "") if node.prev_sibling else ("variable", "variable" if is_captured else "")
    return "other", ""


def _definer(node: Node, family: str) -> Definer:
    while node.parent and _place(node) in PATTERNS:
        node = node.parent
    place, parent = _place(node), node.parent
    if place in PARAMETERS:
        return "parameter"
    if place in IMPORTS:
        return "import"
    if parent and place.endswith(".name") and parent.type in FUNCTIONS | CLASSES:
        return "" if parent.type == "constructor_declaration" else "declaration"  # that is its class's name
    declares_in_a_loop = parent and place == "for_in_statement.left" and parent.child_by_field_name("kind")
    if parent and parent.type == "receive_statement" and not any(each.type == ":=" for each in parent.children):
        return ""
    is_variable = place in VARIABLES or declares_in_a_loop or (family, place) == ("java", "type_parameter")
    return "variable" if is_variable else ""


def _scope_defined_in(definer: Occurrence, family: str) -> Node:
    scopes, parent = list(_scopes(definer.node, family, defining=True)), definer.node.parent
    assert parent
    if definer.defines == "declaration" and parent.type != "function_expression":
        return next(scope for scope in scopes if scope != parent)
    is_hoisted = family == "javascript" and parent.parent and parent.parent.type == "variable_declaration"
    if is_hoisted:
        return next((scope for scope in scopes if scope.type in FUNCTIONS), scopes[-1])
    leaks = parent.type in ("named_expression", "instanceof_expression")
    return next(scope for scope in scopes if not (leaks and scope.type in {*COMPREHENSIONS, "if_statement"}))


def _scopes(node: Node, family: str, *, defining: bool = False) -> Iterator[Node]:
    """Innermost first, and ending with the whole file."""
    inner = node
    for above in _ancestors(node):
        if family == "python":
            # Defaults, annotations, bases and a comprehension's first sequence are evaluated outside.
            is_outside = inner != above.child_by_field_name("body") and not defining
            if above.type in COMPREHENSIONS:
                first = next((child for child in above.children if child.type == "for_in_clause"), None)
                sequence = first and first.child_by_field_name("right")
                is_outside = bool(sequence and sequence.start_byte <= node.start_byte < sequence.end_byte)
            is_scope = above.type in FUNCTIONS | CLASSES | COMPREHENSIONS and not is_outside
        else:
            is_a_body = above.parent and above.parent.type in FUNCTIONS  # which shares its parameters' scope
            is_scope = above.type in FUNCTIONS | CLASSES or (above.type in BLOCKS and not is_a_body)
        if is_scope or above.parent is None:
            yield above
        inner = above


def _reaches(definer: Occurrence, use: Occurrence, scope: Node, family: str) -> bool:
    """In Go and Java a local exists only below its declaration, and Go's parameters only in the body."""
    if family == "go" and definer.defines == "parameter":
        body = scope.child_by_field_name("body")
        return body is not None and use.node.start_byte >= body.start_byte
    if family not in ("go", "java") or definer.defines != "variable" or scope.type in CLASSES or not scope.parent:
        return True
    declaration = definer.node.parent
    if declaration and declaration.type == "expression_list":
        declaration = declaration.parent
    is_open_ended = not declaration or declaration == scope or declaration.type == "type_parameter"
    return use.node.start_byte >= (declaration if declaration and not is_open_ended else definer.node).end_byte


def _place(node: Node) -> str:
    """Its parent's type, and after a dot the field that it is in, if any."""
    parent = node.parent
    if parent is None:
        return ""
    field = parent.field_name_for_child(parent.children.index(node))
    return f"{parent.type}.{field}" if field else parent.type


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)
