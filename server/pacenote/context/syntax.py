"""Parsing with tree-sitter. Each grammar is loaded when it is first needed."""

import ast
import importlib
import warnings
from functools import cache

import tree_sitter
from tree_sitter import Node

from pacenote.context.languages import Language


def parse(text: str, language: Language) -> Node | None:
    """The root of the tree, or None for a language with no grammar."""
    if not language.grammar:
        return None
    return tree_sitter.Parser(_grammar(language.grammar)).parse(text.encode(errors="replace")).root_node


def count_errors(root: Node) -> int:
    errors, pending = 0, [root] if root.has_error else []
    while pending:
        node = pending.pop()
        faulty = [child for child in node.children if child.has_error]
        errors += node.is_error or not faulty  # a missing token can be hidden, leaving only its parent to show it
        pending += faulty
    return errors


def is_python(text: str) -> bool:
    """By Python's own parser, since its grammar for tree-sitter lets wrong indentation pass."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def rows_of(node: Node) -> range:
    """A node that ends with its line break, as `#include` does, does not reach the next row."""
    (first, _), (last, column) = node.start_point, node.end_point
    return range(first, last + 1 if column or last == first else last)


@cache
def _grammar(name: str) -> tree_sitter.Language:
    package, function = name.split(".")
    return tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())
