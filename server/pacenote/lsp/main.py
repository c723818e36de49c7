"""Builds the handlers, each with what it needs, and lists every message that the server handles."""

import logging
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from lsprotocol import types

from pacenote.completion.next_edit.history import EditHistory
from pacenote.lsp.chatting import ChatHandlers
from pacenote.lsp.client import ClientState
from pacenote.lsp.code_actions import CHAT_COMMAND, CodeActionHandlers
from pacenote.lsp.completion import CompletionHandlers
from pacenote.lsp.controls import ControlHandlers, status_sent_to
from pacenote.lsp.documents import DocumentHandlers
from pacenote.lsp.feedback import FeedbackHandlers
from pacenote.lsp.findings import DISMISS_COMMAND, FindingDiagnostics
from pacenote.lsp.items import ACCEPT_COMMAND
from pacenote.lsp.lifecycle import LifecycleHandlers
from pacenote.lsp.loader import BackendLoader
from pacenote.lsp.lookups import look_up
from pacenote.lsp.next_edit import NextEditHandlers
from pacenote.lsp.server import Server
from pacenote.lsp.stdio import serve_stdio
from pacenote.workspace.workspace import Workspace


def create_server(workspace: Workspace) -> Server:
    server, client, history = Server(), ClientState(), EditHistory()
    backend = BackendLoader(workspace, client, history, status_sent_to(server), partial(look_up, server))
    findings = FindingDiagnostics(workspace, server.text_document_publish_diagnostics)
    completion = CompletionHandlers(server, workspace, client, backend)
    feedback = FeedbackHandlers(backend)
    controls = ControlHandlers(client, backend)
    next_edit = NextEditHandlers(workspace, client, backend, history)
    chat = ChatHandlers(server, client, backend, findings)
    code_actions = CodeActionHandlers(workspace, client, backend, chat, findings)
    lifecycle = LifecycleHandlers(server, workspace, client, backend, chat, completion.menu)
    documents = DocumentHandlers(workspace, client, backend)
    documents.on_open = [findings.opened]
    documents.on_change = [chat.lines_changed, findings.lines_changed, next_edit.lines_changed]
    documents.on_close = [findings.closed]
    handlers: dict[str, Callable[..., Any]] = {
        types.INITIALIZE: lifecycle.initialize,
        types.INITIALIZED: lifecycle.initialized,
        types.SHUTDOWN: lifecycle.shutdown,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: lifecycle.folders_changed,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: lifecycle.settings_changed,
        types.TEXT_DOCUMENT_DID_OPEN: documents.did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: documents.did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: documents.did_close,
        types.TEXT_DOCUMENT_DID_SAVE: documents.did_save,
        types.WORKSPACE_DID_CHANGE_WATCHED_FILES: documents.did_change_files,
        types.NOTEBOOK_DOCUMENT_DID_OPEN: documents.did_open_notebook,
        types.NOTEBOOK_DOCUMENT_DID_CHANGE: documents.did_change_notebook,
        types.NOTEBOOK_DOCUMENT_DID_CLOSE: documents.did_close_notebook,
        "textDocument/didFocus": documents.did_focus,
        "textDocument/didShowCompletion": feedback.did_show,
        "textDocument/didPartiallyAcceptCompletion": feedback.did_partly_accept,
        "pacenote/dismiss": feedback.dismiss,
        "pacenote/status": controls.status,
        "pacenote/explain": controls.explain,
        "pacenote/pause": controls.pause,
        "pacenote/resume": controls.resume,
        "pacenote/models": controls.models,
        "pacenote/selectModel": controls.select_model,
        "pacenote/nextEdit": next_edit.suggest,
        "pacenote/allNextEdits": next_edit.suggest_all,
        "textDocument/copilotInlineEdit": next_edit.inline_edit,
        "pacenote/dismissNextEdit": next_edit.dismiss,
        "pacenote/cycle": completion.cycle,
        "pacenote/cursorMoved": completion.cursor_moved,
        types.TEXT_DOCUMENT_CODE_ACTION: code_actions.offer,
        "pacenote/chatOpen": chat.open,
        "pacenote/chatSay": chat.say,
        "pacenote/chatAct": chat.act,
        "pacenote/chatStop": chat.stop,
        "pacenote/chatClose": chat.close,
        "pacenote/chatDelete": chat.delete,
        "pacenote/chats": chat.listed,
        "pacenote/undo": chat.undo,
        "pacenote/redo": chat.redo,
    }
    for method, handler in handlers.items():
        server.handle(method, handler)
    # pygls advertises inline completion only when it is given options.
    server.handle(types.TEXT_DOCUMENT_INLINE_COMPLETION, completion.inline, types.InlineCompletionOptions())
    server.handle_command(ACCEPT_COMMAND, feedback.did_accept)
    server.handle_command(CHAT_COMMAND, code_actions.run)
    server.handle_command(DISMISS_COMMAND, findings.dismiss)
    server.on_exit = lifecycle.shutdown
    return server


def serve(server: Server | None = None) -> None:
    logging.basicConfig(level=logging.ERROR)  # to stderr; below this level pygls logs the user's text
    sys.setswitchinterval(0.0005)  # a keystroke waits this long for a background thread, each time it needs Python
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, and the engine needs the cores
    serve_stdio(server or create_server(Workspace()))
