"""Extracts a file's classes, functions and values, in any language that has a grammar."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from pacenote.context.languages import Language
from pacenote.context.lexer import code_of
from pacenote.context.syntax import docstring_of, parse, rows_of, text_of

SymbolKind = Literal["class", "function", "value"]
KINDS: dict[SymbolKind, str] = {
    "class": """class_definition class_declaration abstract_class_declaration interface_declaration enum_declaration
        record_declaration struct_declaration trait_declaration type_alias_declaration type_spec struct_item enum_item
        trait_item impl_item class_specifier struct_specifier enum_specifier class module""",
    "function": """function_definition function_declaration generator_function_declaration function_signature
        method_definition method_signature abstract_method_signature method_declaration constructor_declaration
        method_elem function_item function_signature_item method singleton_method preproc_function_def""",
    "value": """assignment assignment_expression assignment_statement variable_declarator declaration field_declaration
        field_definition public_field_definition property_signature property_declaration const_spec var_spec const_item
        static_item type_item type_definition type_alias preproc_def enum_constant enum_variant enumerator
        enum_assignment enum_member_declaration const_element""",
}
KIND_OF = {node_type: kind for kind, node_types in KINDS.items() for node_type in node_types.split()}
# Nodes that only wrap a definition with its keywords, so that its comment stands above them.
WRAPPER = re.compile(
    r"export_statement|decorated_definition|expression_statement|(?:lexical|variable|type|template)_decl"
)
OPAQUE = re.compile(r"comment|string|import|call|^(?:object|array|decorator|arrow_function|function_expression)$")
FUNCTION_VALUE = re.compile(r"arrow_function|function_expression|^function_definition$")
NOT_A_BASE = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\b(?:extends|implements|public|private|protected|virtual|object)\b")
GO_EMBEDDED = re.compile(r"^\s*\*?([\w.]+)(?:\[.*\])?[ \t]*(?:`.*`)?[ \t]*(?://.*)?$", re.MULTILINE)
LONGEST_SIGNATURE, LONGEST_VALUE, LONGEST_DOC, DEEPEST = 200, 90, 80, 40
LONGEST_BY_NAMES = 400
MOST_COMMENTS = 200  # above one definition; each step to a sibling costs as much as there are comments


class Symbol(NamedTuple):
    name: str
    kind: SymbolKind
    owner: str  # the class that it is a member of
    rows: range
    signature: str  # on one line, without the body
    doc: str  # the first line
    bases: tuple[str, ...] = ()


def symbols(text: str, language: Language) -> list[Symbol]:
    root = parse(text, language)
    return symbols_in(root, text, language) if root else []


def symbols_in(root: Node, text: str, language: Language) -> list[Symbol]:
    return list(_within(root, "", language, text.encode(errors="replace"), 0))


def without_types(symbol: Symbol) -> str:
    """Its signature without the types that follow its parameters' names, which take half of its length."""
    kept, opened, is_a_type = "", 0, False
    for piece in re.findall(r"""[=-]>|::|"[^"]*"|'[^']*'|.""", symbol.signature):
        if is_a_type and opened == 1 and piece in (",", "=", ")"):
            is_a_type = False
        is_a_type = is_a_type or (piece == ":" and opened == 1 and "(" in kept)
        opened += (piece in ("(", "[", "{", "<")) - (piece in (")", "]", "}", ">"))
        kept += "" if is_a_type or (piece == " " and kept.endswith("=") and opened == 1) else piece
    return kept if symbol.kind == "function" and not opened else symbol.signature


def _within(parent: Node, owner: str, language: Language, source: bytes, level: int) -> Iterator[Symbol]:
    for node in parent.named_children if level < DEEPEST else ():
        kind = KIND_OF.get(node.type)
        is_a_mention = node.type.endswith("_specifier") and not node.child_by_field_name("body")
        path = re.findall(r"[^\W\d]\w*", _name(node)) if kind and not is_a_mention else []
        if not kind or not path:
            if not OPAQUE.search(node.type):
                yield from _within(node, owner, language, source, level + 1)
            continue
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        function = value if value and FUNCTION_VALUE.search(value.type) else None
        declarator = node.child_by_field_name("declarator")
        if function or (declarator and re.match(r"[^=]*\(", text_of(declarator)[:LONGEST_SIGNATURE])):
            kind = "function"
        signature = _signature(function or node, _outermost(node), kind, language, source)
        bases = _bases(node, path[-1], signature) if kind == "class" else ()
        if node.type != "impl_item":
            holder = _receiver(node) or (path[-2] if len(path) > 1 else owner)
            yield Symbol(path[-1], kind, holder, rows_of(node), signature, _doc(node), bases)
        if kind == "class":
            yield from _within(node, path[-1], language, source, level + 1)


