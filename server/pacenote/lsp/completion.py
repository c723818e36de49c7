"""Inline completion, and the messages that steer it."""

from typing import TYPE_CHECKING, Any

from lsprotocol import types

from pacenote.lsp.items import Target
from pacenote.lsp.server import Server

if TYPE_CHECKING:
    from pacenote.completion.result import Completion


async def inline_completion(ls: Server, params: types.InlineCompletionParams) -> types.InlineCompletionList:
    target = Target.at(ls, params.text_document.uri, params.position)
    if target is None:
        return types.InlineCompletionList([])
    invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
    sent: list[types.InlineCompletionItem] = []

    def push(answer: "Completion") -> None:
        if (changed := target.items(answer)) != sent:
            sent[:] = changed
            where = {"textDocument": {"uri": target.document.uri, "version": target.version}}
            ls.protocol.notify("pacenote/suggestionChanged", where | {"position": params.position, "items": changed})

    session = (await ls.loaded()).session
    if target.is_current:
        on_change = push if ls.streams and not invoked else None
        answer = await session.suggest(target.document, target.point, invoked=invoked, on_change=on_change)
        sent[:] = target.items(answer)
    return types.InlineCompletionList(list(sent))


async def cycle(ls: Server, params: dict[str, Any]) -> dict[str, Any]:
    target, session = Target.of(ls, params), (await ls.loaded()).session
    if target and target.is_current:
        known = await session.cycle(target.document, target.point, forwards=not params.get("backwards"))
        if known and (items := target.items(session.latest)):
            return {"items": items, "index": known.index, "count": len(known.completions)}
    return {"items": [], "index": 0, "count": 0}


async def cursor_moved(ls: Server, params: dict[str, Any]) -> None:
    target, session = Target.of(ls, params), (await ls.loaded()).session
    if target and target.is_current:
        session.cursor_moved(target.document, target.point)
