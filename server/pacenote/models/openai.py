"""OpenAI's API and the servers that copy it: vLLM, LM Studio, LiteLLM, DeepSeek."""

import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from urllib.parse import urlsplit

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models import formats
from pacenote.models.base import ChatRequest, Event, Finish, Piece, Request, TextRequest, Traits
from pacenote.models.http import Endpoint, Json, RefusedError
from pacenote.models.keys import Key

DEFAULT_URL = "https://api.openai.com/v1"
MAX_STOPS = 4


class OpenAI:
    def __init__(self, settings: ModelSettings) -> None:
        url = settings.url or DEFAULT_URL
        self._settings = settings
        self._name = settings.name
        self._endpoint = Endpoint(url, settings, Key(settings, "OPENAI_API_KEY" if url == DEFAULT_URL else ""))
        self._rates = True
        self._reasons = False  # OpenAI's reasoning models refuse max_tokens and temperature

    async def traits(self) -> Traits:
        self._name = self._name or await self._only_model()
        chosen = self._settings.format
        return Traits(self._name, self._detect() if chosen == "auto" else chosen)

    async def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        while True:
            try:
                async with aclosing(self._endpoint.stream(*self._call(request), read_choice)) as events:
                    async for event in events:
                        yield event
                return
            except RefusedError as refusal:
                if self._rates and refusal.status in (400, 422) and "logprobs" in str(refusal):
                    self._rates = False
                    continue
                names_a_field = any(field in str(refusal) for field in ("max_completion_tokens", "temperature"))
                if self._reasons or refusal.status != 400 or not names_a_field:
                    raise
                self._reasons = True

    async def close(self) -> None:
        await self._endpoint.close()

    def _call(self, request: Request) -> tuple[str, Json]:
        if isinstance(request, TextRequest):
            return "/completions", text_body(self._name, request) | (
                {"logprobs": 1} if request.rated and self._rates else {}
            )
        body = chat_body(self._name, request)
        if self._reasons:
            del body["temperature"]
            body["max_completion_tokens"] = body.pop("max_tokens")
        return "/chat/completions", body

    def _detect(self) -> str:
        address = urlsplit(self._endpoint.url)
        if address.hostname == "api.deepseek.com":
            return "suffix-field" if address.path.startswith("/beta") else "chat"
        if self._name.startswith("gpt-3.5-turbo-instruct"):
            return "suffix-field"
        return formats.detect(self._name) or "chat"

    async def _only_model(self) -> str:
        listed = (await self._endpoint.json("/models")).get("data") or []
        if len(listed) != 1:
            raise ModelError(f"{self._endpoint.url} serves {len(listed)} models. Choose one with name.")
        return str(listed[0]["id"])


def text_body(name: str, request: TextRequest) -> Json:
    body = {"model": name, "prompt": request.prompt, **_decoding(request)}
    if request.suffix is not None:
        body["suffix"] = request.suffix
    if request.stops:
        body["stop"] = request.stops[:MAX_STOPS]
    return body


def chat_body(name: str, request: ChatRequest) -> Json:
    messages = [{"role": "system", "content": request.system}, *map(asdict, request.messages)]
    return {"model": name, "messages": messages, **_decoding(request)}


def _decoding(request: Request) -> Json:
    return {"max_tokens": max(request.max_tokens, 1), "temperature": request.temperature, "stream": True}


def probability_of(logprobs: Json | list[Json] | None) -> float | None:
    """Of all a message's tokens together. The routes list them in three ways."""
    if isinstance(logprobs, dict):
        logprobs = logprobs.get("content") or [{"logprob": each} for each in logprobs.get("token_logprobs") or []]
    return math.exp(min(sum(token["logprob"] or 0 for token in logprobs), 0)) if logprobs else None


def read_choice(message: Json) -> list[Event]:
    events: list[Event] = []
    for choice in message["choices"][:1]:
        # A server that ignores `stream` sends one whole message.
        content = choice.get("text") or (choice.get("delta") or choice.get("message") or {}).get("content") or ""
        if isinstance(content, list):  # Mistral's typed chunks; those that hold thoughts have no text
            content = "".join(chunk.get("text", "") for chunk in content)
        if content:
            events.append(Piece(content, probability_of(choice.get("logprobs"))))
        if reason := choice.get("finish_reason"):
            events.append(Finish(truncated=reason != "stop"))
    return events
