"""Handles the start and the end of a connection, and changes to its folders and settings."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lsprotocol import types

from pacenote.lsp.chatting import ChatHandlers
from pacenote.lsp.client import ClientState
from pacenote.lsp.loader import BackendLoader
from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
from pacenote.workspace.document import CODECS, Dialect
from pacenote.workspace.workspace import Workspace

MENU_OPTIONS = types.CompletionOptions(trigger_characters=list(" .([{=,:"))


@dataclass
class LifecycleHandlers:
    server: Server
    workspace: Workspace
    client: ClientState
    backend: BackendLoader
    chat: ChatHandlers
    menu: Callable[..., Any]  # the handler that is added for an editor with no ghost text
    _closing: asyncio.Lock = field(default_factory=asyncio.Lock)

    def initialize(self, params: types.InitializeParams) -> None:
        client, capabilities, options = self.client, params.capabilities, params.initialization_options
        encoding = next(name for name in CODECS if name == self.server.workspace.position_encoding)
        is_neovim = params.client_info is not None and params.client_info.name == "Neovim"
        client.dialect = Dialect(encoding, carriage_return_is_text=is_neovim)
        client.streams = _table(capabilities.experimental, "pacenote").get("streaming") is True
        client.draws_chat = _table(capabilities.experimental, "pacenote").get("chat") is True
        client.looks_up = _table(capabilities.experimental, "pacenote").get("lookUp") is True
        client.gives_diagnostics = _table(capabilities.experimental, "pacenote").get("diagnostics") is True
        client.edits_other_files = _table(capabilities.experimental, "pacenote").get("editsInOtherFiles") is True
        edits = capabilities.workspace.workspace_edit if capabilities.workspace else None
        client.takes_versioned_edits = bool(edits and edits.document_changes)
        client.restricted = _table(options, "workspace").get("trusted") is False
        if not (client.streams or (capabilities.text_document and capabilities.text_document.inline_completion)):
            self.server.handle(types.TEXT_DOCUMENT_COMPLETION, self.menu, MENU_OPTIONS)
        self.backend.override_settings("initializationOptions", _table(options, "settings"), trusted=True)
        self.folders_changed(None)

    def initialized(self, params: types.InitializedParams) -> None:
        self.backend.start()
        wishes = self.server.client_capabilities.workspace
        if wishes and wishes.did_change_watched_files and wishes.did_change_watched_files.dynamic_registration:
            everything = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
            watch = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, everything)
            self.server.client_register_capability(types.RegistrationParams([watch]))

    def folders_changed(self, params: types.DidChangeWorkspaceFoldersParams | None) -> None:
        uris = [folder.uri for folder in self.server.workspace.folders.values()]
        if not uris and params is None and self.server.workspace.root_uri:
            uris = [self.server.workspace.root_uri]
        self.workspace.folders = [path for path in map(path_of, uris) if path]
        if backend := self.backend.loaded:
            backend.services.index_folders()

    def settings_changed(self, params: types.DidChangeConfigurationParams) -> None:
        """Editors merge a repository's settings into these, so they are trusted no more than a repository's."""
        self.backend.override_settings("The editor's settings", _table(params.settings, "pacenote"), trusted=False)

    async def shutdown(self, params: None = None) -> None:
        async with self._closing:  # an editor may exit without waiting for the shutdown
            if self.chat.chats:
                await self.chat.chats.close_all()
            if backend := self.backend.loaded:
                await backend.close()


def _table(values: object, key: str) -> dict[str, Any]:
    table = values.get(key) if isinstance(values, dict) else None
    return table if isinstance(table, dict) else {}
