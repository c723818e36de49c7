"""A file's outline as seen from one row: its imports, the blocks around the row, and a short version that parses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tree_sitter import Node

from pacenote.context.languages import Language
from pacenote.context.lexer import depth
from pacenote.context.syntax import docstring_of, parse, rows_of, text_of

# Only this much is parsed, so that a huge file costs no more than an ordinary one.
ROWS_ABOVE, ROWS_BELOW, HEAD_ROWS, LONGEST_LINE = 1200, 300, 300, 1000
NEAR_ROWS, MOST_SKELETON_ROWS, MOST_HEADER_ROWS = 25, 300, 12
MOST_CHARACTERS = 300_000
MOST_BLOCKS, DEEPEST_NODE = 40, 200  # each step to a parent costs as much as the node is deep
DEFINITION = re.compile(
    r"function|method|class|struct|interface|impl_|trait|enum|namespace|mod_item|constructor|^module$"
)
STATEMENT = re.compile(r"(?<!compound)_(?:statement|definition|declaration|item)$|comment$|^(?:method|class|module)$")
IMPORT_WRAPPERS = re.compile(r"preproc_(?:if|else|elif)|^(?:try_statement|if_statement|except_clause|block|ERROR)$")


@dataclass(frozen=True)
class Header:
    """The rows of an enclosing block's first lines, and of its comments and docstring."""

    signature: range
    comments: tuple[range, ...] = ()


@dataclass(frozen=True)
class Outline:
    imports: list[range]
    enclosing: list[Header]  # innermost first
    skeleton: list[int]  # rows that parse as the whole file does, with far statements left out


def outline(lines: Sequence[str], row: int, language: Language) -> Outline:
    top = top_level_row(lines, row - ROWS_ABOVE)
    bottom = min(row + ROWS_BELOW, len(lines))
    ancestors = list(islice(_less_indented(lines, range(row - 1, -1, -1), _depth_at(lines, row)), MOST_BLOCKS))
    root = _parse_rows(lines, top, bottom, language)
    if root is None:
        return Outline([], [Header(range(at, at + 1)) for at in ancestors], _skeleton_by_indentation(lines, row))
    head = _parse_rows(lines, 0, min(top, HEAD_ROWS), language)
    far = {at for node in _far_statements(root, row, lines) for at in rows_of(node)}
    skeleton = [at for at in range(top, bottom) if at not in far and (abs(at - row) < NEAR_ROWS or lines[at].strip())]
    if len(skeleton) > MOST_SKELETON_ROWS or (bottom < len(lines) and root.has_error and bottom - 1 in skeleton):
        skeleton = _skeleton_by_indentation(lines, row)
    imports = [rows for tree in (head, root) if tree for rows in _imports(tree, language)]
    return Outline(imports, _enclosing(root, lines, row, ancestors), skeleton)


def _parse_rows(lines: Sequence[str], top: int, bottom: int, language: Language) -> Node | None:
    opening = "<?php" if language.name == "php" and top else ""
    text = "".join(line[:LONGEST_LINE] + "\n" for line in lines[top:bottom])
    return parse(opening + "\n" * top + text, language) if len(text) <= MOST_CHARACTERS else None  # rows keep numbers


def top_level_row(lines: Sequence[str], row: int) -> int:
    if row <= HEAD_ROWS:
        return 0
    starts = (at for at in range(row, max(row - ROWS_ABOVE, 0), -1) if lines[at][:1].isalpha() and not lines[at - 1])
    return next(starts, row)


def _depth_at(lines: Sequence[str], row: int) -> int:
    """The row's indentation. An empty line gets that of the code above it."""
    above = (lines[at] for at in range(row, max(row - 3, -1), -1) if lines[at])
    return depth(next(above, ""))


def _less_indented(lines: Sequence[str], rows: range, limit: int) -> Iterator[int]:
    for at in rows:
        if not limit:
            return
        line = lines[at]
        if depth(line) < limit and line.strip() and not line.lstrip().startswith(("#", "//")):
            limit = depth(line)
            yield at


