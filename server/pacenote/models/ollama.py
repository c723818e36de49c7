"""Ollama's own API, which unlike its OpenAI routes can skip the chat template."""

import json
from collections.abc import AsyncGenerator

from pacenote.config.schema import ModelSettings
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
    Traits,
)
from pacenote.models.http import Endpoint
from pacenote.models.keys import Key
from pacenote.models.openai import function_of, probability_of

DEFAULT_URL = "http://127.0.0.1:11434"


class Ollama:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings.url.removesuffix("/v1") or DEFAULT_URL, settings, Key(settings))
        self._format: str = settings.format

    async def traits(self) -> Traits:
        name = self._settings.name
        if self._format == "auto":
            shown = await self._endpoint.json("/api/show", {"model": name})
            base_name = (shown.get("model_info") or {}).get("general.basename") or ""
            fallback = "suffix-field" if "insert" in (shown.get("capabilities") or []) else "prefix"
            self._format = formats.detect(name, base_name) or fallback
        return Traits(name, self._format, context_tokens=self._settings.context_tokens)

    async def chat_traits(self) -> ChatTraits:
        shown = await self._endpoint.json("/api/show", {"model": self._settings.name})
        limits = [size for key, size in (shown.get("model_info") or {}).items() if key.endswith(".context_length")]
        return ChatTraits("tools" in (shown.get("capabilities") or []), min([self._settings.context_tokens, *limits]))

    def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        # Another num_ctx, or none, would reload the model.
        options: Json = {"num_ctx": self._settings.context_tokens, "num_predict": max(request.max_tokens, 1)}
        options |= {"temperature": request.temperature, "repeat_penalty": 1}
        if self._settings.threads:
            options["num_thread"] = self._settings.threads
        body: Json = {
            "model": self._settings.name,
            "options": options,
            "truncate": False,
            "keep_alive": f"{self._settings.idle_minutes:f}m",
        }
        if isinstance(request, ChatRequest):
            messages = [{"role": "system", "content": request.system}, *map(_message, request.messages)]
            if request.tools:
                body["tools"] = list(map(function_of, request.tools))
            if request.schema:
                body["format"] = request.schema
            return self._endpoint.stream("/api/chat", body | {"messages": messages, "think": False}, _read)
        options["stop"], body["logprobs"] = request.stops, request.rated
        # Given an empty suffix, Ollama would apply the chat template.
        shape = {"raw": True} if request.suffix is None else {"suffix": request.suffix or "\n"}
        return self._endpoint.stream("/api/generate", body | shape | {"prompt": request.prompt}, _read)

    async def close(self) -> None:
        await self._endpoint.close()


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        sent |= {"tool_name": message.calls[0].name, "tool_call_id": message.calls[0].id}
    elif message.calls:
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.sendable_arguments}}
            for call in message.calls
        ]
    return sent


def _read(message: Json) -> list[Event]:
    text = message["message"]["content"] if "message" in message else message["response"]
    events: list[Event] = [Piece(text, probability_of(message.get("logprobs")))] if text else []
    for call in message.get("message", {}).get("tool_calls") or []:
        function = call["function"]
        events.append(CallPiece(None, call.get("id") or "", function["name"], json.dumps(function["arguments"])))
    if message["done"]:
        events.append(Counted(message.get("prompt_eval_count", 0), message.get("eval_count", 0)))
        events.append(Finish(truncated=message.get("done_reason") == "length"))
    return events
