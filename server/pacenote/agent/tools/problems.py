"""Tells the model what its edit has broken, so that it need not run a build to find out."""

import asyncio
from collections import Counter
from pathlib import Path

from pacenote.agent.tools.base import ToolContext
from pacenote.context.hints import safe_message
from pacenote.context.index.corpus import EMPTY
from pacenote.context.languages import identify
from pacenote.context.syntax import errors_in, first_error_row, python_error
from pacenote.workspace import text
from pacenote.workspace.files import Problem

WAIT_SECONDS, STEP_SECONDS = 1.5, 0.25  # for the editor's language servers
MOST_DIAGNOSTICS = 10


def new_syntax_error(name: str, before: str, after: str) -> str:
    """A sentence, or "". It quotes nothing, since the texts are not masked."""
    language = identify(name.rpartition("/")[2])
    old, new = errors_in(before, language) if before.strip() else 0, errors_in(after, language)
    is_worse, row = old is not None and (new or 0) > old, None
    if language.name == "python":
        was, error = python_error(before), python_error(after)
        # The grammar lets wrong indentation pass, and the project may be for a later Python than this one.
        is_worse = isinstance(error, SyntaxError) and (is_worse or (isinstance(error, IndentationError) and not was))
        row = error.lineno - 1 if isinstance(error, SyntaxError) and error.lineno and not was else None
    if not is_worse:
        return ""
    row = first_error_row(after, language) if row is None and not old else row
    return " It now has a syntax error" + ("." if row is None else f" near line {row + 1}.")


async def new_diagnostics(context: ToolContext, file: Path, content: bytes, known: list[Problem] | None) -> str:
    """Lines to add to the result, or "". `known` are those from before the edit; None if the file was not open."""
    if known is None:
        return ""
    now, fresh = known, []
    for _ in range(round(WAIT_SECONDS / STEP_SECONDS)):
        await asyncio.sleep(STEP_SECONDS)
        now = await context.files.diagnostics(file) or []
        if fresh := list(Counter(each.message for each in now) - Counter(each.message for each in known)):
            break
    new = [each for each in now if each.message in fresh and each not in known][:MOST_DIAGNOSTICS]
    if not new:
        return ""
    name = context.files.name_of(file)
    lines = text.lines_of(content, name)
    seen = await asyncio.to_thread(text.masked, lines, context.files.origin_of(file))
    corpus = context.project.corpus(identify(file.name).family) if context.project else EMPTY
    shown, whole = "\n".join(seen), "\n".join(lines)
    told = (f"line {each.row + 1}: {safe_message(each.message, shown, whole, corpus)}" for each in new)
    return "\n".join(["", "The editor now reports (_ is a word left out):", *told])
