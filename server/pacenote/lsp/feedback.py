"""What the user did with a suggestion. Showing and partly accepting are reported in Copilot's messages."""

from typing import Any

from pacenote.lsp.server import Server


def did_show(ls: Server, params: dict[str, Any]) -> None:
    if ls.core:
        ls.core.uptake.shown(_number(params))


def did_partly_accept(ls: Server, params: dict[str, Any]) -> None:
    if ls.core:
        ls.core.uptake.accepted(_number(params), max(params["acceptedLength"], 0))


def did_accept(ls: Server, *numbers: int) -> None:
    if ls.core and numbers:
        ls.core.uptake.accepted(numbers[0])


def dismiss(ls: Server, params: dict[str, Any]) -> None:
    if ls.core:
        ls.core.session.dismiss(turned_down=not params.get("leaving"))


def _number(params: dict[str, Any]) -> int:
    number: int = params["item"]["command"]["arguments"][0]
    return number
