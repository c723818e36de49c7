"""Writes an import as the file writes its others, in the statement or the group where it belongs."""

import posixpath
import re
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from pacenote.completion.next_edit.edit import Edit, edits_of
from pacenote.completion.next_edit.file import File
from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.imports.sources import Wanted
from pacenote.context.imports import DEFAULT
from pacenote.context.index.digest import module_path
from pacenote.context.modules import files_of
from pacenote.context.syntax import rows_of, text_of
from pacenote.workspace.changes import Change
from pacenote.workspace.document import indentation

Rank = Callable[[str], tuple[int, object]]  # a statement's group, and its order there
REQUIRE = re.compile(r"(?:const|let|var)\b[^=]*=\s*require\(")
NEXT_LINE = re.compile(r"^\s*//.*(?:-ignore|-expect-error|-next-line)\b")
QUOTED = re.compile(r"""(['"])([^'"\n]*)\1[^'"]*$""")


class Statement(NamedTuple):
    rows: range
    text: str


def import_edits(wanted: Wanted, file: File, files: Files) -> list[Edit]:
    if file.tree is None or not file.tree.named_children:
        return []
    write = {"python": _python, "javascript": _javascript, "go": _go, "java": _java}[file.family]
    change = write(wanted, file, files, file.tree.named_children)
    if change and not change.old:
        change = Change(_above_its_comment(change.top, file.lines), [], change.new)
    return edits_of(change, file.lines) if change else []


def _above_its_comment(row: int, lines: list[str]) -> int:
    """A comment stays with the line below it. The one that opens a file is the file's, unless it is a directive."""
    top = row
    while top and "".join(lines[row:][:1]).strip() and lines[top - 1].lstrip().startswith(("//", "#")):
        top -= 1
    return top or next((at for at in range(row) if NEXT_LINE.search(lines[at])), row)


def _python(wanted: Wanted, file: File, files: Files, nodes: list[Node]) -> Change | None:
    def rank(text: str) -> tuple[int, object]:
        module = text.split()[1].rstrip(",")
        top = module.partition(".")[0]
        is_own = not top or files_of(files.corpus, files.imports_of(file), module.replace(".", "/"))
        group = 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 3 if is_own else 2
        return group, (not top, text.startswith("from "), -len(module) + len(module.lstrip(".")), module.lower())

    start = next((n for n, node in enumerate(nodes) if not (node.is_extra or _is_a_string(node))), len(nodes))
    present = _leading(nodes[start:], lambda node: "import" in node.type)
    module, name, alias = wanted.entry
    module = _python_module(wanted.home, file, files) if wanted.home else module.replace("/", ".")
    item = name or module
    item += f" as {alias}" if alias != item else ""
    for statement in present if name else ():
        if found := re.match(rf"from {re.escape(module)} import \(?", statement.text):
            return _extended(statement, found.end(), item, file)
    line = f"from {module} import {item}" if name else f"import {item}"
    return _placed(line, present, rank, separates=True) or _first(line, file, nodes[:start], gap=2)


def _python_module(home: str, file: File, files: Files) -> str:
    """Relative if the file's other imports from its package are."""
    parts, depth = module_path(home).split("/"), 0
    folders = home.split("/")[:-1]
    while depth < len(folders) and files.corpus.source("/".join([*folders[: len(folders) - depth], "__init__.py"])):
        depth += 1
    base = folders[: len(folders) - depth]
    if not depth and not f"{file.folder}/".startswith("/".join([*base, ""])):
        base = folders[:1] if folders[:1] == ["src"] else []  # a package with no `__init__.py`
    is_in_its_package = depth and file.name.startswith("/".join([*folders[: len(base) + 1], ""]))
    if is_in_its_package and re.search(r"(?m)^from \.", file.text):
        steps = posixpath.relpath("/".join(parts), file.folder).split("/")
        return "." * (1 + steps.count("..")) + ".".join(step for step in steps if step not in (".", ".."))
    return ".".join(parts[len(base) :])


