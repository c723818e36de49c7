"""Handles what the user did with a suggestion. Showing and partly accepting come in Copilot's messages."""

from dataclasses import dataclass
from typing import Any

from pacenote.lsp.loader import BackendLoader


@dataclass
class FeedbackHandlers:
    backend: BackendLoader

    def did_show(self, params: dict[str, Any]) -> None:
        if backend := self.backend.loaded:
            backend.acceptance.shown(params["item"]["command"]["arguments"][0])

    def did_partly_accept(self, params: dict[str, Any]) -> None:
        if backend := self.backend.loaded:
            backend.acceptance.accepted(params["item"]["command"]["arguments"][0], max(params["acceptedLength"], 0))

    def did_accept(self, *numbers: int) -> None:
        if (backend := self.backend.loaded) and numbers:
            backend.acceptance.accepted(numbers[0])

    def dismiss(self, params: dict[str, Any]) -> None:
        if backend := self.backend.loaded:
            backend.session.dismiss(turned_down=not params.get("leaving"))
