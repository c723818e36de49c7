"""Whether an edit would write a decorator, key, import, case or line that is there already."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile

from pacenote.completion.next_edit.blocks import LONGEST_LINE, Blocks
from pacenote.completion.next_edit.edit import Edit, applied
from pacenote.completion.next_edit.entries import (
    DECORATOR,
    IMPORT,
    declared_name,
    entry_of,
    imported_names,
    key_of,
    plain,
)
from pacenote.context import lexer
from pacenote.context.languages import Language

STACKABLE = re.compile(r"derive|allow|cfg_attr|parametrize|option|argument|route|patch|InlineData|TestCase")
NEAR_ROWS = 60  # how far a list is followed each way
OPERATORS = ("await", "not", "new", "yield")  # words that may well stand twice in a statement
HOLE = "\0"  # stands where the edit's text goes
TAG = re.compile(r"""<[A-Za-z][\w:.-]*((?:\s|\0)(?:"[^"]*"|'[^']*'|=>|[^<>"']){0,2000}+)>""")
ATTRIBUTE = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"'/])+""")


def repeats_lines(added: Sequence[str], row: int, blocks: Blocks, is_neighbour: Callable[[str], bool]) -> bool:
    """`added` would go in at `row`. `is_neighbour` tells the lines that each want a copy of their own."""
    written = [line for line in added if line.strip()]
    outermost = [line for line in written if lexer.depth(line) == min(map(lexer.depth, written))]
    decorators = [line.strip() for line in outermost if DECORATOR.match(line.strip())]
    others = [line for line in outermost if line.strip() not in decorators and re.match(r"\s*[^\s)\]}]", line)]
    if decorators and not others:
        return any(_has_decorator(decorator, row, written[0], blocks) for decorator in decorators)
    return any(_has_line(line, row, blocks, is_neighbour) for line in others if re.search(r"\w", line))


def repeats_an_entry(edits: Sequence[Edit], blocks: Blocks) -> bool:
    """The edits lie within one line."""
    row = edits[0].start.row
    line = applied(edits, [blocks.lines[row]], row)
    header = blocks.header(row)
    old, new = (entry_of(blocks.code_of(each), blocks.language, header) for each in (blocks.lines[row], line))
    if new and new != old and new in _entries(_beside(row, blocks), header, blocks):
        return True
    return len(edits) == 1 and _repeats_an_item(edits[0], blocks.lines, blocks.language)


def _has_decorator(decorator: str, row: int, line: str, blocks: Blocks) -> bool:
    """Whatever its module, and whatever its arguments unless it is of a kind that is stacked."""
    name, *arguments = (re.split(r"[.:]", path)[-1] for path in re.findall(r"\w+(?:[.:]+\w+)*", decorator))
    up, down = ([code for code in map(blocks.code, rows) if code] for rows in blocks.siblings(line, row - 1, row))

    def stands_alone(code: str) -> bool:
        """Java's may share the line of their definition. One with long arguments has a line that closes them."""
        return bool(
            re.fullmatch(r"[}\]]+\)", code) or (DECORATOR.match(code) and not re.search(r"(?:[;}]|[^(]\{)$", code))
        )

    stack = [*takewhile(stands_alone, up), *down[: len(list(takewhile(stands_alone, down))) + 1]]
    namesakes = [code for code in stack if DECORATOR.match(code) and re.search(rf"(?:[@\[.:]|, ){name}(?![\w.])", code)]
    if STACKABLE.search(name) and arguments:
        return any(arguments[0] in re.findall(r"\w+", code) for code in namesakes)
    return bool(namesakes)


def _has_line(line: str, row: int, blocks: Blocks, is_neighbour: Callable[[str], bool]) -> bool:
    code = blocks.code_of(line) or line.strip()
    up, down = blocks.siblings(line, row - 1, row)
    header = blocks.header(next(chain(down, up), row))
    if code.startswith("- "):  # a new item, whose keys are its own
        return plain(code) in (plain(blocks.code(at)) for at in (*up, *down))
    if IMPORT.match(code):
        return _has_import(code, [*up, *down], blocks)
    if (entry := entry_of(code, blocks.language, header)) and entry in _entries([*up, *down], header, blocks):
        return True
    if (name := declared_name(code)) and any(declared_name(blocks.code(at)) == name for at in (*up, *down)):
        return True
    if blocks.language.name == "xml" and _has_element(code, [*up, *down], blocks):
        return True
    assigned = key_of(code)
    is_a_setting = assigned and len(re.findall(rf"\b{re.escape(assigned)}\b", code)) == 1
    return any(
        plain(blocks.code(at) or blocks.lines[at]) == plain(code)
        or (is_a_setting and key_of(blocks.code(at)) == assigned)
        for at in _share_of(up, down, lambda at: is_neighbour(blocks.lines[at]))
    )


