"""Parsing with tree-sitter. Each grammar is loaded when it is first needed."""

import ast
import importlib
import re
import time
import warnings
from functools import cache, partial

import tree_sitter
from tree_sitter import Node, Tree

from pacenote.context.languages import Language
from pacenote.workspace.changes import shared_ends

# Of CPU time; four times what dense C++ templates take. A few kilobytes of `a<a<a<` would take minutes.
LEAST_SECONDS, SECONDS_A_BYTE = 0.1, 3e-6
PIECE = 4096  # bytes; only a parser that is fed in pieces can be stopped
# These grammars keep what is open in 1,024 bytes, and overrun them, which kills the process. Typing `<<~"` can do it.
FATAL = {
    "ruby": re.compile(r"""<<[-~]?(?:(['"`])(?!.{0,60}?\1)|\w{60})|(?><<[-~]?['"`\w][^<\n]{0,80}){12}"""),
    "python": re.compile(r"\n[ \t]{380}"),
    "yaml": re.compile(r"(?m)[ \t]{80}|^(?>.*?[-?:][ \t]){25}"),
}


def parse(text: str, language: Language) -> Node | None:
    """The root of the tree. None if the language has no grammar, or if the text would stall or crash the parser."""
    return _parse(text, language.grammar)


def errors_in(text: str, language: Language) -> int | None:
    """Counts syntax errors; None if unparsed. A check grammar knows only part of its language, so it stops at 1."""
    root = _parse(text + "\n", language.grammar or language.check_grammar)
    if root is None:
        return None
    return count_errors(root) if language.grammar else int(root.has_error)


def first_error_row(text: str, language: Language) -> int | None:
    node = _parse(text + "\n", language.grammar or language.check_grammar)
    if node is None or not node.has_error:
        return None
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return node.start_point.row


def parse_again(text: str, language: Language, earlier: tuple[Tree, str] | None) -> Tree | None:
    """As `parse`, but quicker if it is given the tree of a similar text. That tree stays as it is."""
    if earlier is None:
        return _tree(text, language.grammar, None)
    tree, old, new = earlier[0].copy(), earlier[1].split("\n"), text.split("\n")
    head, tail = shared_ends(old[:-1], new[:-1])  # of whole lines, each with its break
    tail = tail + 1 if old[-1] == new[-1] else 0

    def end(lines: list[str], row: int) -> tuple[int, tuple[int, int]]:
        before = "\n".join([*lines[:row], ""] if row < len(lines) else lines).encode(errors="replace")
        return len(before), (before.count(b"\n"), len(before.rpartition(b"\n")[2]))

    start, old_end, new_end = end(old, head), end(old, len(old) - tail), end(new, len(new) - tail)
    tree.edit(start[0], old_end[0], new_end[0], start[1], old_end[1], new_end[1])
    return _tree(text, language.grammar, tree)


def _parse(text: str, grammar: str) -> Node | None:
    tree = _tree(text, grammar, None)
    return tree.root_node if tree else None


def _tree(text: str, grammar: str, edited: Tree | None) -> Tree | None:
    fatal = FATAL.get(grammar.partition(".")[0])
    if not grammar or (fatal and fatal.search(text)):
        return None
    parser, source = tree_sitter.Parser(_grammar(grammar)), text.encode(errors="replace")
    deadline = time.thread_time() + LEAST_SECONDS + SECONDS_A_BYTE * len(source)
    try:
        parse_from = partial(parser.parse, old_tree=edited) if edited else parser.parse  # it does not take None
        return parse_from(
            lambda start, _: source[start : start + PIECE],
            progress_callback=lambda *_: time.thread_time() > deadline,
        )
    except ValueError:
        return None


def count_errors(root: Node) -> int:
    errors, pending = 0, [root] if root.has_error else []
    while pending:
        node = pending.pop()
        faulty = [child for child in node.children if child.has_error]
        errors += node.is_error or not faulty  # a missing token can be hidden, leaving only its parent to show it
        pending += faulty
    return errors


def is_python(text: str) -> bool:
    """Whether Python's own parser accepts the text. The grammar for tree-sitter lets wrong indentation pass."""
    return python_error(text) is None


def python_error(text: str) -> Exception | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:  # the last two for deep nesting
        return error
    return None


def docstring_of(definition: Node) -> Node | None:
    body = definition.child_by_field_name("body")
    first = body.named_child(0) if body and body.named_child_count else None
    return first if first and first.type == "expression_statement" and first.children[0].type == "string" else None


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def rows_of(node: Node) -> range:
    """The rows that a node covers. One that ends with its line break, as `#include` does, does not reach the next."""
    (first, _), (last, column) = node.start_point, node.end_point
    return range(first, last + 1 if column or last == first else last)


@cache
def _grammar(name: str) -> tree_sitter.Language:
    package, function = name.split(".")
    return tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
