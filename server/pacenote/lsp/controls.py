"""The status, the explanation, pausing and the choice of model."""

import asyncio
import math
from dataclasses import asdict
from typing import Any

from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from pacenote.errors import SettingsError
from pacenote.lsp.server import Server

LONGEST_SNOOZE_MINUTES = 24 * 60
REQUEST_FAILED = -32803


async def status(ls: Server, params: object) -> dict[str, Any]:
    await ls.loaded()
    return ls.board.status.as_json()


async def explain(ls: Server, params: object) -> dict[str, Any]:
    explanation = (await ls.loaded()).session.latest.explanation
    return explanation.as_json() | {"text": str(explanation)}


async def pause(ls: Server, params: dict[str, Any]) -> dict[str, Any]:
    minutes = params.get("minutes")
    if minutes is not None and not (isinstance(minutes, int | float) and 0 < minutes <= LONGEST_SNOOZE_MINUTES):
        raise JsonRpcInvalidParams(f"A snooze lasts a number of minutes above 0 and up to {LONGEST_SNOOZE_MINUTES}.")
    (await ls.loaded()).session.pause(60 * (minutes or math.inf))
    return ls.board.status.as_json()


async def resume(ls: Server, params: object) -> dict[str, Any]:
    (await ls.loaded()).session.pause(0)
    return ls.board.status.as_json()


async def models(ls: Server, params: object) -> dict[str, Any]:
    def listed() -> list[dict[str, Any]]:
        from pacenote.models.catalogue import catalogue  # with the hub's client, which is slow to import

        return [asdict(entry) for entry in catalogue(settings)]

    document = ls.files.documents.get(ls.focus or "")
    root = ls.files.root_of(document.path if document else None)
    try:
        settings = (await ls.loaded()).configuration.load(root).settings
    except SettingsError as error:
        raise JsonRpcException(str(error), REQUEST_FAILED) from None
    return {"models": await asyncio.to_thread(listed)}


async def select_model(ls: Server, params: dict[str, Any]) -> dict[str, Any]:
    """The user's own choice, so it counts in full. With no name, the settings decide again."""
    chosen = {"completion": {"model": params["name"]}} if params.get("name") else {}
    ls.override_settings("The model chosen in the editor", chosen, trusted=True)
    return await status(ls, params)
