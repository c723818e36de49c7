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
FIRST_DETAIL = 1000  # the index of a thought, past those of all calls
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
        body["response_format"] = {"type": "json_schema", "json_schema": named_schema(request.schema)}
    if request.is_conversation:
        body["stream_options"] = {"include_usage": True}
    return body


def named_schema(schema: Json) -> Json:
    """OpenAI holds a model only to a strict schema, which has to be one closed object."""
    return {"name": "answer", "schema": schema} | (
        {"strict": True} if schema.get("additionalProperties") is False else {}
    )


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
        fields = thought.fields
        if "thinking" in fields:
            sent["content"] = _chunks(thought, message.content)
        elif "thought_signature" in fields:
            for call in sent.get("tool_calls", [])[thought.index :][:1]:
                call["extra_content"] = {"google": fields}
        elif fields.get("type", "").startswith("reasoning."):
            sent.setdefault("reasoning_details", []).append(fields)
        else:
            sent |= {field: fields[field] for field in THOUGHT_FIELDS if field in fields}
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
        events += map(_detail, said.get("reasoning_details") or [])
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


def _detail(detail: Json) -> Thought:
    """One of OpenRouter's. A text and its encrypted form may have the same number."""
    index = FIRST_DETAIL + 2 * int(detail.get("index") or 0) + ("data" in detail)
    return Thought(index, {field: value for field, value in detail.items() if isinstance(value, str)})


def _finish(reason: str) -> Finish:
    if reason == "content_filter":
        raise DeclinedError(reason)
    if reason in FAILING_REASONS:
        raise abandoned(reason)
    return Finish(truncated=reason in TRUNCATING_REASONS)


def _counted(usage: Json) -> Counted:
    details = usage.get("prompt_tokens_details") or {}
    cache_read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")  # the latter is DeepSeek's
    read = usage.get("prompt_tokens") or 0
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)  # Gemini's thoughts too
    counts = read, written, cache_read, details.get("cache_write_tokens")
    return Counted(*(int(count or 0) for count in counts))


def _call_piece(call: Json) -> CallPiece:
    function = call.get("function") or {}
    arguments = function.get("arguments") or ""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)  # Mistral may send the object itself
    signature = ((call.get("extra_content") or {}).get("google") or {}).get("thought_signature") or ""
    return CallPiece(call.get("index"), call.get("id") or "", function.get("name") or "", text, signature)
