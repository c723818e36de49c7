"""Whether a finding's suggestion can stand in place of its line. Models also put advice there, or half a statement."""

import re
import textwrap

from pacenote import inert
from pacenote.context import syntax
from pacenote.context.languages import identify
from pacenote.context.validity import breaks_syntax
from pacenote.errors import ActionError
from pacenote.pipeline.parts import LONGEST_LINE
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.target import is_meant_for
from pacenote.workspace import text
from pacenote.workspace.document import ANY_BREAK, indentation

LONGEST_SUGGESTION = 1000
SENTENCE = re.compile(r"[A-Z][a-z]*(?: [^\s=|]+){2,}")


def replacement(diff: FileDiff, number: int, suggestion: str, said: str = "") -> list[str] | None:
    """The lines to put in place of line `number`, or None. `said` is the finding's title and explanation."""
    assert diff.after
    old, lines = diff.after[number - 1], _lines(suggestion)
    is_seen_whole = old == inert.plain(diff.seen[number - 1]) and len(old) < LONGEST_LINE - 10 and "\ufffd" not in old
    is_drawable = len(suggestion) < LONGEST_SUGGESTION and all(line == inert.plain(line) for line in lines)
    if not (lines and is_seen_whole and is_drawable and is_meant_for(diff, number - 1, lines, said)):
        return None
    if not lines[0][0].isspace():
        margin = indentation(old)
        is_first_bare = margin and lines[1:] and all(line.startswith(margin) for line in lines[1:] if line)
        choices = [textwrap.indent("\n".join(lines), margin).split("\n")]
        choices[:0] = [[margin + lines[0], *lines[1:]]] * bool(is_first_bare)
    else:
        choices = [lines]
    return next((new for new in choices if _fits(diff.name, diff.after, number - 1, new)), None)


def _lines(suggestion: str) -> list[str]:
    blocks = [block for block in inert.blocks(ANY_BREAK.sub("\n", suggestion)) if block.text.strip()]
    return blocks[0].text.rstrip().lstrip("\n").split("\n") if len(blocks) == 1 else []


def _fits(name: str, lines: list[str], row: int, new: list[str]) -> bool:
    language, above, below = identify(name), lines[:row], lines[row + 1 :]
    repeats = [new[0].strip() == line.strip() for line in above[-1:]] + [new[-1] == line for line in below[:1]]
    if new == [lines[row]] or (new[1:] and any(repeats)):
        return False
    if language.kind != "prose" and SENTENCE.fullmatch(" ".join(new).strip()) and not language.grammar:
        return False
    try:
        text.vetted([lines[row]], [lines[row]], new)
    except ActionError:
        return False
    before, after = "\n".join(lines), "\n".join([*above, *new, *below])
    parser_gives_up = language.grammar and not all(syntax.parse(f"{each}\n", language) for each in (before, after))
    return not parser_gives_up and not breaks_syntax(before, after, language)