def _name(node: Node) -> str:
    """The name that a node defines, qualified as in `Class::method`. Empty for a pattern that defines several."""
    for _ in range(DEEPEST):
        fields = ("type",) if node.type == "impl_item" else ("name", "declarator", "left", "property")
        inner = next(filter(None, map(node.child_by_field_name, fields)), None)
        if inner is None and node.type in ("assignment_statement", "reference_declarator", "const_element"):
            inner = node.named_child(0)
        if inner is None:
            return ""
        if not inner.type.endswith("declarator"):
            name = text_of(inner).partition("<")[0]
            return name if re.fullmatch(r"[\w$#.:~?!]+", name) else ""
        node = inner
    return ""


def _receiver(node: Node) -> str:
    """The type that a Go method belongs to."""
    receiver = node.child_by_field_name("receiver")
    found = receiver and re.search(r"(\w+)(?:\[.*\])?\)$", text_of(receiver))
    return found[1] if found else ""


def _outermost(node: Node) -> Node:
    while node.parent and WRAPPER.match(node.parent.type) and node.parent.start_point.row == node.start_point.row:
        node = node.parent
    return node


def _signature(node: Node, outermost: Node, kind: SymbolKind, language: Language, source: bytes) -> str:
    body = node.child_by_field_name("body")
    start, end = outermost.start_byte, body.start_byte if body else node.end_byte
    head = source[start : min(end, start + 2000)].decode(errors="ignore")
    if not body and (kind != "function" or node.type in ("method", "function_declaration")):
        head = head.partition("\n")[0]
    head, parameters = _on_one_line(head, language), node.child_by_field_name("parameters")
    if parameters and (len(head) > LONGEST_SIGNATURE or end - start > 2000):  # their names matter more than their types
        names = ", ".join(_parameter(each) for each in parameters.named_children if not each.is_extra)
        before, after = source[start : parameters.start_byte], source[parameters.end_byte : end][:LONGEST_SIGNATURE]
        head = _on_one_line(f"{before.decode(errors='ignore')}({names}){after.decode(errors='ignore')}", language)
        return _clipped(head, LONGEST_BY_NAMES)
    return _clipped(head, LONGEST_VALUE if kind == "value" else LONGEST_SIGNATURE)


def _on_one_line(head: str, language: Language) -> str:
    head = " ".join(code_of(line, language) for line in head.split("\n"))
    return re.sub(r"(?<=[(\[]) |,? (?=[)\]])", "", " ".join(head.split())).removesuffix(" {")


def _parameter(node: Node) -> str:
    """Without its default, or a type that follows a colon."""
    pattern = node.child_by_field_name("pattern")
    return text_of(pattern) if pattern else re.split(r"(?<!:):(?!:)|=", text_of(node), maxsplit=1)[0].strip()


def _bases(node: Node, name: str, signature: str) -> tuple[str, ...]:
    if node.type == "type_spec":  # Go embeds them in the body
        return tuple(GO_EMBEDDED.findall(text_of(node)))
    heritage = re.split(rf"\b{re.escape(name)}\b", signature, maxsplit=1)[-1]
    return tuple(re.findall(r"[^\W\d][\w.]*", NOT_A_BASE.sub(" ", NOT_A_BASE.sub(" ", heritage))))


def _doc(node: Node) -> str:
    if docstring := docstring_of(node):
        text = text_of(docstring).lstrip("rRuU")
    else:
        text = "\n".join(map(text_of, _comments_above(_outermost(node))))
    lines = (re.sub(r"</?summary>", "", line).strip("/*#-\"'! \t") for line in text.split("\n", 5)[:5])
    return _clipped(next((line for line in lines if line and not line.startswith("@")), ""), LONGEST_DOC)


def _comments_above(node: Node) -> list[Node]:
    comments: list[Node] = []
    while (above := node.prev_sibling) and "comment" in above.type and rows_of(above).stop == node.start_point.row:
        if len(comments) == MOST_COMMENTS:
            return []
        comments.append(node := above)
    return comments[::-1]


def _clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest].rpartition(" ")[0] + " ..."
