"""Handles the messages of chat and the agent, whose code is loaded on first use."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsprotocol import types

from pacenote import inert
from pacenote.lsp.client import ClientState
from pacenote.lsp.findings import FindingDiagnostics
from pacenote.lsp.loader import BackendLoader
from pacenote.lsp.server import Server, failing_the_request
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Document

if TYPE_CHECKING:
    from pacenote.lsp.chat.open_chats import OpenChats


@dataclass
class ChatHandlers:
    server: Server
    client: ClientState
    backend: BackendLoader
    findings: FindingDiagnostics
    chats: "OpenChats | None" = None  # until the first of these messages

    async def open(self, params: dict[str, Any]) -> dict[str, Any]:
        async with self._loaded() as chats:
            if params.get("id") is None:
                chat = chats.open(_uri(params), _rows(params.get("range")))
            else:
                await chats.reopen(chat := str(params["id"]))
            commands = [each for each in chats.named(chat).controller.conversation.commands() if not each.flag]
        return {"chat": chat, "commands": [{"name": each.name, "description": each.description} for each in commands]}

    async def say(self, params: dict[str, Any]) -> None:
        async with self._loaded() as chats:
            from pacenote.workspace.files import Problem

            frontend, found = chats.named(params["chat"]), params.get("diagnostics") or []
            problems = [Problem(each["range"]["start"]["line"], each["message"]) for each in found]
            frontend.say(params["text"], problems)

    async def act(self, params: dict[str, Any]) -> None:
        async with self._loaded() as chats:
            chats.named(params["chat"]).transcript.action(params["action"]).run(params.get("text") or "")

    async def stop(self, params: dict[str, Any]) -> None:
        async with self._loaded() as chats:
            chats.named(params["chat"]).stop()

    async def close(self, params: dict[str, Any]) -> None:
        async with self._loaded() as chats:
            chats.close(params["chat"])

    async def delete(self, params: dict[str, Any]) -> None:
        async with self._loaded() as chats:
            await chats.delete(str(params["chat"]))

    async def listed(self, params: dict[str, Any]) -> dict[str, Any]:
        async with self._loaded() as chats:
            return {"chats": await chats.listed(_uri(params))}

    async def undo(self, params: dict[str, Any]) -> dict[str, Any]:
        """Undoes the project's last run, wherever that was started."""
        async with self._loaded() as chats:
            from pacenote.agent.trajectory import LAST, Trajectory
            from pacenote.agent.undo import undo

            files = chats.files_around(_uri(params))
            result = await undo(await asyncio.to_thread(Trajectory.find, LAST, files.root), files, self._choose)
        return result.as_json() | {"text": str(result)}

    async def redo(self, params: dict[str, Any]) -> dict[str, Any]:
        async with self._loaded() as chats:
            from pacenote.agent.undo import last_undone, redo

            files = chats.files_around(_uri(params))
            result = await redo(await asyncio.to_thread(last_undone, files.root), files)
        return result.as_json() | {"text": str(result)}

    def lines_changed(self, document: Document, change: Change) -> None:
        if self.chats:
            self.chats.lines_changed(document, change)

    @asynccontextmanager
    async def _loaded(self) -> AsyncIterator["OpenChats"]:
        if self.chats is None:
            services = (await self.backend.get()).services
            module = await asyncio.to_thread(import_module, "pacenote.lsp.chat.open_chats")
            self.chats = self.chats or module.OpenChats(self.server, self.client, services, self.findings.show)
        with failing_the_request():
            yield self.chats

    async def _choose(self, question: str, choices: dict[str, str]) -> str | None:
        """Asks in a pop-up. One that the user dismisses gets the last choice, which is the safe one."""
        window = self.server.client_capabilities.window
        if not (window and window.show_message):
            return None
        keys = {title.capitalize(): key for key, title in choices.items()}
        message = inert.plain(question).replace("](", "] (")  # VS Code would make a link of a file's name
        actions = [types.MessageActionItem(title) for title in keys]
        picked = await self.server.window_show_message_request_async(
            types.ShowMessageRequestParams(types.MessageType.Warning, message, actions)
        )
        return keys.get(picked.title if picked else "", list(choices)[-1])


def _uri(params: dict[str, Any]) -> str:
    return str((params.get("textDocument") or {}).get("uri", ""))


def _rows(span: dict[str, Any] | None) -> range:
    """The whole lines of a selection. A bare cursor gives none, as does the one character that is Helix's cursor."""
    if span is None:
        return range(0)
    (top, left), (bottom, right) = sorted((end["line"], end["character"]) for end in (span["start"], span["end"]))
    return range(top, top) if top == bottom and right - left <= 1 else range(top, bottom + bool(right))
