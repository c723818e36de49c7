"""The requests and replies of OpenAI's API, which Mistral, llama-server and in part Ollama share."""

import json
import math

from pacenote.models.base import (
    CallPiece,
    ChatRequest,
    Counted,
    Finish,
    Json,
    Message,
    ModelRequest,
    Piece,
    StreamEvent,
    TextRequest,
    Thought,
    ToolSpec,
)
from pacenote.models.failures import DeclinedError, abandoned

MAX_STOPS = 4
THOUGHT_FIELDS = ("reasoning_content", "reasoning")  # DeepSeek's and llama-server's; vLLM's
TRUNCATING_REASONS = ("length", "model_length", "repetition")
FAILING_REASONS = ("error", "abort", "aborted", "insufficient_system_resource")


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
    for thought in message.thoughts:
        sent |= {"content": _chunks(thought, message.content)} if "thinking" in thought.fields else thought.fields
    return sent


def _chunks(thought: Thought, text: str) -> list[Json]:
    """Puts a thought inside the message's content, as Mistral wants it."""
    thinking = {
        "type": "thinking",
        **thought.fields,
        "thinking": [{"type": "text", "text": thought.fields["thinking"]}],
    }
    return [thinking, {"type": "text", "text": text}] if text else [thinking]


def _decoding(request: ModelRequest) -> Json:
    return {"max_tokens": max(request.max_tokens, 1), "temperature": request.temperature, "stream": True}


def probability_of(logprobs: Json | list[Json] | None) -> float | None:
    """Returns the joint probability of a message's tokens, which the routes list in three different ways."""
    if isinstance(logprobs, dict):
        logprobs = logprobs.get("content") or [{"logprob": each} for each in logprobs.get("token_logprobs") or []]
    return math.exp(min(sum(token["logprob"] or 0 for token in logprobs), 0)) if logprobs else None


def read_choice(message: Json) -> list[StreamEvent]:
    events: list[StreamEvent] = []
    for choice in message["choices"][:1]:
        # A server that ignores `stream` sends one whole message.
        said = choice.get("delta") or choice.get("message") or {}
        if said.get("refusal"):
            raise DeclinedError("refusal")
        events += [Thought(0, {field: said[field]}) for field in THOUGHT_FIELDS if said.get(field)]
        content = choice.get("text") or said.get("content") or ""
        if isinstance(content, list):  # Mistral's typed chunks
            events += [_thought_in(chunk) for chunk in content if "thinking" in chunk]
            content = _text_in(content)
        if content:
            events.append(Piece(content, probability_of(choice.get("logprobs"))))
        events += map(_call_piece, said.get("tool_calls") or [])
        if reason := choice.get("finish_reason"):
            events.append(_finish(reason))
    if usage := message.get("usage"):
        events.append(_counted(usage))
    return events


def _text_in(chunks: list[Json]) -> str:
    return "".join(chunk.get("text", "") for chunk in chunks)


def _thought_in(chunk: Json) -> Thought:
    signed = {"signature": chunk["signature"]} if chunk.get("signature") else {}
    return Thought(0, {"thinking": _text_in(chunk["thinking"]), **signed})


def _finish(reason: str) -> Finish:
    if reason == "content_filter":
        raise DeclinedError(reason)
    if reason in FAILING_REASONS:
        raise abandoned(reason)
    return Finish(truncated=reason in TRUNCATING_REASONS)


def _counted(usage: Json) -> Counted:
    details = usage.get("prompt_tokens_details") or {}
    cache_read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")  # the latter is DeepSeek's
    counts = usage.get("prompt_tokens"), usage.get("completion_tokens"), cache_read, details.get("cache_write_tokens")
    return Counted(*(int(count or 0) for count in counts))


def _call_piece(call: Json) -> CallPiece:
    function = call.get("function") or {}
    arguments = function.get("arguments") or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)  # Mistral may send the object itself
    return CallPiece(call.get("index"), call.get("id") or "", function.get("name") or "", text)
