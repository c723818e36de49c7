"""Anthropic's Messages API. Current models take no temperature and some no prefill, so neither is sent."""

from collections.abc import AsyncGenerator
from dataclasses import asdict

from pacenote.config.schema import ModelSettings
from pacenote.models.base import ChatRequest, Event, Finish, Piece, Request, Traits
from pacenote.models.http import Endpoint, Json
from pacenote.models.keys import Key

DEFAULT_URL = "https://api.anthropic.com"


class Anthropic:
    def __init__(self, settings: ModelSettings) -> None:
        url = settings.url.removesuffix("/v1") or DEFAULT_URL
        key = Key(settings, "ANTHROPIC_API_KEY" if url == DEFAULT_URL else "")
        self._name = settings.name
        self._endpoint = Endpoint(url, settings, key, {"anthropic-version": "2026-10-21"})

    async def traits(self) -> Traits:
        return Traits(self._name, "chat")

    def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        assert isinstance(request, ChatRequest)
        body = {
            "model": self._name,
            "system": request.system,
            "messages": [asdict(message) for message in request.messages],
            "max_tokens": max(request.max_tokens, 1),
            "stream": True,
        }
        return self._endpoint.stream("/v1/messages", body, _read)

    async def close(self) -> None:
        await self._endpoint.close()


def _read(message: Json) -> list[Event]:
    if message["type"] == "content_block_delta" and message["delta"]["type"] == "text_delta":
        return [Piece(message["delta"]["text"])]
    if message["type"] == "message_delta" and (reason := message["delta"].get("stop_reason")):
        return [Finish(truncated=reason not in ("end_turn", "stop_sequence"))]
    return []