def _skeleton_by_indentation(lines: Sequence[str], row: int) -> list[int]:
    near = range(max(row - 2 * NEAR_ROWS, 0), min(row + 2 * NEAR_ROWS, len(lines)))
    filled = [at for at in near if lines[at].strip()] or [row]
    first, last = filled[0], filled[-1]
    # A first row that closes a block needs that block's opener, and likewise at the other end.
    closes = lines[first].lstrip().startswith(("}", "]", ")", "</", "end"))
    above = _less_indented(lines, range(first - 1, -1, -1), depth(lines[first]) + closes)
    following = next((line for line in lines[last + 1 : last + NEAR_ROWS] if line.strip()), "")
    below = _less_indented(lines, range(last + 1, len(lines)), max(depth(lines[last]), depth(following)))
    return sorted({*above, *near, *below})


def _far_statements(root: Node, row: int, lines: Sequence[str]) -> Iterator[Node]:
    pending = [root]
    while pending:
        for node in pending.pop().named_children:
            rows = rows_of(node)
            if rows.start - NEAR_ROWS < row < rows.stop + NEAR_ROWS:
                pending.append(node)
            elif STATEMENT.search(node.type) and not node.has_error and _fills_its_rows(node, lines):
                yield node


def _fills_its_rows(node: Node, lines: Sequence[str]) -> bool:
    rows = rows_of(node)
    own = text_of(node).strip()
    return own.startswith(lines[rows.start].strip()) and own.endswith(lines[min(rows[-1], len(lines) - 1)].strip())


def _imports(root: Node, language: Language) -> list[range]:
    found, pending = [], [root]
    while pending:
        for node in pending.pop().named_children:
            calls = language.import_calls and len(rows_of(node)) < 20 and re.match(language.import_calls, text_of(node))
            if calls or node.type in language.imports.split():
                found.append(rows_of(node))
            elif IMPORT_WRAPPERS.search(node.type):
                pending.append(node)
    return sorted(found, key=lambda rows: rows.start)


def _enclosing(root: Node, lines: Sequence[str], row: int, ancestors: list[int]) -> list[Header]:
    """The headers of the blocks around the row. Indentation finds them, since an unclosed block has no node yet."""
    headers = {}
    for at in ancestors:
        node = _node_at(root, lines, at)
        while node and not (node.child_by_field_name("body") and at in _signature(node)):
            node = node.parent
        header = _header(node) if node else Header(range(at, at + 1), _comments_above(_node_at(root, lines, at)))
        headers[header.signature.start] = header
    node = _node_at(root, lines, row)
    while node:  # bodies that are not indented, as in a C++ namespace
        if DEFINITION.search(node.type) and node.child_by_field_name("body") and node.start_point.row < row:
            headers.setdefault(node.start_point.row, _header(node))
        node = node.parent
    return [headers[start] for start in sorted(headers, reverse=True)]


def _node_at(root: Node, lines: Sequence[str], row: int) -> Node | None:
    """The node at the start of that row's text. None if there is none, or if it is nested too deeply."""
    point = (row, len(lines[row]) - len(lines[row].lstrip()))
    node = root.descendant_for_point_range(point, (row, point[1] + 1)) if row >= root.start_point.row else None
    above: Node | None = root
    for _ in range(DEEPEST_NODE):
        if not (node and above) or above == node:
            return node
        above = above.child_with_descendant(node)
    return None


def _signature(node: Node) -> range:
    body = node.child_by_field_name("body")
    assert body
    before_body = body.prev_sibling
    while before_body and before_body.is_extra:
        before_body = before_body.prev_sibling
    braced = body.child_count and body.children[0].type == "{"
    last = body.start_point.row if braced or not before_body else before_body.end_point.row
    return range(node.start_point.row, min(last + 1, node.start_point.row + MOST_HEADER_ROWS))


def _header(node: Node) -> Header:
    docstring = (rows_of(first),) if (first := docstring_of(node)) else ()
    outer = node.parent if node.parent and node.parent.type == "decorated_definition" else node
    return Header(range(outer.start_point.row, _signature(node).stop), (*_comments_above(outer), *docstring))


def _comments_above(node: Node | None) -> tuple[range, ...]:
    while node and node.parent and not (node.prev_sibling and rows_of(node.prev_sibling)[-1] < node.start_point.row):
        node = node.parent
    if node is None:
        return ()
    start = end = node.start_point.row
    above = node.prev_sibling
    while above and re.search("comment|attribute_item", above.type) and rows_of(above).stop == start:
        start, above = above.start_point.row, above.prev_sibling
    return (range(start, end),) if start < end else ()
