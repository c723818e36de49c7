"""Offers chat as code actions. In an editor with no chat view, they also stand in for its buttons and its input."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lsprotocol import types

from pacenote.lsp.chatting import ChatHandlers
from pacenote.lsp.client import ClientState
from pacenote.lsp.findings import FindingDiagnostics
from pacenote.lsp.loader import BackendLoader
from pacenote.workspace.document import Document
from pacenote.workspace.workspace import Workspace

CHAT_COMMAND = "pacenote.codeAction"
TYPED = re.compile(r"@pacenote[:,]?\s+(.+?)\s*(?:\*/|-->)?\s*$", re.IGNORECASE)
MOST_SEARCHED_ROWS = 500
CommandOffer = tuple[str, dict[str, Any]]  # a title, and the argument of CHAT_COMMAND


@dataclass
class CodeActionHandlers:
    workspace: Workspace
    client: ClientState
    backend: BackendLoader
    chat: ChatHandlers
    findings: FindingDiagnostics

    async def offer(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document, span, context = self.workspace.documents.get(params.text_document.uri), params.range, params.context
        is_idle = span.start == span.end and context.trigger_kind == types.CodeActionTriggerKind.Automatic
        if document is None or (is_idle and not context.diagnostics):
            return []  # or a light bulb would follow the cursor
        await self.backend.get()
        from pacenote.chat.slash import available
        from pacenote.pipeline.commands import COMMANDS
        from pacenote.templates import Templates

        about = {"textDocument": {"uri": document.uri}, "range": span, "diagnostics": context.diagnostics}
        offers = [] if self.client.draws_chat else list(self._stand_ins(document, span, about))
        for command in available(Templates(), COMMANDS):
            if command.kind not in ("agent", "plan") and (command.name == "fix" or not is_idle):
                offers.append((command.description or str(command), about | {"text": str(command)}))
        fixes = self.findings.actions(document, span, versioned=self.client.takes_versioned_edits)
        actions = list(fixes) if "quickfix" in (context.only or ["quickfix"]) else []
        for title, argument in offers:
            kind = "quickfix" if argument.get("text") == "/fix" and context.diagnostics else "refactor"
            if not context.only or kind in context.only:
                running = types.Command(title, CHAT_COMMAND, arguments=[argument])
                actions.append(types.CodeAction(f"Pacenote: {title}", kind, command=running))
        return actions

    async def run(self, *arguments: dict[str, Any]) -> None:
        params = arguments[0]
        if "text" in params:
            await self.chat.say(params if "chat" in params else params | await self.chat.open(params))
        else:
            await (self.chat.act if "action" in params else self.chat.stop)(params)

    def _stand_ins(self, document: Document, span: types.Range, about: dict[str, Any]) -> Iterator[CommandOffer]:
        """A chat's buttons, and a message typed in a comment such as `# @pacenote why is this slow?`."""
        chats = self.chat.chats.by_id if self.chat.chats else {}
        for chat, frontend in chats.items():
            if frontend.task:
                yield "Stop", {"chat": chat}
            for action in sorted(frontend.transcript.actions, key=lambda it: it.name not in ("acceptAll", "rejectAll")):
                yield action.title, {"chat": chat, "action": action.id}
        lines = document.lines[span.start.line : span.end.line + 1][:MOST_SEARCHED_ROWS]
        if typed := next(filter(None, (TYPED.search(line[-1000:]) for line in lines)), None):
            for chat in chats:
                yield f"Follow up: {typed[1]}", about | {"chat": chat, "text": typed[1]}
            yield f"Ask: {typed[1]}", about | {"text": typed[1]}
