"""OpenAI's API and the servers that copy it: vLLM, LM Studio, LiteLLM, DeepSeek."""

import json
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import urlsplit

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models import formats
from pacenote.models.base import (
    CallPiece,
    ChatRequest,
    ChatTraits,
    Counted,
    Event,
    Finish,
    Json,
    Message,
    Piece,
    Request,
    TextRequest,
    ToolSpec,
    Traits,
)
from pacenote.models.http import Endpoint, RefusedError
from pacenote.models.keys import Key

DEFAULT_URL = "https://api.openai.com/v1"
MAX_STOPS = 4
OPTIONAL_FIELDS = ("logprobs", "stream_options", "response_format")  # which not every server knows


class OpenAI:
    def __init__(self, settings: ModelSettings) -> None:
        url = settings.url or DEFAULT_URL
        self._settings = settings
        self._name = settings.name
        self._endpoint = Endpoint(url, settings, Key(settings, "OPENAI_API_KEY" if url == DEFAULT_URL else ""))
        self._refused: set[str] = set()
        self._reasons = False  # OpenAI's reasoning models refuse max_tokens and temperature

    async def traits(self) -> Traits:
        self._name = self._name or await self._only_model()
        chosen = self._settings.format
        return Traits(self._name, self._detect() if chosen == "auto" else chosen)

    async def chat_traits(self) -> ChatTraits:
        self._name = self._name or await self._only_model()
        return ChatTraits()

    async def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        while True:
            path, body = self._call(request)
            body = {field: value for field, value in body.items() if field not in self._refused}
            try:
                async with aclosing(self._endpoint.stream(path, body, read_choice)) as events:
                    async for event in events:
                        yield event
                return
            except RefusedError as refusal:
                named = {field for field in OPTIONAL_FIELDS if field in body and field in str(refusal)}
                if named and refusal.status in (400, 422):
                    self._refused |= named
                    continue
                names_a_field = any(field in str(refusal) for field in ("max_completion_tokens", "temperature"))
                if self._reasons or refusal.status != 400 or not names_a_field:
                    raise
                self._reasons = True

    async def close(self) -> None:
        await self._endpoint.close()

    def _call(self, request: Request) -> tuple[str, Json]:
        if isinstance(request, TextRequest):
            return "/completions", text_body(self._name, request) | ({"logprobs": 1} if request.rated else {})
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
    messages = [{"role": "system", "content": request.system}, *map(_message, request.messages)]
    body = {"model": name, "messages": messages, **_decoding(request)}
    if request.tools:
        body["tools"] = list(map(function_of, request.tools))
    if request.schema:
        # OpenAI holds a model only to a strict schema, which has to be one closed object.
        strictness = {"strict": True} if request.schema.get("additionalProperties") is False else {}
        named = {"name": "answer", "schema": request.schema, **strictness}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    if request.is_conversation:
        body["stream_options"] = {"include_usage": True}
    return body


def function_of(tool: ToolSpec) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        sent["tool_call_id"] = message.calls[0].id
    elif message.calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.sendable_arguments, ensure_ascii=False)},
            }
            for call in message.calls
        ]
    return sent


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
        said = choice.get("delta") or choice.get("message") or {}
        content = choice.get("text") or said.get("content") or ""
        if isinstance(content, list):  # Mistral's typed chunks; those that hold thoughts have no text
            content = "".join(chunk.get("text", "") for chunk in content)
        if content:
            events.append(Piece(content, probability_of(choice.get("logprobs"))))
        events += map(_call_piece, said.get("tool_calls") or [])
        if reason := choice.get("finish_reason"):
            events.append(Finish(truncated=reason not in ("stop", "tool_calls")))
    if usage := message.get("usage"):
        events.append(Counted(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0))
    return events


def _call_piece(call: Json) -> CallPiece:
    function = call.get("function") or {}
    arguments = function.get("arguments") or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)  # Mistral may send the object itself
    return CallPiece(call.get("index"), call.get("id") or "", function.get("name") or "", text)
