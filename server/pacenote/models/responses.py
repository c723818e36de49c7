"""OpenAI's Responses API, used without state: nothing is stored there, and each request holds the whole history."""

import json

from pacenote.models.base import CallPiece, ChatRequest, Counted, Finish, Json, Message, Piece, StreamEvent, Thought
from pacenote.models.failures import DeclinedError, StreamedError
from pacenote.models.openai_dialect import named_schema

FEWEST_TOKENS = 16  # it refuses a lower limit
ITEM, PHASE = "reasoning_item", "phase"  # the fields of its thoughts
POLICIES = ("content_filter", "bio_policy", "misalignment_policy_violation")


def responses_body(name: str, request: ChatRequest) -> Json:
    body: Json = {
        "model": name,
        "instructions": request.system,
        "input": [item for message in request.messages for item in _items(message)],
        "max_output_tokens": max(request.max_tokens, FEWEST_TOKENS),
        "temperature": request.temperature,
        "store": False,
        "stream": True,
    }
    if request.tools:
        # Here a tool is strict unless it says otherwise, and then its optional arguments would all be required.
        body["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in request.tools]
        body["include"] = ["reasoning.encrypted_content"]
    if request.schema:
        body["text"] = {"format": {"type": "json_schema", "strict": False, **named_schema(request.schema)}}
    return body


def _items(message: Message) -> list[Json]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.calls[0].id, "output": message.content}]
    fields = [thought.fields for thought in message.thoughts]
    items = [json.loads(each[ITEM]) for each in fields if ITEM in each]
    if message.content or not message.calls:
        phase = next((each for each in fields if PHASE in each), {})
        items.append({"type": "message", "role": message.role, "content": message.content, **phase})
    for call in message.calls:
        arguments = json.dumps(call.sendable_arguments, ensure_ascii=False)
        items.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    return items


class ResponseReader:
    """llama-server leaves out each item's number, so they are counted here."""

    def __init__(self) -> None:
        self._count = 0

    def read(self, message: Json) -> list[StreamEvent]:
        match message["type"]:
            case "response.output_text.delta":
                return [Piece(message["delta"])]
            case "response.output_item.done":
                self._count += 1
                return _whole_item(self._count, message["item"])
            case "response.refusal.delta" | "response.refusal.done":
                raise DeclinedError("refusal")
            case "response.completed" | "response.incomplete" | "response.failed":
                return _ending(message["response"])
            case "error":
                raise StreamedError(message)
        return []


def _whole_item(index: int, item: Json) -> list[StreamEvent]:
    if item["type"] == "function_call":
        return [CallPiece(None, item["call_id"], item["name"], item["arguments"])]
    if item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):  # an id alone is unknown
        kept = {key: item[key] for key in ("type", "id", "summary", "content", "encrypted_content") if item.get(key)}
        return [Thought(index, {ITEM: json.dumps({"summary": []} | kept)})]
    return [Thought(index, {PHASE: item[PHASE]})] if item.get(PHASE) else []


def _ending(response: Json) -> list[StreamEvent]:
    error, reason = response.get("error") or {}, (response.get("incomplete_details") or {}).get("reason")
    if (cause := error.get("code") or reason) in POLICIES:
        raise DeclinedError(cause)
    if error or response.get("status") == "failed":
        raise StreamedError(error)
    usage = response.get("usage") or {}
    cache = usage.get("input_tokens_details") or {}
    counts = (
        usage.get("input_tokens"),
        usage.get("output_tokens"),
        cache.get("cached_tokens"),
        cache.get("cache_write_tokens"),
    )
    return [Counted(*(int(count or 0) for count in counts)), Finish(truncated=response.get("status") == "incomplete")]
