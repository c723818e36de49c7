"""What the vendors say that a reply may hold: thoughts, cached tokens, stop reasons and errors."""

import json
from dataclasses import replace
from typing import get_args

import anthropic
import pytest
from mistralai.client.models import AssistantMessage

from pacenote.errors import ModelError, PromptTooLongError
from pacenote.models.base import ChatRequest, Message, ToolCall, ToolSpec
from pacenote.models.chat_model import is_down
from support.scripted import BREAK, Call, Plain

ASKED = ChatRequest("Be brief.", (Message("user", "Hi"),), 9)
LOOK = Call("look", at="a")


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
    ]


def stop(reason):
    return {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}


def start(**usage):
    return {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}


def ollama_says(counts=(), **message):
    return Plain(200, json.dumps({"message": {"content": ""} | message, "done": True, **dict(counts)}))


def refusal(status, message, headers=(), **fields):
    return Plain(status, {"error": {"message": message, **fields}}, dict(headers))


THINKING = [
    start(input_tokens=1, output_tokens=1),
    *block(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        *({"type": "thinking_delta", "thinking": text} for text in ("Look ", "first.")),
        {"type": "signature_delta", "signature": "c2ln"},
    ),
    *block(1, {"type": "redacted_thinking", "data": "aGlkZGVu"}),
    *block(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Looking."}),
    *block(
        3,
        {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}},
        {"type": "input_json_delta", "partial_json": '{"at": "a"}'},
    ),
    stop("tool_use"),
    BREAK,
]


async def with_a_result(chat):
    """The request that follows the model's call, made from text and calls alone, as the agent does."""
    reply = await chat.reply(ASKED)
    said, result = Message("assistant", reply.text, reply.calls), Message("tool", "alpha", reply.calls)
    return replace(ASKED, messages=(*ASKED.messages, said, result))


async def test_anthropics_thinking_goes_back_as_its_sdk_puts_it_together(chat_with, model):
    model.says(THINKING)
    chat = chat_with("anthropic")
    await chat.reply(await with_a_result(chat))
    with (
        anthropic.Anthropic(base_url=model.url, api_key="k3y") as sdk,
        sdk.messages.stream(model="m", max_tokens=9, messages=[{"role": "user", "content": "Hi"}]) as stream,
    ):
        theirs = [each.model_dump(exclude_none=True) for each in stream.get_final_message().content]
    assert model.asked[1].body["messages"][1]["content"] == theirs and len(theirs) == 4


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_goes_back_in_the_field_that_it_came_in(field, chat_with, model):
    model.says([delta(**{field: "Look "}), delta(**{field: "first."}), LOOK])
    chat = chat_with("openai")
    await chat.reply(await with_a_result(chat))
    said = model.asked[1].body["messages"][2]
    assert (said[field], said["content"]) == ("Look first.", "")