def _javascript(wanted: Wanted, file: File, files: Files, nodes: list[Node]) -> Change | None:
    def rank(text: str) -> tuple[int, object]:
        module = "".join(found[2] for found in QUOTED.finditer(text))
        return 2 if module.startswith((".", "@/", "~/")) else 0 if module.startswith("node:") else 1, module.lower()

    start = next((n for n, node in enumerate(nodes) if not _is_a_preamble(node)), len(nodes))
    present = _leading(nodes[start:], lambda node: node.type == "import_statement" or REQUIRE.match(text_of(node)))
    # A file with no imports yet follows its neighbours.
    beside = (source.text[:3000] for source in files.corpus.in_folder(file.folder)[:20] if source.name != file.name)
    style = "\n".join(each.text for each in present) or "\n".join(
        line for text in beside for line in re.findall(r"(?m)^(?:import .*from |const .*= require\().*", text)
    )
    module, name, alias = wanted.entry
    if wanted.home:
        module = _relative_module(wanted.home, file, style)
    elif "node:" not in style and re.search(r"""['"](?:fs|path|os|url|util)['"]""", style):
        module = module.removeprefix("node:")
    requires = file.name.endswith(".cjs") or ("require(" in (style or file.text) and "import " not in style)
    item = name + (f"{': ' if requires else ' as '}{alias}" if alias != name else "")
    as_a_type = wanted.is_a_type and bool(re.search(r"import type|[{,]\s*type ", style))
    for statement in present if name not in ("", DEFAULT) else ():
        found, is_for_types = QUOTED.search(statement.text), statement.text.startswith("import type")
        if found and found[2] == module and "{" in statement.text and (as_a_type or not is_for_types):
            marked = f"type {item}" if as_a_type and not is_for_types else item
            return _extended(statement, statement.text.index("{") + 1, marked, file)
    quote = next(iter(re.findall(r"""['"]""", style or file.text)), '"')
    ending = ";" if re.search(r"(?m);$", style or file.text) else ""
    pad = "" if re.search(r"\{\w", style) else " "
    what = alias if name == DEFAULT or (requires and not name) else f"{{{pad}{item}{pad}}}" if name else f"* as {alias}"
    literal = f"{quote}{module}{quote}"
    line = f"const {what} = require({literal})" if requires else f"import {'type ' * as_a_type}{what} from {literal}"
    if re.search(r"""['"\\]""", module):
        return None
    return _placed(line + ending, present, rank, separates=False) or _first(line + ending, file, nodes[:start])


def _relative_module(home: str, file: File, style: str) -> str:
    """With a suffix only if the others have one. TypeScript then names its files as they will be compiled."""
    suffix = next(iter(re.findall(r"""['"]\.[^'"]*?(\.[cm]?[jt]sx?)['"]""", style)), "")
    is_native = not re.search(r"""['"]\.""", style) and "require(" not in style and file.name.endswith((".js", ".mjs"))
    path = home if suffix or is_native else module_path(home)
    if suffix.endswith("js"):
        path = re.sub(r"(?:\.d)?\.([cm]?)tsx?$", r".\1js", path)
    path = posixpath.relpath(path or ".", file.folder or ".")
    return path if path.startswith("..") or path == "." else f"./{path}"


def _go(wanted: Wanted, file: File, files: Files, nodes: list[Node]) -> Change | None:
    def rank(text: str) -> tuple[int, object]:
        path = "".join(re.findall(r'"([^"]*)"', text)[:1])
        return "." in path.partition("/")[0], path

    path, _, alias = wanted.entry
    spec = f'"{path}"' if re.sub(r"[/.]v\d+$", "", path).rpartition("/")[2] == alias else f'{alias} "{path}"'
    declarations = [node for node in nodes if node.type == "import_declaration" and '"C"' not in text_of(node)]
    if not declarations:
        clause = next((node for node in nodes if node.type == "package_clause"), None)
        return Change(rows_of(clause).stop, [], ["", f"import {spec}"]) if clause else None
    rows, inner = rows_of(declarations[0]), declarations[0].named_children[0]
    specs = (
        [each for each in inner.named_children if not each.is_extra] if inner.type == "import_spec_list" else [inner]
    )
    if len(rows) > 1 and specs:
        return _placed(f"\t{spec}", [Statement(rows_of(each), text_of(each)) for each in specs], rank, separates=True)
    if file.lines[rows.start].strip() != text_of(declarations[0]):
        return Change(rows.stop, [], [f"import {spec}"])
    ordered = sorted([spec, *map(text_of, specs)], key=rank)
    lines = [f"\t{each}" for each in ordered]
    if rank(ordered[0])[0] != rank(ordered[-1])[0]:
        lines.insert(sum(not rank(each)[0] for each in ordered), "")
    return Change(rows.start, file.lines[rows.start : rows.stop], ["import (", *lines, ")"])


def _java(wanted: Wanted, file: File, files: Files, nodes: list[Node]) -> Change | None:
    module, name, _ = wanted.entry
    is_static = module.rpartition("/")[2][:1].isupper() and (name[0].islower() or name.isupper())
    line = f"import {'static ' * is_static}{module.replace('/', '.')}.{name};"
    present = [Statement(rows_of(node), text_of(node)) for node in nodes if node.type == "import_declaration"]
    roots = list(dict.fromkeys(_java_root(each.text) for each in (*present, Statement(range(0), line))))
    is_sorted = [each.text for each in present if "static " not in each.text] == sorted(
        each.text for each in present if "static " not in each.text
    )

    def rank(text: str) -> tuple[int, object]:
        """Teams order their groups differently, so the file's own order holds."""
        root = _java_root(text)
        plain = next((n for n, each in enumerate(roots) if each != "static"), 0)
        return plain if is_sorted and root != "static" else roots.index(root), text

    clause = next((node for node in nodes if node.type == "package_declaration"), None)
    first = Change(rows_of(clause).stop, [], ["", line]) if clause else _first(line, file, [])
    return _placed(line, present, rank, separates=True) or first


