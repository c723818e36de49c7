"""Whether an edit within a line would repeat an argument, key, attribute, modifier or flag of its list."""

import re
from collections.abc import Sequence

from pacenote.completion.next_edit.blocks import LONGEST_LINE
from pacenote.completion.next_edit.edit import Edit
from pacenote.completion.next_edit.entries import key_of, plain
from pacenote.context import lexer
from pacenote.context.languages import Language

NEAR_ROWS = 60  # how far a list is followed each way
OPERATORS = ("await", "not", "new", "yield")  # words that may well stand twice in a statement
HOLE = "\0"  # stands where the edit's text goes
TAG = re.compile(r"""<[A-Za-z][\w:.-]*((?:\s|\0)(?:"[^"]*"|'[^']*'|=>|[^<>"']){0,2000}+)>""")
ATTRIBUTE = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"'/])+""")


def repeats_an_item(edit: Edit, lines: Sequence[str], language: Language) -> bool:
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