async def test_mistrals_thinking_goes_back_within_the_content(chat_with, model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Look first."}], "signature": "c2ln"}
    model.says([delta(content=[thinking]), "Looking.", LOOK])
    chat = chat_with("mistral")
    await chat.reply(await with_a_result(chat))
    said = AssistantMessage.model_validate(model.asked[1].body["messages"][2])
    assert [each.model_dump() for each in said.content] == [thinking, {"type": "text", "text": "Looking."}]


async def test_ollamas_thinking_goes_back(chat_with, model):
    model.says(
        ollama_says(thinking="Look first.", tool_calls=[{"id": "c", "function": {"name": "a", "arguments": {}}}])
    )
    chat = chat_with("ollama")
    await chat.reply(await with_a_result(chat))
    *_, said, result = model.asked[1].body["messages"]
    assert (said["thinking"], said["tool_calls"][0]["id"], result["tool_call_id"]) == ("Look first.", "c", "c")


@pytest.mark.parametrize("words", ["Invalid `signature` in `thinking` block", "prompt is too long"])
async def test_thoughts_that_are_refused_are_left_out_from_then_on(words, chat_with, model):
    model.says(THINKING, refusal(400, words), "Done.")
    chat = chat_with("anthropic")
    request = await with_a_result(chat)
    assert [(await chat.reply(request)).text for _ in range(2)] == ["Done.", "Done."]
    assert ["c2ln" in json.dumps(asked.body) for asked in model.asked[1:]] == [True, False, False]


async def test_deepseek_gets_the_field_even_for_a_turn_whose_thoughts_are_not_known(chat_with, model):
    model.says(LOOK, refusal(400, "The `reasoning_content` in the thinking mode must be passed back"), "Done.")
    chat = chat_with("openai")
    assert (await chat.reply(await with_a_result(chat))).text == "Done."
    assert model.asked[2].body["messages"][2]["reasoning_content"] == " "


async def test_the_agent_sends_thoughts_back_and_does_not_record_them(agent, model):
    model.says([delta(reasoning_content="Look first."), Call("list_files", pattern="*")], "Done.")
    assert (await agent.work()).summary == "Done."
    assert model.asked[1].body["messages"][2]["reasoning_content"] == "Look first."
    assert "Look first." not in repr(agent.trajectory.records)


def counted(**usage):
    return [{"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 10, **usage}}]


ANTHROPICS_COUNT = [start(input_tokens=100, cache_read_input_tokens=700, cache_creation_input_tokens=200), stop("")]


@pytest.mark.parametrize(
    ("provider", "answer", "written"),
    [
        ("anthropic", ANTHROPICS_COUNT, 200),
        ("openai", counted(prompt_tokens_details={"cached_tokens": 700, "cache_write_tokens": 200}), 200),
        ("openai", counted(prompt_cache_hit_tokens=700, prompt_tokens_details=None), 0),
        ("mistral", counted(prompt_tokens_details={"cached_tokens": 700}), 0),
        ("ollama", ollama_says({"prompt_eval_count": 1000, "prompt_eval_cached_count": 700, "eval_count": 10}), 0),
    ],
)
async def test_cached_tokens_have_their_own_prices_if_those_are_set(provider, answer, written, chat_with, model):
    model.says(answer)
    prices = {"input_price": 4.0, "output_price": 20.0}
    usual = (await chat_with(provider, **prices).reply(ASKED)).spent
    own = (await chat_with(provider, **prices, cache_read_price=0.0, cache_write_price=5.0).reply(ASKED)).spent
    assert (usual.prompt_tokens, own.prompt_tokens, usual.usd) == (1000, 1000, pytest.approx(0.0042))
    assert own.usd == pytest.approx(((300 - written) * 4 + written * 5 + 10 * 20) / 1e6)


ANTHROPICS_ENDINGS = {
    **dict.fromkeys(["end_turn", "stop_sequence", "tool_use"], "whole"),
    **dict.fromkeys(["max_tokens", "model_context_window_exceeded", "pause_turn"], "truncated"),
    "refusal": "declined",
    "schema_enforcement_failed": "gave up",
}
OPENAIS_ENDINGS = {
    **dict.fromkeys(["stop", "tool_calls", "function_call", "eos_token"], "whole"),
    **dict.fromkeys(["length", "model_length", "repetition"], "truncated"),
    "content_filter": "declined",
    **dict.fromkeys(["error", "abort", "insufficient_system_resource"], "gave up"),
}


async def test_every_stop_reason(chat_with, model):
    async def ending(chat, event):
        model.says(["Hi", event, BREAK])
        try:
            return "truncated" if (await chat.reply(ASKED)).truncated else "whole"
        except ModelError as error:
            return next(words for words in ("declined", "gave up") if words in str(error))

    claude, gpt = chat_with("anthropic"), chat_with("openai")
    reasons = get_args(anthropic.types.StopReason)
    assert {reason: await ending(claude, stop(reason)) for reason in reasons} == ANTHROPICS_ENDINGS
    assert {reason: await ending(gpt, delta(reason)) for reason in OPENAIS_ENDINGS} == OPENAIS_ENDINGS
    assert await ending(gpt, delta(refusal="I will not.")) == "declined"


def anthropics_error(kind):
    return ["Hi", {"type": "error", "error": {"type": kind, "message": "No"}}]


@pytest.mark.parametrize(
    ("provider", "answer", "tries", "words"),
    [
        ("anthropic", anthropics_error("overloaded_error"), 2, "529"),
        ("anthropic", anthropics_error("invalid_request_error"), 1, "400"),
        ("anthropic", anthropics_error("billing_error"), 1, "no credit left"),
        ("anthropic", refusal(400, "max_tokens: 8192 > 4096"), 1, "Lower chat.max_tokens"),
        ("openai", ["Hi", {"error": {"message": "No", "code": 400}}], 1, "400"),
        ("openai", ["Hi", BREAK], 2, "broke off"),
        ("openai", refusal(429, "No", code="insufficient_quota"), 1, "no credit left"),
        ("openai", refusal(429, "No", {"retry-after-ms": "1", "retry-after": "100"}), 2, "rate-limiting"),
        ("openai", refusal(429, "No", {"retry-after": "100"}), 1, "rate-limiting"),
        ("openai", refusal(500, "No", {"x-should-retry": "false"}), 1, "500"),
        ("openai", refusal(400, "No", {"x-should-retry": "true"}), 2, "400"),
        ("llamacpp", refusal(500, "Context size has been exceeded."), 2, "500"),
        ("ollama", Plain(200, '{"message": {"content": "Hi"}, "done": false}\n{"error": "It died"}'), 2, "It died"),
    ],
)
async def test_only_what_may_pass_is_tried_again(provider, answer, tries, words, chat_with, model):
    model.says(answer)
    with pytest.raises(ModelError, match=words):
        await chat_with(provider).reply(ASKED)
    assert len(model.asked) == tries


async def test_an_account_without_credit_is_not_taken_for_an_outage(chat_with, model):
    model.says(refusal(429, "No", code="insufficient_quota"))
    with pytest.raises(ModelError) as failure:
        await chat_with("openai").reply(ASKED)
    assert not is_down(failure.value)


@pytest.mark.parametrize(
    "answer",
    [
        Plain(413),
        refusal(400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000"),
        refusal(400, "The decoder prompt (length 9000) is longer than the maximum model length of 8192."),
    ],
)
async def test_each_way_of_saying_that_a_prompt_is_too_long(answer, chat_with, model):
    model.says(answer)
    with pytest.raises(PromptTooLongError):
        await chat_with("openai").reply(ASKED)


async def test_a_server_names_the_window_of_its_model(chat_with, model):
    model.pages["/models"] = {"data": [{"id": "m", "max_model_len": 8192}]}
    model.pages["/props"] = {"default_generation_settings": {"n_ctx": 0}}  # a router's own
    model.pages["/props?model=m"] = {"default_generation_settings": {"n_ctx": 2048}}
    vllm, router = chat_with("openai", name=""), chat_with("llamacpp")
    await vllm.prepare()
    await router.prepare()
    assert (vllm.window, router.window) == (8192, 2048)


async def test_a_history_and_tools_from_elsewhere_are_made_acceptable(chat_with, model):
    call = ToolCall("toolu_01A09q90qw90lq917835lq9", "look", {})
    messages = (*ASKED.messages, Message("assistant", "", (call,)), Message("tool", "alpha", (call,)))
    tool = ToolSpec("look", "Looks.", {"properties": {"at": {}}, "anyOf": [{"required": ["at"]}]})
    for provider in ("mistral", "anthropic"):
        await chat_with(provider).reply(replace(ASKED, messages=messages, tools=(tool,)))
    *_, said, result = model.asked[0].body["messages"]
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] and len(result["tool_call_id"]) == 9
    assert model.asked[1].body["tools"][0]["input_schema"] == {"type": "object", "properties": {"at": {}}}


@pytest.mark.parametrize("arguments", ['{"at": NaN}', '{"at": 1e999}', "[1]", "[" * 200_000], ids=range(4))
async def test_arguments_that_could_not_be_sent_back_stay_text(arguments, chat_with, model):
    model.says([delta(tool_calls=[{"index": 0, "id": "c", "function": {"name": "look", "arguments": arguments}}])])
    chat = chat_with("openai")
    assert (await chat.reply(await with_a_result(chat))).calls[0].arguments == arguments
