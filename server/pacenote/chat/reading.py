"""Finds, in a model's answer, the code that it offers and its proposal to hand off."""

import posixpath
import re
from difflib import SequenceMatcher

from pacenote.chat.slash import CommandKind
from pacenote.context.languages import BY_NAME, BY_SUFFIX, PLAIN, Language
from pacenote.context.lexer import scan
from pacenote.errors import ActionError
from pacenote.inert import OPENING, Block, blocks
from pacenote.workspace.document import indentation

HAND_OFF = re.compile(r"^[*_ ]*HANDOFF:[*_ ]*(.*)\s*\Z", re.MULTILINE)
PATH = re.compile(r"""\b(?:path|file|filename|title)=["']?([^\s"']+)""")
PATH_COMMENT = re.compile(r"(?:#|//|--) *(?:\w+: *)?([\w./-]+\.\w+)$", re.MULTILINE)
LEAST_LIKENESS = 0.6
MOST_COMPARED = 3000  # words
SHORTEST_TELLING = 8  # characters in a line


def without_hand_off(answer: str) -> tuple[str, str | None]:
    """Splits an answer into its words and the goal that it proposes for the agent, if any."""
    found = HAND_OFF.search(answer)
    return (answer[: found.start()].rstrip(), found[1].strip()) if found else (answer, None)


def offered(answer: str, selected: list[str], language: Language, kind: CommandKind) -> Block | None:
    """Picks the block that is meant as the edit. After a plain message it must be marked, or like the selection."""
    if kind == "answer":
        return None
    code = _code_blocks(answer, selected, language)
    marked = [block for block in code if "edit" in _words(block) or path_of(block)]
    if kind == "file":
        return max(marked or code, key=lambda block: len(block.text), default=None)
    is_wanted = kind == "edit" or bool(marked)
    candidates = marked or [each for each in code if _is_in(each, language)]
    whole = [block for block in candidates if not {"diff", "patch"} & set(_words(block))]
    if is_wanted and candidates and not whole:
        raise ActionError("The model gave a diff. Ask for the whole selection.")
    changed = [block for block in whole if block.text.split() != "\n".join(selected).split()] or whole
    likeness = {block: _likeness(block, selected) for block in changed}
    least = max(likeness.values(), default=0) / 2 if is_wanted else LEAST_LIKENESS
    plausible = [block for block in changed if likeness[block] >= least]
    if not plausible:
        return None
    best = plausible[-1]  # an earlier one tends to quote the fault
    is_cut_at_a_fence = len(code) > 1 and _fences(best.text.split("\n")) < _fences(selected)
    kept, *others = (_telling(block.text.split("\n")) & _telling(selected) for block in (best, *plausible[:-1]))
    if is_cut_at_a_fence or any(other and kept and other.isdisjoint(kept) for other in others):
        raise ActionError("The code came in several parts. Ask for it in one block.")
    return best


def without(answer: str, block: Block) -> str:
    lines = answer.split("\n")
    return "\n".join([*lines[: block.rows.start], *lines[block.rows.stop :]]).strip()


def path_of(block: Block, *, or_in_a_comment: bool = False) -> str:
    found = PATH.search(block.info or "") or (PATH_COMMENT.match(block.text) if or_in_a_comment else None)
    return posixpath.normpath(found[1]) if found else ""


def _words(block: Block) -> list[str]:
    return (block.info or "").lower().split()


def _is_in(block: Block, language: Language) -> bool:
    name = "".join(_words(block)[:1])
    own = BY_NAME.get(name) or BY_SUFFIX.get(f".{name}") or (BY_NAME["bash"] if name in ("shell", "console") else PLAIN)
    return own is PLAIN or own.family == language.family or not language.suffixes


def _telling(lines: list[str]) -> set[str]:
    return {line.strip() for line in lines if len(line.strip()) >= SHORTEST_TELLING}


def _fences(lines: list[str]) -> int:
    return sum(bool(OPENING.fullmatch(line)) for line in lines)


def _likeness(block: Block, selected: list[str]) -> float:
    written, own = (re.findall(r"\w+|\S", text)[:MOST_COMPARED] for text in (block.text, "\n".join(selected)))
    return SequenceMatcher(None, written, own).ratio()


def _code_blocks(answer: str, selected: list[str], language: Language) -> list[Block]:
    """A bare fence inside a block, as in a README or a docstring, only seems to end it."""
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
