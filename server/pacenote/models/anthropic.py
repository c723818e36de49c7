"""Anthropic's Messages API. Current models take no temperature and some no prefill, so neither is sent."""

from itertools import groupby

from pacenote.config.schema import ModelSettings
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
    Thought,
    ToolSpec,
    Traits,
)
from pacenote.models.endpoint import Call, ServedModel
from pacenote.models.failures import DeclinedError, abandoned
from pacenote.models.thinking import LeastThinking


class Anthropic(ServedModel):
    default_url = "https://api.anthropic.com"
    key_variable = "ANTHROPIC_API_KEY"
    headers = {"anthropic-version": "2026-10-21"}  # noqa: RUF012 - never changed
    list_path = "/v1/models?limit=1000"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        off = [{"thinking": {"type": kind}} for kind in ("disabled", "between_tools")]
        self._least_thinking = LeastThinking(off, [{"output_config": {"effort": "low"}}])

    async def traits(self) -> Traits:
        return Traits(self._settings.name, "chat")

    def _call(self, request: ModelRequest) -> Call:
        assert isinstance(request, ChatRequest)
        request, quiet = self._least_thinking.applied(request)
        body: Json = {
            "model": self._settings.name,
            "system": request.system,
            "messages": _turns(request.messages),
            "max_tokens": max(request.max_tokens, 1),
            "stream": True,
        }
        if request.tools:
            body["tools"] = list(map(_tool, request.tools))
        if request.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        if request.shares_system:
            body["system"] = [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]
        elif request.is_conversation:
            body["cache_control"] = {"type": "ephemeral"}
        return Call("/v1/messages", body | quiet, _read)


def _tool(tool: ToolSpec) -> Json:
    """Describes a tool. A choice at the top of its schema, as in some MCP tools, would fail the request, so it goes."""
    schema = {key: value for key, value in tool.parameters.items() if key not in ("oneOf", "anyOf", "allOf")}
    return {"name": tool.name, "description": tool.description, "input_schema": schema | {"type": "object"}}


def _turns(messages: tuple[Message, ...]) -> list[Json]:
    """Groups messages by role, since the results of one turn's calls have to come in one message."""
    turns = []
    for is_assistant, group in groupby(messages, lambda message: message.role == "assistant"):
        blocks = [block for message in group for block in _blocks(message)]
        is_plain = [block["type"] for block in blocks] == ["text"]
        if blocks:
            role = "assistant" if is_assistant else "user"
            turns.append({"role": role, "content": blocks[0]["text"] if is_plain else blocks})
    return turns


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.calls[0].id, "content": message.content}]
    blocks: list[Json] = [{"type": "text", "text": message.content}] if message.content.strip() else []
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.sendable_arguments}
        for call in message.calls
    ]
    for thought in message.thoughts:
        blocks.insert(thought.index, thought.fields)
    return blocks


def _read(message: Json) -> list[StreamEvent]:
    if "type" not in message:
        raise LookupError("type")  # some other API's event
    match message:
        case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
            return [Piece(text)]
        case {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": text}}:
            return [CallPiece(message["index"], arguments=text)]
        case {"type": "content_block_start", "content_block": {"type": "tool_use"} as block}:
            return [CallPiece(message["index"], block["id"], block["name"])]
        case {"type": "content_block_start", "content_block": {"type": "thinking" | "redacted_thinking"} as block}:
            return [_thought(message["index"], block, ("type", "thinking", "signature", "data"))]
        case {"type": "content_block_delta", "delta": {"type": "thinking_delta" | "signature_delta"} as delta}:
            return [_thought(message["index"], delta, ("thinking", "signature"))]
        case {"type": "message_start", "message": {"usage": usage}}:
            return [_counted(usage)]
        case {"type": "message_delta", "delta": {"stop_reason": "refusal"}}:
            raise DeclinedError("refusal")
        case {"type": "message_delta", "delta": {"stop_reason": "schema_enforcement_failed" as reason}}:
            raise abandoned(reason)  # its calls must not be run
        case {"type": "message_delta", "delta": {"stop_reason": str(reason)}}:
            is_whole = reason in ("end_turn", "stop_sequence", "tool_use")
            return [_counted(message.get("usage") or {}), Finish(truncated=not is_whole)]
    return []


def _thought(index: int, part: Json, fields: tuple[str, ...]) -> Thought:
    return Thought(index, {field: part[field] or "" for field in fields if field in part})


def _counted(usage: Json) -> Counted:
    parts = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    uncached, answer, cache_read, cache_written = (int(usage.get(part) or 0) for part in parts)
    return Counted(uncached + cache_read + cache_written, answer, cache_read, cache_written)
