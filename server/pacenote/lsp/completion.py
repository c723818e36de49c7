"""Handles requests for suggestions: as ghost text, as the next alternative, or in the completion menu."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from pacenote.lsp.client import ClientState
from pacenote.lsp.items import Target, menu_item
from pacenote.lsp.loader import BackendLoader
from pacenote.lsp.server import Server
from pacenote.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pacenote.completion.result import Completion


@dataclass
class CompletionHandlers:
    server: Server
    workspace: Workspace
    client: ClientState
    backend: BackendLoader

    async def inline(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        target = Target.at(self.workspace, params.text_document.uri, params.position)
        if target and (entry := params.context.selected_completion_info):
            target = target.with_entry(entry)
        if target is None:
            return types.InlineCompletionList([])
        invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        sent: list[types.InlineCompletionItem] = []

        def push(completion: "Completion") -> None:
            if (items := target.items(completion, backend.acceptance)) != sent:
                sent[:] = items
                document = {"uri": target.document.uri, "version": target.version}
                change = {"textDocument": document, "position": params.position, "items": items}
                self.server.protocol.notify("pacenote/suggestionChanged", change)

        backend = await self.backend.get()
        if target.is_current and (invoked or not backend.next_edit.offers.holds_tab(target.document, target.point.row)):
            on_change = push if self.client.streams and not invoked else None
            first = await backend.session.suggest(
                target.document, target.point, invoked=invoked, on_change=on_change, assumed=target.assumed
            )
            sent[:] = target.items(first, backend.acceptance)
        return types.InlineCompletionList(list(sent))

    async def menu(self, params: types.CompletionParams) -> types.CompletionList:
        """Editors say that ordinary typing is "invoked" here, so every request counts as an automatic one."""
        target, backend = Target.at(self.workspace, params.text_document.uri, params.position), await self.backend.get()
        items = []
        if target and target.is_current:
            completion = await backend.session.suggest(target.document, target.point, invoked=False)
            replaces = completion.suggestion.replaces
            items = [menu_item(target, item, replaces) for item in target.items(completion, backend.acceptance)]
        return types.CompletionList(is_incomplete=True, items=items)

    async def cycle(self, params: dict[str, Any]) -> dict[str, Any]:
        target, backend = Target.of(self.workspace, params), await self.backend.get()
        if target and target.is_current:
            known = await backend.session.cycle(target.document, target.point, forwards=not params.get("backwards"))
            if known and (items := target.items(backend.session.latest, backend.acceptance)):
                return {"items": items, "index": known.index, "count": len(known.completions)}
        return {"items": [], "index": 0, "count": 0}

    async def cursor_moved(self, params: dict[str, Any]) -> None:
        target, backend = Target.of(self.workspace, params), await self.backend.get()
        if target and target.is_current:
            backend.session.cursor_moved(target.document, target.point)
