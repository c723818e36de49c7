"""Start, end, folders and settings."""

from typing import Any

from lsprotocol import types

from pacenote.lsp import menu
from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
from pacenote.workspace.document import CODECS, Dialect


def initialize(ls: Server, params: types.InitializeParams) -> None:
    encoding = next(name for name in CODECS if name == ls.workspace.position_encoding)
    is_neovim = params.client_info is not None and params.client_info.name == "Neovim"
    ls.dialect = Dialect(encoding, carriage_return_is_text=is_neovim)
    ls.streams = _table(params.capabilities.experimental, "pacenote").get("streaming") is True
    ls.draws_chat = _table(params.capabilities.experimental, "pacenote").get("chat") is True
    ls.restricted = _table(params.initialization_options, "workspace").get("trusted") is False
    if not (ls.streams or (params.capabilities.text_document and params.capabilities.text_document.inline_completion)):
        ls.feature(types.TEXT_DOCUMENT_COMPLETION, menu.OPTIONS)(menu.completion)
    ls.override_settings("initializationOptions", _table(params.initialization_options, "settings"), trusted=True)
    folders_changed(ls, None)


def initialized(ls: Server, params: types.InitializedParams) -> None:
    ls.start_loading()
    wishes = ls.client_capabilities.workspace
    if wishes and wishes.did_change_watched_files and wishes.did_change_watched_files.dynamic_registration:
        everything = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        watch = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, everything)
        ls.client_register_capability(types.RegistrationParams([watch]))


def folders_changed(ls: Server, params: types.DidChangeWorkspaceFoldersParams | None) -> None:
    uris = [folder.uri for folder in ls.workspace.folders.values()]
    if not uris and params is None and ls.workspace.root_uri:
        uris = [ls.workspace.root_uri]
    ls.files.folders = [path for path in map(path_of, uris) if path]
    if ls.core:
        ls.core.session.services.index_folders()


def settings_changed(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    """Editors merge a repository's settings into these, so they count no more than a repository's."""
    ls.override_settings("The editor's settings", _table(params.settings, "pacenote"), trusted=False)


async def shutdown(ls: Server, params: None) -> None:
    await ls.close()


def _table(values: object, key: str) -> dict[str, Any]:
    table = values.get(key) if isinstance(values, dict) else None
    return table if isinstance(table, dict) else {}
