"""Every message that the server handles."""

import ctypes
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

from lsprotocol import types

from pacenote.lsp import chatting, code_actions, completion, controls, documents, feedback, items, lifecycle, next_edit
from pacenote.lsp.findings import DISMISS_COMMAND
from pacenote.lsp.server import Server
from pacenote.lsp.stdio import serve_stdio

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h

HANDLERS: dict[str, Callable[..., Any]] = {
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
    "pacenote/nextEdit": next_edit.next_edit,
    "pacenote/dismissNextEdit": next_edit.dismiss_next_edit,
    "pacenote/cycle": completion.cycle,
    "pacenote/cursorMoved": completion.cursor_moved,
    types.TEXT_DOCUMENT_CODE_ACTION: code_actions.code_actions,
    "pacenote/chatOpen": chatting.open_chat,
    "pacenote/chatSay": chatting.say,
    "pacenote/chatAct": chatting.act,
    "pacenote/chatStop": chatting.stop,
    "pacenote/chatClose": chatting.close,
    "pacenote/undo": chatting.undo_run,
    "pacenote/redo": chatting.redo_run,
}


def create_server() -> Server:
    server = Server()
    for method, handler in HANDLERS.items():
        server.feature(method)(handler)
    # pygls advertises inline completion only when it is given options.
    server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, types.InlineCompletionOptions())(completion.inline_completion)
    server.command(items.ACCEPT_COMMAND)(feedback.did_accept)
    server.command(code_actions.COMMAND)(code_actions.run)
    server.command(DISMISS_COMMAND)(code_actions.dismiss_finding)
    return server


def serve() -> None:
    logging.basicConfig(level=logging.ERROR)  # to stderr; below this level pygls logs the user's text
    sys.setswitchinterval(0.0005)  # a keystroke waits this long for a background thread, each time it needs Python
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin, and the engine needs the cores
    _return_large_blocks()
    serve_stdio(create_server())


def _return_large_blocks() -> None:
    """Each update copies the index, and glibc would keep the old copies' memory in pieces too small for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 2**19)
        mallopt(M_TRIM_THRESHOLD, 2**23)  # or the heap would shrink and grow again at each keystroke
