"""Suggestions in the completion menu, for an editor that has no ghost text."""

import re

from lsprotocol import types

from pacenote.inert import fenced
from pacenote.lsp.items import Target
from pacenote.lsp.server import Server
from pacenote.workspace.document import Point

OPTIONS = types.CompletionOptions(trigger_characters=list(" .([{=,:"))
WORD_SO_FAR = re.compile(r"(?<!\w)\w*\Z")
LONGEST_LABEL = 60


async def completion(ls: Server, params: types.CompletionParams) -> types.CompletionList:
    """Editors say that ordinary typing is "invoked" here, so every request counts as an automatic one."""
    target, session = Target.at(ls, params.text_document.uri, params.position), (await ls.loaded()).session
    entries = []
    if target and target.is_current:
        answer = await session.suggest(target.document, target.point, invoked=False)
        entries = [_entry(target, item, answer.suggestion.replaces) for item in target.items(answer)]
    return types.CompletionList(is_incomplete=True, items=entries)


def _entry(target: Target, item: types.InlineCompletionItem, replaces: int) -> types.CompletionItem:
    """It starts with the word being typed, by which editors filter their menus."""
    row, column = target.point
    word = WORD_SO_FAR.search(target.document.lines[row][:column])
    assert word
    text = f"{word[0]}{item.insert_text}"
    summary = " ".join(text.split())
    written = text.replace("\n", target.document.line_break)  # Helix inserts it as it is
    return types.CompletionItem(
        label=summary if len(summary) <= LONGEST_LABEL else summary[: LONGEST_LABEL - 1] + "…",
        kind=types.CompletionItemKind.Text,
        detail="Pacenote",
        documentation=types.MarkupContent(types.MarkupKind.Markdown, fenced(text)),
        preselect=True,
        filter_text=summary,
        insert_text_format=types.InsertTextFormat.PlainText,
        insert_text_mode=types.InsertTextMode.AsIs,
        text_edit=types.TextEdit(target.span(Point(row, word.start()), Point(row, column + replaces)), written),
        command=item.command,
    )
