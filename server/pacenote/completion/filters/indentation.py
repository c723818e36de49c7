"""Puts an answer's lines where the file would have them, in the file's own tabs or spaces."""

import re
from itertools import accumulate, pairwise
from math import gcd
from statistics import mode

from pacenote.completion.filters.context import FilterContext
from pacenote.completion.suggestion import Suggestion
from pacenote.context.lexer import depth, lines_in_literals
from pacenote.workspace.document import indentation as indentation_of

CONTINUED = re.compile(r"(?:[-+*/%&|^=<>,.?\\(\[]|\b(?:and|or|not|else|return))$|^\s*(?:if|for|while|else)\b")
CONTINUING = re.compile(r"[-+*/%&|^?:.]|(?:and|or|if|else|for)\b")
LONG_QUOTE = re.compile(r"\"\"\"|'''|`|\[\[|#\"|<<")


def indentation(suggestion: Suggestion, context: FilterContext) -> Suggestion:
    if context.language.kind == "prose" or context.region != "code":
        return suggestion.with_text(_single_space(suggestion.text, context)) if context.chat else suggestion
    unit = _unit(context)
    lines = suggestion.text.split("\n")
    fixed = _rows_in_strings(suggestion.text, context)
    if context.language.name != "make":  # there tabs and spaces differ in meaning
        lines = _in_files_style(lines, unit, fixed, context)
    if context.line_before.strip():
        lines = _from_mid_line(lines, unit, fixed, context)
    else:
        lines = _from_line_start(lines, unit, fixed, context)
    return suggestion.with_text("\n".join(lines))


def _rows_in_strings(text: str, context: FilterContext) -> set[int]:
    quote = LONG_QUOTE.search(text)
    if not quote:
        return set()
    regions = lines_in_literals(context.before, text, context.language)
    starts = accumulate(len(line) + 1 for line in text.split("\n"))
    return {at for at, start in enumerate(starts, 1) if start > quote.start() and regions.get(start) == "string"}


def _unit(context: FilterContext) -> str:
    """One level of the file's indentation, or "" if it has none yet."""
    if context.language.name == "make":
        return "\t"
    lines = [line for line in (context.before + "x" + context.after).split("\n") if line.strip()]
    indents = [indentation_of(line) for line in lines if not line.lstrip().startswith("*")]
    if sum(indent.startswith("\t") for indent in indents) > sum(indent.startswith(" ") for indent in indents):
        return "\t"
    steps = [depth(below) - depth(above) for above, below in pairwise(lines) if context.opens(above)]
    steps = [step for step in steps if step > 0]
    return " " * mode(steps) if steps else "  " * (context.language.name == "yaml")  # which forbids tabs


def _in_files_style(lines: list[str], unit: str, fixed: set[int], context: FilterContext) -> list[str]:
    starts_line = context.chat or not context.line_before.strip()
    movable = {at for at, line in enumerate(lines) if at not in fixed and (at or (starts_line and depth(line) > 1))}
    indents = [indentation_of(lines[at]) for at in movable if lines[at].strip()[:1] not in ("", "*")]
    if unit == "\t" and any(indents) and not any("\t" in indent for indent in indents):
        width = min(gcd(*map(len, indents)), 4)
        old, new = " " * (width if width > 1 else 4), "\t"
    elif unit.startswith(" "):
        old, new = "\t", unit
    else:
        return lines
    return [
        indentation_of(line).replace(old, new) + line.lstrip(" \t") if at in movable else line
        for at, line in enumerate(lines)
    ]


def _from_line_start(lines: list[str], unit: str, fixed: set[int], context: FilterContext) -> list[str]:
    if context.chat:
        blank = next((at for at, line in enumerate(lines) if line.strip()), len(lines) - 1)
        lines, fixed = lines[blank:], {at - blank for at in fixed}
    if not lines[0].strip():
        return lines
    typed, own = context.line_before, indentation_of(lines[0])
    added = _indentation_to_add(own, lines[0].strip(), unit, context)
    first = typed + added + lines[0].lstrip()
    if context.chat and own and own != added:
        shift = (typed + added).removeprefix(own) if len(own) > 1 or own == "\t" else ""
    else:
        shift = typed if _is_flush_left(first, lines[1:], context) else ""
    return [first[len(typed) :], *_shifted(lines, shift, fixed)]