def _share_of(up: list[int], down: list[int], is_neighbour: Callable[[int], bool]) -> Iterator[int]:
    """The rows of a block in which a copy of a statement would be this place's, and not another neighbour's."""
    if up and is_neighbour(up[0]):
        yield from takewhile(lambda at: not is_neighbour(at), down)
        yield from () if any(map(is_neighbour, up[1:])) else up
    elif down and is_neighbour(down[0]):
        yield from takewhile(lambda at: not is_neighbour(at), up)
        yield from () if any(map(is_neighbour, down[1:])) else down
    else:
        yield from (*up, *down)


def _has_element(code: str, siblings: list[int], blocks: Blocks) -> bool:
    """Among elements that all differ, each is like a key."""
    own, *others = (re.match(r"(?:<([\w:.-]+))?", each) for each in (code, *map(blocks.code, siblings)))
    names = [found[1] for found in others if found and found[1]]
    return bool(own and own[1] in names) and len(set(names)) == len(names) > 1


def _has_import(code: str, siblings: list[int], blocks: Blocks) -> bool:
    at_margin = (row for row in blocks.rows if IMPORT.match(blocks.lines[row]))
    present = [blocks.code(row) for row in {*siblings, *at_margin}]
    names = imported_names(code)
    return any(plain(other) == plain(code) or names & imported_names(other) for other in present)


def _entries(rows: Sequence[int], header: str, blocks: Blocks) -> set[str]:
    return {entry_of(blocks.code(row), blocks.language, header) for row in rows}


def _beside(row: int, blocks: Blocks) -> list[int]:
    line = blocks.lines[row]
    if line.lstrip().startswith("- "):  # in YAML, the item's other keys
        return blocks.siblings(line.replace("-", " ", 1), -1, row + 1)[1]
    return blocks.beside(row)


def _repeats_an_item(edit: Edit, lines: Sequence[str], language: Language) -> bool:
    """Whether an edit within a line would repeat an argument, key, attribute, modifier or flag of its list."""
    row, line = edit.start.row, lines[edit.start.row]
    near = [each[:LONGEST_LINE] for each in lines[max(row - NEAR_ROWS, 0) : row + NEAR_ROWS]]
    near[min(row, NEAR_ROWS)] = line[: edit.start.column] + HOLE + line[edit.end.column :]
    (text, in_brackets), removed = _innermost_list("\n".join(near), language), line[edit.start.column : edit.end.column]
    own_line = next((each for each in text.split("\n") if HOLE in each), "")
    tag = next((tag[1] for tag in TAG.finditer(text) if HOLE in tag[1]), None)
    old, new = ((tag or (text if in_brackets else own_line)).replace(HOLE, middle) for middle in (removed, edit.text))
    split = ATTRIBUTE.findall if tag else re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|[^,;])+""").findall
    is_added = not removed and edit.text.strip(" ,;") != edit.text
    if _repeats(split(new), is_added) > _repeats(split(old), is_added):
        return True
    word = edit.text.strip(" ,;")
    word = key_of(word) if word.startswith("-") and key_of(word) else word
    parts = own_line.split(",") if in_brackets and "," not in edit.text else [own_line]  # a modifier is its item's
    beside = "".join(part.replace(HOLE, "") for part in parts if HOLE in part)
    stands = re.search(rf"(?<![\w.-]){re.escape(word)}(?![\w.-])", beside)
    return bool(is_added and stands and word not in OPERATORS and re.search(r"[^\W\d]", word))


def _repeats(items: list[str], is_added: bool) -> int:
    """How many have the key of another. A rename may make plain arguments alike, as from `f(n, n)`."""
    named = (item.strip() for item in items if re.search(r"[^\W\d]", item))
    keys = [key for item in named if (key := key_of(item) or (plain(item) if is_added else ""))]
    return len(keys) - len(set(keys))


def _innermost_list(text: str, language: Language) -> tuple[str, bool]:
    """What stands in the brackets around the hole, less comments and inner brackets, and whether it has brackets."""
    hole, pairs = text.index(HOLE), sorted((opener, closer) for closer, opener in lexer.scan(text, language).closes)
    start, stop = max((pair for pair in pairs if 0 <= pair[0] < hole < pair[1]), default=(-1, len(text)))
    comments = [(first - 1, end) for kind, first, end in lexer.literals(text, language) if kind == "comment"]
    kept = list(text)
    for opener, closer in (*pairs, *comments):
        if opener >= 0 and start < opener < stop and not opener < hole < closer:
            kept[opener + 1 : closer] = " " * (closer - opener - 1)
    return "".join(kept[start + 1 : stop]), start >= 0
