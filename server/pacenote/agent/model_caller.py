"""Asks the model for its next step: with native tools, or held to a schema where it has no template for them."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from pydantic_core import from_json

from pacenote.agent.events import Noticed, Observed, Record, Saying, Waiting
from pacenote.agent.history import MessageHistory
from pacenote.agent.instructions import Instructions
from pacenote.agent.summary import summarise
from pacenote.agent.tools.base import Tool, ToolContext
from pacenote.agent.untrusted import THOUGHTS, sendable, spoken
from pacenote.agent.written_calls import written_calls
from pacenote.errors import ModelError, PromptTooLongError
from pacenote.models.answer import new_call
from pacenote.models.base import ChatRequest, Json, Message, ToolCall, ToolSpec
from pacenote.models.chat_model import ChatModel, Reply, size_of
from pacenote.models.formats import undefused
from pacenote.models.http import RefusedError

ANSWER = "answer"
ANSWER_SHAPE = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
MARGIN = 0.9  # since tokens are estimated
MOST_NESTING = 50  # in a call's arguments


@dataclass
class ModelCaller:
    model: ChatModel
    tools: Collection[Tool]
    instructions: Instructions
    facts: dict[str, object]  # for the system prompt
    history: MessageHistory
    context: ToolContext

    @property
    def _specs(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for tool in self.tools if tool.is_offered())

    async def next(self, records: list[Record]) -> Reply:
        def on_text(text: str, *, is_constrained: bool) -> None:
            if said := _answer_so_far(spoken(text)) if is_constrained else spoken(text):
                show(Saying(said))

        model, show = self.model, self.context.show
        while True:
            request = await self._request(records)
            show(Waiting("Thinking"))
            try:
                reply = await model.reply(request, partial(on_text, is_constrained=not request.tools))
                return self._understood(reply, is_constrained=not request.tools)
            except PromptTooLongError:
                if not model.shrink_below(request):
                    raise too_long(model) from None
            except RefusedError as refusal:
                is_about_tools = refusal.status in (400, 422) and re.search(r"\btool(s|.choice| call)", refusal.detail)
                if not (is_about_tools and request.tools and model.settings.tool_calls == "auto"):
                    raise
                model.takes_tools = False
                notice = f"{model.name} has refused tools ({refusal.detail}), so it writes its calls as JSON instead."
                self.context.record(Noticed(notice))

    def in_view(self, records: list[Record]) -> list[tuple[ToolCall, str]]:
        """Lists the successful calls and their results, as the model saw them when it last answered."""
        failed = {(each.call, each.output) for each in records if isinstance(each, Observed) and not each.ok}
        messages = self.history.latest
        calls = (call for message in messages if message.role == "assistant" for call in message.calls)
        results = (message.content for message in messages if message.role == "tool")
        return [(call, result) for call, result in zip(calls, results, strict=True) if (call.id, result) not in failed]

    async def _request(self, records: list[Record]) -> ChatRequest:
        model, is_native = self.model, self.model.takes_tools
        pages = self.instructions.governing(self.context.touched, model.window)
        described = () if is_native else self._specs
        system = self.history.templates.render("agent/system", pages=pages, tools=described, **self.facts)
        request = ChatRequest(sendable(system), (), model.answer_tokens(self.context.settings.chat.max_tokens))
        request = replace(request, tools=self._specs) if is_native else replace(request, schema=self._schema(records))
        room = int(MARGIN * model.window) - request.max_tokens - size_of(request)
        if turns := self.history.excess(records, room):
            self.context.show(Waiting("Summarising"))
            self.context.record(await summarise(model, self.history, records, turns))
        messages = self.history.messages(records, room)
        return replace(request, messages=messages if is_native else _as_text(messages))

    def _schema(self, records: list[Record]) -> Json:
        """Builds the answer's schema. The first step must be a call, or a small model answers without looking."""
        # A reference would point elsewhere once its schema is nested.
        shapes = {
            spec.name: {"type": "object"} if "$defs" in spec.parameters else spec.parameters for spec in self._specs
        }
        if any(isinstance(record, Observed) for record in records):
            shapes[ANSWER] = ANSWER_SHAPE | {"additionalProperties": False}
        choices = [
            {
                "type": "object",
                "properties": {"name": {"const": name}, "arguments": shape},
                "required": ["name", "arguments"],
                "additionalProperties": False,
            }
            for name, shape in shapes.items()
        ]
        return {"anyOf": choices}

    def _understood(self, reply: Reply, *, is_constrained: bool) -> Reply:
        text, calls = THOUGHTS.sub("", reply.text), reply.calls  # a call that it has only copied is still disarmed
        if not calls:
            text, calls = written_calls(text, [*(spec.name for spec in self._specs), *[ANSWER] * is_constrained])
        if is_constrained and calls and calls[0].name == ANSWER:
            return replace(reply, text=undefused(str(calls[0].sendable_arguments.get("text", ""))), calls=())
        if not calls and (begun := re.match(r'\s*(?:<tool_call>\s*)?\{\s*"name":\s*"([\w-]+)",\s*"arguments"', text)):
            text, calls = "", (new_call(begun[1], text + "…"),)  # cut off or malformed, which the model is then told
        return replace(reply, text=undefused(text), calls=tuple(map(_usable, calls)))


def too_long(model: ChatModel) -> ModelError:
    return PromptTooLongError(
        f"This does not fit the window of {model.name}. Raise its context_tokens, or give it less to read."
    )


def _answer_so_far(text: str) -> str:
    """The words in a call of `answer` that is still being written."""
    with suppress(ValueError, LookupError, TypeError):
        call = from_json(text, allow_partial="trailing-strings")
        return str(call["arguments"]["text"]) if call["name"] == ANSWER else ""
    return ""


def _usable(call: ToolCall) -> ToolCall:
    """Cleans a call's arguments. If they nest too deeply they become text, which the loop then refuses."""
    level: list[Any] = [call.arguments]
    for _ in range(MOST_NESTING):
        nests = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [inner for nest in nests for inner in nest]
    is_too_deep = any(isinstance(each, dict | list) for each in level)
    return replace(call, arguments="…" if is_too_deep else _own(call.arguments))


def _own(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_own, value))
    if isinstance(value, dict):
        return {key: _own(inner) for key, inner in value.items()}
    return undefused(value.encode(errors="replace").decode()) if isinstance(value, str) else value


def _as_text(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Writes calls and results as alternating user and assistant messages, which some chat templates demand."""

    def written(message: Message) -> str:
        if message.role != "assistant":
            return message.content
        calls = [(call.name, call.sendable_arguments) for call in message.calls]
        steps = calls or [(ANSWER, {"text": message.content})]
        return "\n".join(json.dumps({"name": name, "arguments": given}, ensure_ascii=False) for name, given in steps)

    return tuple(
        Message("assistant" if is_assistant else "user", "\n\n".join(map(written, group)))
        for is_assistant, group in groupby(messages, lambda message: message.role == "assistant")
    )
