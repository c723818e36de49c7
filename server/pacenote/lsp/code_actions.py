"""Chat through code actions. In an editor with no view for it, they also stand in for its buttons and its input."""

import re
from collections.abc import Iterator
from typing import Any

from lsprotocol import types

from pacenote.lsp import chatting
from pacenote.lsp.server import Server
from pacenote.workspace.document import Document

COMMAND = "pacenote.codeAction"
TYPED = re.compile(r"@pacenote[:,]?\s+(.+?)\s*(?:\*/|-->)?\s*$", re.IGNORECASE)
MOST_SEARCHED_ROWS = 500
CommandOffer = tuple[str, dict[str, Any]]


async def code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    document, span, context = ls.files.documents.get(params.text_document.uri), params.range, params.context
    is_idle = span.start == span.end and context.trigger_kind == types.CodeActionTriggerKind.Automatic
    if document is None or (is_idle and not context.diagnostics):
        return []  # or a light bulb would follow the cursor
    await ls.loaded()
    from pacenote.chat.slash import available
    from pacenote.pipeline.commands import COMMANDS
    from pacenote.templates import Templates

    about = {"textDocument": {"uri": document.uri}, "range": span, "diagnostics": context.diagnostics}
    commands = [
        each
        for each in available(Templates(), COMMANDS)
        if each.yields != "agent" and (each.name == "fix" or not is_idle)
    ]
    offers = [(each.description or str(each), about | {"text": str(each)}) for each in commands]
    if not ls.draws_chat:
        offers = [*_pending(ls), *_typed(ls, document, span, about), *offers]
    actions = list(ls.findings.actions(document, span)) if "quickfix" in (context.only or ["quickfix"]) else []
    for title, argument in offers:
        kind = "quickfix" if argument.get("text") == "/fix" and context.diagnostics else "refactor"
        if not context.only or kind in context.only:
            actions.append(
                types.CodeAction(
                    f"Pacenote: {title}", kind, command=types.Command(title, COMMAND, arguments=[argument])
                )
            )
    return actions


async def run(ls: Server, *arguments: dict[str, Any]) -> None:
    params = arguments[0]
    if "text" in params:
        await chatting.say(ls, params if "chat" in params else params | await chatting.open_chat(ls, params))
    else:
        await (chatting.act if "action" in params else chatting.stop)(ls, params)


def dismiss_finding(ls: Server, *arguments: str) -> None:
    ls.findings.dismiss(arguments[0])


def _pending(ls: Server) -> Iterator[CommandOffer]:
    for chat, thread in ls.chats.open.items() if ls.chats else ():
        if thread.task:
            yield "Stop", {"chat": chat}
        for action in sorted(thread.board.actions, key=lambda action: action.name not in ("acceptAll", "rejectAll")):
            yield action.title, {"chat": chat, "action": action.id}


def _typed(ls: Server, document: Document, span: types.Range, about: dict[str, Any]) -> Iterator[CommandOffer]:
    """A comment such as `# @pacenote why is this slow?`."""
    lines = document.lines[span.start.line : span.end.line + 1][:MOST_SEARCHED_ROWS]
    if typed := next(filter(None, (TYPED.search(line[-1000:]) for line in lines)), None):
        for chat in ls.chats.open if ls.chats else ():
            yield f"Follow up: {typed[1]}", about | {"chat": chat, "text": typed[1]}
        yield f"Ask: {typed[1]}", about | {"text": typed[1]}
