"""Finds an answer's code blocks. A bare fence inside one, as in a README or a docstring, only seems to end it."""

from pacenote.context.languages import Language
from pacenote.context.lexer import scan
from pacenote.errors import ActionError
from pacenote.inert import Block, blocks
from pacenote.workspace.document import indentation


def code_blocks(answer: str, selected: list[str], language: Language) -> list[Block]:
    lines, own = answer.split("\n"), {line.strip() for line in selected}
    groups: list[list[Block]] = []
    for block in (each for each in blocks(answer) if each.info is not None):
        if groups and not block.info and _goes_on(groups[-1], block, lines, own, language):
            groups[-1].append(block)
        else:
            groups.append([block])
    return [_joined(group, lines) for group in groups]


def _joined(group: list[Block], lines: list[str]) -> Block:
    first, last = group[0], group[-1]
    inside = lines[first.rows.start + 1 : last.rows.stop - last.is_closed]
    text = "\n".join(line.removeprefix(indentation(lines[first.rows.start])) for line in inside)
    return Block(text, first.info, last.is_closed, range(first.rows.start, last.rows.stop))


def _goes_on(group: list[Block], block: Block, lines: list[str], own: set[str], language: Language) -> bool:
    """Whether what stands between the two is a code block within one long one, and not the model's words."""
    opening, end = lines[group[0].rows.start], group[-1].rows.stop
    if not lines[block.rows.start].lstrip().startswith(opening.lstrip()[:3]) or opening.lstrip().startswith("````"):
        return False
    if len(indentation(lines[end - 1])) > len(indentation(opening)):
        return True
    if language.kind != "prose":
        return scan(f"{_joined(group, lines).text}\n", language).region != "code"
    between, above = [line.strip() for line in lines[end : block.rows.start]], lines[end - 2].rstrip()
    if any(between) and own.issuperset(filter(None, between)):
        return True
    is_introduced = not above or above.endswith((":", "\uff1a")) or not block.text.strip()
    is_code = bool(between and between[0] and between[-1]) and not between[-1].endswith((":", "\uff1a"))
    if is_introduced != is_code and not (is_code and above.startswith("#")):  # a text does not end at a heading
        raise ActionError("It is unclear which fence ends the text. Ask for it between four backticks.")
    return is_code
