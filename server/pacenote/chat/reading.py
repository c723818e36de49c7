"""Finds, in a model's answer, the code that it offers and its proposal to hand off."""

import re
import textwrap
from difflib import SequenceMatcher

from pacenote.chat.slash import Yield
from pacenote.inert import Block, blocks, fenced
from pacenote.workspace.matching import indent_of

HAND_OFF = re.compile(r"^[*_ ]*HANDOFF:[*_ ]*(.*)\s*\Z", re.MULTILINE)
PATH = re.compile(r"""\b(?:path|file|filename|title)=["']?([^\s"']+)""")
LEAST_LIKENESS = 0.6
MOST_COMPARED = 3000  # words


def without_hand_off(answer: str) -> tuple[str, str | None]:
    """The answer, and the goal that it proposes."""
    found = HAND_OFF.search(answer)
    return (answer[: found.start()].rstrip(), found[1].strip()) if found else (answer, None)


def offered(answer: str, selected: list[str], yields: Yield) -> Block | None:
    """Where the user may only have asked a question, a block counts if it is marked, or is much like the selection."""
    code = [block for block in blocks(answer) if block.info is not None]
    marked = [block for block in code if "edit" in (block.info or "").lower().split() or path_of(block)]
    if yields == "file":
        return max(marked or code, key=lambda block: len(block.text), default=None)
    code = [block for block in marked or code if block.info not in ("diff", "patch")]
    changed = [block for block in code if block.text.split() != "\n".join(selected).split()] or code
    best = max(reversed(changed), key=lambda block: _likeness(block, selected), default=None)
    if best is None or yields == "answer":
        return None
    return best if yields == "edit" or marked or _likeness(best, selected) >= LEAST_LIKENESS else None


def without(answer: str, block: Block) -> str:
    kept = (each for each in blocks(answer) if each != block)
    return "\n".join(each.text if each.info is None else fenced(each.text, each.info) for each in kept).strip()


def path_of(block: Block) -> str:
    found = PATH.search(block.info or "")
    return found[1] if found else ""


def fitted(block: Block, above: list[str], selected: list[str], below: list[str]) -> list[str]:
    """Models repeat the lines around a selection, drop the blank ones at its ends, and start at the margin."""
    written = _stripped(block.text.split("\n"))
    written = written[_repeated(_stripped(above), written, _stripped(selected)) :]
    repeated = _repeated(_stripped(below)[::-1], written[::-1], _stripped(selected)[::-1])
    written = _stripped(written[: len(written) - repeated])
    filled = [row for row, line in enumerate(selected) if line.strip()]
    if not (filled and written):
        return written
    margin = min((indent_of(selected[row]) for row in filled), key=len)
    if min(len(indent_of(line)) for line in written if line.strip()) < len(margin):
        written = textwrap.indent(textwrap.dedent("\n".join(written)), margin).split("\n")
    return [*selected[: filled[0]], *written, *selected[filled[-1] + 1 :]]


def _repeated(before: list[str], written: list[str], selected: list[str]) -> int:
    """How many lines `written` starts with that end `before`, and that the selection does not start with itself."""
    sizes = range(min(len(before), len(written) - 1), 0, -1)
    return next((size for size in sizes if written[:size] == before[-size:] != selected[:size]), 0)


def _stripped(lines: list[str]) -> list[str]:
    filled = [row for row, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _likeness(block: Block, selected: list[str]) -> float:
    written, own = (re.findall(r"\w+|\S", text)[:MOST_COMPARED] for text in (block.text, "\n".join(selected)))
    return SequenceMatcher(None, written, own).ratio()
