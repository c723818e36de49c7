"""Ollama's own API, which unlike its OpenAI routes can skip the chat template."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from pacenote.config.schema import ModelSettings
from pacenote.models import formats
from pacenote.models.base import (
    CallPiece,
    ChatRequest,
    ChatTraits,
    Counted,
    Finish,
    Json,
    Message,
    ModelRequest,
    Piece,
    StreamEvent,
    Thought,
    Traits,
)
from pacenote.models.endpoint import Call, ServedModel
from pacenote.models.http import RefusedError
from pacenote.models.openai_dialect import function_of, probability_of
from pacenote.models.thinking import ROOM_TO_THINK

T = TypeVar("T")


class Ollama(ServedModel):
    default_url = "http://127.0.0.1:11434"
    list_path = "/api/tags"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._format: str = settings.format

    async def traits(self) -> Traits:
        if self._format == "auto":
            self._format = await self._shown(self._format_of)
        return Traits(self._settings.name, self._format, context_tokens=self._settings.context_tokens)

    async def chat_traits(self) -> ChatTraits:
        return await self._shown(self._chat_traits_of)

    def _call(self, request: ModelRequest) -> Call:
        # gpt-oss ignores `false`, and takes only a level.
        is_quick = isinstance(request, ChatRequest) and not request.thinks
        think = "low" if is_quick and "gpt-oss" in self._settings.name else False
        if think:
            request = replace(request, max_tokens=request.max_tokens + ROOM_TO_THINK)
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
            return Call("/api/chat", body | {"messages": messages, "think": think}, _read)
        options["stop"], body["logprobs"] = request.stops, request.rated
        # Given an empty suffix, Ollama would apply the chat template.
        shape = {"raw": True} if request.suffix is None else {"suffix": request.suffix or "\n"}
        return Call("/api/generate", body | shape | {"prompt": request.prompt}, _read)

    async def _shown(self, read: Callable[[Json], T]) -> T:
        try:
            return await self._endpoint.ask("/api/show", {"model": self._settings.name}, read)
        except RefusedError as refusal:
            raise await self._with_living_models(refusal) from None

    def _format_of(self, shown: Json) -> str:
        """The name in the model's file comes before its tag. A template with other markers overrules both."""
        info, inserts = shown.get("model_info") or {}, "insert" in (shown.get("capabilities") or [])
        named = formats.detect(info.get("general.basename") or "", info.get("general.name") or "", self._settings.name)
        template = shown.get("template") or ""
        if named and not (inserts and template and formats.FORMATS[named].middle not in template):
            return named
        return "suffix-field" if inserts else "prefix"

    def _chat_traits_of(self, shown: Json) -> ChatTraits:
        limits = [size for key, size in (shown.get("model_info") or {}).items() if key.endswith(".context_length")]
        return ChatTraits("tools" in (shown.get("capabilities") or []), min([self._settings.context_tokens, *limits]))


def _message(message: Message) -> Json:
    sent: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        sent |= {"tool_name": message.calls[0].name, "tool_call_id": message.calls[0].id}
    elif message.calls:
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.sendable_arguments}}
            for call in message.calls
        ]
    for thought in message.thoughts:
        sent |= thought.fields
    return sent


def _read(message: Json) -> list[StreamEvent]:
    text = message["message"]["content"] if "message" in message else message["response"]
    events: list[StreamEvent] = [Piece(text, probability_of(message.get("logprobs")))] if text else []
    said = message.get("message", {})
    if thinking := said.get("thinking"):  # some models cannot be told not to
        events.append(Thought(0, {"thinking": thinking}))
    for call in said.get("tool_calls") or []:
        function = call["function"]
        events.append(CallPiece(None, call.get("id") or "", function["name"], json.dumps(function["arguments"])))
    if message["done"]:
        counts = ("prompt_eval_count", "eval_count", "prompt_eval_cached_count")
        events.append(Counted(*(int(message.get(count) or 0) for count in counts)))
        events.append(Finish(truncated=message.get("done_reason") == "length"))
    return events
