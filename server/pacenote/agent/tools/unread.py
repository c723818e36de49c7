"""Refuses to replace a file unless the model has all of its text before it.

That is worked out from the last request, so output that was cut or pruned does not count, and a resumed run's does.
"""

import re
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from pacenote.agent.lookup import LINE_NUMBER
from pacenote.errors import ActionError
from pacenote.models.base import ToolCall
from pacenote.workspace import text
from pacenote.workspace.document import ANY_BREAK
from pacenote.workspace.files import Files
from pacenote.workspace.matching import replace_each, replace_once
from pacenote.workspace.secrets import MASK

ToolExchange = tuple[ToolCall, str]  # with its result
PAGE_NOTE = re.compile(r"\[Lines (\d{1,9})-(\d{1,9}) of (\d{1,7})\. Give start and end for others\.\]\n")
CUT = re.compile(r"\n\[… [\d,]+ characters left out …\]\n")
UNKNOWN = "\0"  # stands for a line; no text file holds it


def refuse_unread(files: Files, path: Path, lines: list[str], steps: list[ToolExchange]) -> None:
    """Raises ActionError unless the model has seen all of `lines`, the file as it is now."""
    lines, name = lines[:-1] if lines[-1] == "" else lines, files.name_of(path)
    shown = text.masked(lines, files.origin_of(path)) if lines else []
    whole = "\n".join(shown).strip()
    commands = ((str(call.sendable_arguments.get("command")), result) for call, result in steps if call.name == "run")
    if not whole or any(path.name in command and whole in result for command, result in commands):
        return
    known = _known(files, path, steps) or [UNKNOWN] * len(lines)
    if len(known) != len(lines) or not all(map(_may_be, known, lines, shown)):
        raise ActionError(
            f"{name} has changed since you last saw it. Read it again first, or use edit_file.",
            for_user=f"{name} has changed since the model read it, so it was left alone.",
        )
    if unread := [row for row, line in enumerate(lines) if line.strip() and known[row] == UNKNOWN]:
        *_, last = takewhile(lambda row: known[row] == UNKNOWN, range(unread[0], len(lines)))
        raise ActionError(
            f"write_file replaces all of {name}, and you have not read lines {unread[0] + 1}-{last + 1} of "
            f"{len(lines)}, or they have been dropped to save room. Use edit_file, or read all of it first.",
            for_user=f"The model has not read all of {name}, so it may not replace it.",
        )


def _may_be(known: str, line: str, shown: str) -> bool:
    """Whether the model may have seen `line` as `known`. A result is masked again, which can hide more of it."""
    return known in (UNKNOWN, line, shown) or (MASK in known and line.startswith(known.partition(MASK)[0]))


def _known(files: Files, path: Path, steps: list[ToolExchange]) -> list[str]:
    """Rebuilds the file from what the model has read and written. Empty if it has seen none of it."""

    @cache
    def is_this_file(name: str) -> bool:
        with suppress(ActionError):
            return files.resolve(name) == path
        return False

    known: list[str] = []
    for call, result in steps:
        given = {key: ANY_BREAK.sub("\n", str(value)) for key, value in call.sendable_arguments.items()}
        if call.name not in ("read_file", "write_file", "edit_file") or not is_this_file(given.get("path", "")):
            continue
        if call.name == "read_file":
            known = _after_reading(known, result)
        elif call.name == "write_file":
            content = given.get("content", "").removeprefix("\ufeff")
            known = [] if CUT.search(content) else content.removesuffix("\n").split("\n")
        elif known:
            known = _after_editing(known, given.get("old", ""), given.get("new", ""), "replace_all" in given)
    return known


def _after_reading(known: list[str], result: str) -> list[str]:
    note, result = PAGE_NOTE.match(result), LINE_NUMBER.sub("", result)
    if note is None:
        return [] if CUT.search(result) or re.fullmatch(r"\[[A-Z].*\.\]", result) else result.split("\n")
    (first, last, total), page = map(int, note.groups()), result[note.end() :].split("\n")
    known = known if len(known) == total else [UNKNOWN] * total
    if len(page) == last - first + 1 and not CUT.search(result):
        known[first - 1 : last] = page
    return known


def _after_editing(known: list[str], old: str, new: str, replaces_all: bool) -> list[str]:
    try:
        before = "\n".join([*known, ""])
        after = replace_each(before, old, new)[0] if replaces_all else replace_once(before, old, new)
        return after.removesuffix("\n").split("\n")
    except ActionError:  # the edit was to a part that it has not read
        return []
