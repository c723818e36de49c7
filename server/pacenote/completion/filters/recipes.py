"""Starts a Makefile's recipe lines with a tab. With spaces, `make` stops at a "missing separator"."""

import re

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion

CONDITIONAL = re.compile(r"\s*(?:#|(?:ifn?eq|ifn?def|else|endif)\b)")
# An assignment, a rule, a function's call or a directive: at the margin, these are meant for make itself.
STATEMENT = re.compile(
    r"""[^\s:=]+\s*[:+?!]*=|[^\s@"'][^\s"':=]*:(?!//)|[^\s@"'][^"':=]*::?(?!\S)|\$[({][a-z-]+ """
    r"|(?:-?s?include|(?:un)?export|(?:un)?define|if|endef|override|vpath)\b"
)


def recipes(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    if context.language.name != "make" or context.mentions(".RECIPEPREFIX"):
        return suggestion
    lines = (context.before + suggestion.text).split("\n")
    first = context.before.count("\n") + bool(context.line_before)
    in_rule = in_define = False
    above = ""
    for row, line in enumerate(lines):
        is_continued, follows_rule = above.endswith("\\"), in_rule and bool(above.strip())
        above = line
        if in_define or re.match(r"(?:(?:export|override) )?define\b", line):
            in_rule, in_define = False, not line.lstrip().startswith("endef")
        elif is_continued or not line.strip() or (line.startswith("\t") and (row < first or not context.chat)):
            continue
        elif in_rule and row >= first and _is_a_command(line, follows_rule and context.chat, lines[row - 1]):
            lines[row] = "\t" + line.lstrip()
        elif not CONDITIONAL.match(line):
            in_rule = context.opens(line)
    return suggestion.with_text("\n".join(lines)[len(context.before) :])


def _is_a_command(line: str, may_be_flush: bool, above: str) -> bool:
    """Some indent the statements inside a conditional with spaces."""
    if line.startswith("\t"):
        return True
    if line.startswith(" "):
        is_nested = CONDITIONAL.match(above) and re.match(r"\s*\S+ +[:+?!]*=", line)
        return not (is_nested or re.match(r"\s*(?:ifn?eq|ifn?def|else|endif)\b", line))
    return may_be_flush and not (CONDITIONAL.match(line) or STATEMENT.match(line))
