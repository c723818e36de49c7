"""The messages of chat and the agent."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from pacenote import inert
from pacenote.errors import ActionError, PacenoteError
from pacenote.lsp.controls import REQUEST_FAILED
from pacenote.lsp.server import Server

if TYPE_CHECKING:
    from pacenote.lsp.chat.threads import Threads

Json = dict[str, Any]


async def threads(ls: Server) -> "Threads":
    if ls.chats is None:
        await ls.loaded()
        module = await asyncio.to_thread(import_module, "pacenote.lsp.chat.threads")
        ls.chats = ls.chats or module.Threads(ls)
    return ls.chats


async def open_chat(ls: Server, params: Json) -> Json:
    chats = await threads(ls)
    from pacenote.chat.slash import available

    with _refusing():
        chat = chats.start(params.get("textDocument", {}).get("uri", ""), _rows(params.get("range")))
        conversation = chats.open[chat].conversation
        commands = [each for each in available(conversation.templates, conversation.steps) if not each.flag]
    return {"chat": chat, "commands": [{"name": each.name, "description": each.description} for each in commands]}


async def say(ls: Server, params: Json) -> None:
    chats = await threads(ls)
    from pacenote.chat.surroundings import Problem

    with _refusing():
        thread = chats.named(params["chat"])
        found = params.get("diagnostics") or []
        thread.conversation.problems = [Problem(each["range"]["start"]["line"], each["message"]) for each in found]
        thread.say(params["text"])


async def act(ls: Server, params: Json) -> None:
    with _refusing():
        board = (await threads(ls)).named(params["chat"]).board
        action = next((action for action in board.actions if action.id == params["action"]), None)
        if action is None:
            raise ActionError("That has been settled already.")
        action.run(params.get("text") or "")


async def stop(ls: Server, params: Json) -> None:
    with _refusing():
        (await threads(ls)).named(params["chat"]).stop()


async def close(ls: Server, params: Json) -> None:
    (await threads(ls)).close(params["chat"])


async def undo_run(ls: Server, params: Json) -> Json:
    chats = await threads(ls)
    from pacenote.agent.trajectory import LAST, Trajectory
    from pacenote.agent.undo import undo

    with _refusing():
        files = chats.files_in(chats.root_of(params.get("textDocument", {}).get("uri", "")))
        undoing = await undo(await asyncio.to_thread(Trajectory.find, LAST, files.root), files, partial(_choose, ls))
    return undoing.as_json() | {"text": str(undoing)}


async def redo_run(ls: Server, params: Json) -> Json:
    chats = await threads(ls)
    from pacenote.agent.undo import last_undone, redo

    with _refusing():
        files = chats.files_in(chats.root_of(params.get("textDocument", {}).get("uri", "")))
        redoing = await redo(await asyncio.to_thread(last_undone, files.root), files)
    return redoing.as_json() | {"text": str(redoing)}


async def _choose(ls: Server, question: str, choices: dict[str, str]) -> str | None:
    """A question that the user dismisses gets the last choice, which is the safe one."""
    window = ls.client_capabilities.window
    if not (window and window.show_message):
        return None
    keys = {title.capitalize(): key for key, title in choices.items()}
    message = inert.plain(question).replace("](", "] (")  # VS Code would make a link of a file's name
    actions = [types.MessageActionItem(title) for title in keys]
    picked = await ls.window_show_message_request_async(
        types.ShowMessageRequestParams(types.MessageType.Warning, message, actions)
    )
    return keys.get(picked.title if picked else "", list(choices)[-1])


def _rows(span: Json | None) -> range:
    """Whole lines. A bare cursor gives none, and so does the one character that is Helix's cursor."""
    if span is None:
        return range(0)
    (top, left), (bottom, right) = sorted((end["line"], end["character"]) for end in (span["start"], span["end"]))
    return range(top, top) if top == bottom and right - left <= 1 else range(top, bottom + bool(right))


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except PacenoteError as error:
        raise JsonRpcException(str(error), REQUEST_FAILED) from None