def _java_root(statement: str) -> str:
    return re.split(r"[ .]+", statement)[1].removesuffix("x")


def _leading(nodes: Sequence[Node], is_import: Callable[[Node], object]) -> list[Statement]:
    """The first run of imports. One further down may come after the name's use."""
    found = []
    for node in (node for node in nodes if not node.is_extra):
        if not is_import(node):
            break
        found.append(Statement(rows_of(node), text_of(node)))
    return found


def _is_a_string(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type == "string"


def _is_a_preamble(node: Node) -> bool:
    return node.is_extra or node.type == "hash_bang_line" or _is_a_string(node)


def _placed(line: str, present: list[Statement], rank: Rank, *, separates: bool) -> Change | None:
    """In its group, in order. A group of its own gets a blank line if the language's or the file's groups have one."""
    group, order = rank(line.strip())
    ranks = [rank(each.text) for each in present]
    own = [(each, its) for each, (its_group, its) in zip(present, ranks, strict=True) if its_group == group]
    if own:
        earlier = [each for each, its in own if its <= order]  # type: ignore[operator]
        is_sorted = [its for _, its in own] == sorted(its for _, its in own)  # type: ignore[type-var]
        row = own[-1][0].rows.stop if not is_sorted else earlier[-1].rows.stop if earlier else own[0][0].rows.start
        return Change(row, [], [line])
    if not present:
        return None
    has_gaps = any(first.rows.stop < second.rows.start for first, second in pairwise(present))
    gap = [""] if has_gaps or (separates and len({each[0] for each in ranks}) == 1) else []
    above = [each for each, (its_group, _) in zip(present, ranks, strict=True) if its_group < group]
    return Change(above[-1].rows.stop, [], [*gap, line]) if above else Change(present[0].rows.start, [], [line, *gap])


def _first(line: str, file: File, preamble: Sequence[Node], gap: int = 1) -> Change:
    """Below a docstring, a licence or a `#!` line, but above a comment that belongs to the first definition."""
    stops = [
        rows_of(node).stop
        for node in preamble
        if not node.is_extra
        or text_of(node).startswith("#!")
        or not "".join(file.lines[rows_of(node).stop :][:1]).strip()
    ]
    row = max(stops, default=0)
    following = next((at for at in range(row, len(file.lines)) if file.lines[at].strip()), row)
    is_a_definition = file.lines[following:][:1] and file.lines[following].startswith(("def ", "class ", "async ", "@"))
    blanks = max((gap if is_a_definition else 1) - (following - row), 0)
    return Change(row, [], [*[""] * bool(row), line, *[""] * blanks])


def _extended(statement: Statement, start: int, item: str, file: File) -> Change | None:
    """Adds to a list of names that starts at that offset in the statement, in order if it is sorted."""
    old = file.lines[statement.rows.start : statement.rows.stop]
    text = "\n".join(old)
    start += text.index(statement.text)
    blanked = re.sub(r"(?:#|//).*", lambda comment: " " * len(comment[0]), text)
    end = min(at for at in (*(blanked.find(closer, start) for closer in ")};"), len(text)) if at >= 0)
    items = list(re.compile(r"[\w$]+(?:(?: +| *: *)[\w$]+)*").finditer(blanked, start, end))
    if not items:
        return None
    names = [each[0].removeprefix("type ") for each in items]
    orders: tuple[Callable[[str], object], ...] = (
        lambda name: (not name.isupper(), name[0].islower(), name.lower()),
        str.lower,
    )
    order = next((key for key in orders if names == sorted(names, key=key)), None)  # type: ignore[arg-type]
    at = sorted([*names, bare := item.removeprefix("type ")], key=order).index(bare) if order else len(names)  # type: ignore[arg-type]
    neighbour = items[min(at, len(items) - 1)]
    line = text[text.rfind("\n", 0, neighbour.start()) + 1 :].partition("\n")[0]
    has_its_own_line = len(old) > 1 and len({text.count("\n", 0, each.start()) for each in items}) == len(items)
    separator = f",\n{indentation(line)}" if has_its_own_line and line.lstrip().startswith(neighbour[0]) else ", "
    if at < len(items):
        place, added = neighbour.start(), item + separator
    elif "\n" in separator and text[neighbour.end() :].startswith(","):  # any comment stays on its line
        place, added = text.index("\n", neighbour.end()), f"{separator[1:]}{item},"
    else:
        place, added = neighbour.end(), separator + item
    return Change(statement.rows.start, old, f"{text[:place]}{added}{text[place:]}".split("\n"))