def _indentation_to_add(own: str, code: str, unit: str, context: FilterContext) -> str:
    """What to keep of the indentation that the answer brings on top of the line's."""
    typed, above = context.line_before, context.line_above
    opened = context.opens(above)
    deepest = depth(above) + (depth(unit or own or "    ") if opened else 0)
    if not own and context.language.name == "make":
        return ""  # a rule may have no recipe
    if not own:
        body_expected = context.chat and opened and typed == indentation_of(above) and not context.closes(code)
        return (unit or "    ") if body_expected and not code.startswith(("case ", "default:")) else ""
    if own == " " and typed and depth(typed) % max(depth(unit), 2) == 0 and not _is_aligned(context):
        return ""
    if not typed or depth(typed + own) <= deepest:
        return "" if context.chat and own == typed else own
    if context.chat:
        return own.removeprefix(typed) if own.startswith(typed) and depth(own) <= deepest else ""
    continues = not opened and (CONTINUED.search(context.code_of(above)) or CONTINUING.match(code))
    repeats_ours = own.startswith(typed) and depth(own) <= deepest
    return own.removeprefix(typed) if repeats_ours and not continues and not _is_aligned(context) else own


def _is_aligned(context: FilterContext) -> bool:
    """Inside parentheses, any indentation may be meant."""
    return any(bracket in "([" for bracket, _ in context.scan("").unclosed[-1:])


def _from_mid_line(lines: list[str], unit: str, fixed: set[int], context: FilterContext) -> list[str]:
    line, own = context.line_before, indentation_of(lines[0])
    if context.chat and lines[0].strip() and _starts_next_line(lines, context):
        target = indentation_of(line) + ((unit or own or "    ") if context.opens(line) else "")
        shift = target.removeprefix(own) if own or _is_flush_left(target + lines[0], lines[1:], context) else ""
        return ["", target + lines[0].lstrip(), *_shifted(lines, shift, fixed)]
    first = _single_space(lines[0], context)
    shift = indentation_of(line) if _is_flush_left(line + first, lines[1:], context) else ""
    return [first, *_shifted(lines, shift, fixed)]


def _starts_next_line(lines: list[str], context: FilterContext) -> bool:
    line, indented = context.code_of(context.line_before), depth(lines[0]) > 1
    if context.code_of(lines[0]) == "" or context.line_after.strip(")]};"):
        return False
    if context.opens(line) and not line.endswith(("(", "[")):
        several = any(text.strip() for text in lines[1:])
        is_definition = re.match(r"\s*(?:async def|def|class|for|while|with|try|if)\b.*:$", line)
        return indented or bool(is_definition) or (several and context.line_before.endswith("{"))
    return indented and line.endswith((";", "}", ")", "(", "[", ","))


def _single_space(text: str, context: FilterContext) -> str:
    """A prompt that ends in a space is often answered with another."""
    own = indentation_of(text)
    doubled = re.search(r"\S $", context.line_before) and (own == " " or (own and context.chat))
    return text.lstrip(" \t") if doubled and context.code_of(text.partition("\n")[0]) else text


def _is_flush_left(first: str, rest: list[str], context: FilterContext) -> bool:
    """Whether the later lines are indented as if the first stood at the margin."""
    second = next((line for line in rest if line.strip()), None)
    if second is None or not depth(first) or not (context.chat or context.language.name == "python"):
        return False
    if context.opens(first):
        closed_at_margin = any(line.strip() and not depth(line) and context.closes(line) for line in rest)
        unindented_body = context.closes(second) or second.lstrip().startswith("case ")
        return closed_at_margin if unindented_body and depth(second) else depth(second) <= depth(first)
    goes_on_with_file = second.rstrip() in context.lines_below[:1] or (not rest[0].strip() and context.opens(second))
    return context.chat and not depth(second) and not context.closes(second) and not goes_on_with_file


def _shifted(lines: list[str], shift: str, fixed: set[int]) -> list[str]:
    """Gives the lines after the first, indented by `shift`."""
    return [shift + line if line.strip() and at not in fixed else line for at, line in enumerate(lines) if at]
