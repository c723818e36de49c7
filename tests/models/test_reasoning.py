"""Reasoning models: the Responses API, state that must go back, and no thinking before ghost text."""

import json
from dataclasses import replace

import openai
import pytest
from anthropic.types import ThinkingConfigParam
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from pacenote.errors import ModelError
from pacenote.models import openai as provider
from pacenote.models.base import ChatRequest, Message, ToolSpec
from pacenote.models.failures import DeclinedError
from support.scripted import BREAK, Call, Plain

TOOL = ToolSpec("read_file", "Reads.", {"type": "object", "properties": {"path": {"type": "string"}}})
TASK = ChatRequest("Be brief.", (Message("user", "Hi"),), 99, tools=(TOOL,))
GHOST = ChatRequest("Be brief.", (Message("user", "Hi"),), 99, thinks=False)
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VjcmV0"}


def refusal(message, status=400):
    return Plain(status, {"error": {"message": message}})


def done(item):
    return {"type": "response.output_item.done", "output_index": 0, "item": item}


def after(reply):
    turn = Message("assistant", reply.text, reply.calls), *(Message("tool", "ok", (call,)) for call in reply.calls)
    return replace(TASK, messages=(*TASK.messages, *turn))


@pytest.fixture
def vendor(monkeypatch):
    """Takes the scripted server for that vendor's."""
    return lambda name: monkeypatch.setitem(provider.VENDORS, name, r"127\.0\.0\.1")


async def test_responses_are_not_stored_and_carry_their_reasoning(vendor, chat_with, model):
    vendor("openai")
    usage = {"input_tokens": 50, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 20}}
    ending = {"type": "response.completed", "response": {"status": "completed", "usage": usage}}
    said = done({"type": "message", "phase": "commentary"})
    model.says([done(REASONING), "Looking.", said, Call("read_file", path="a"), ending], "Done.")
    chat = chat_with("openai")
    reply = await chat.reply(TASK)
    assert (reply.text, reply.calls[0].arguments, reply.spent.tokens) == ("Looking.", {"path": "a"}, 57)
    assert (await chat.reply(after(reply))).text == "Done."
    ours, call = model.asked[1], reply.calls[0].id
    items = [
        {"type": "message", "role": "user", "content": "Hi"},
        REASONING,
        {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"},
        {"type": "function_call", "call_id": call, "name": "read_file", "arguments": '{"path": "a"}'},
        {"type": "function_call_output", "call_id": call, "output": "ok"},
    ]
    with openai.OpenAI(base_url=model.url, api_key="k") as sdk:
        events = sdk.responses.create(
            model="m",
            instructions="Be brief.",
            input=items,
            tools=[{"type": "function", **vars(TOOL), "strict": False}],
            include=["reasoning.encrypted_content"],
            max_output_tokens=99,
            temperature=0,
            store=False,
            stream=True,
        )
        assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == "Done."
    assert (ours.path, ours.body) == (model.asked[2].path, model.asked[2].body)
    TypeAdapter(ResponseCreateParamsStreaming).validate_python(ours.body)


async def test_a_proxy_that_refuses_tools_on_chat_gets_responses(chat_with, model):
    words = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    model.says(refusal(words), refusal("Unsupported parameter: 'temperature'"), Call("read_file", path="a"))
    assert (await chat_with("openai").reply(TASK)).calls
    assert model.asked[2].path == "/responses" and "temperature" not in model.asked[2].body


async def test_a_vendor_with_no_responses_gets_chat(vendor, chat_with, model):
    vendor("openai")
    model.says(refusal("Resource not found", 404), "Hello")
    assert (await chat_with("openai").reply(TASK)).text == "Hello"
    assert [asked.path for asked in model.asked] == ["/responses", "/chat/completions"]


def ended(kind, **response):
    return [{"type": f"response.{kind}", "response": {"status": kind, **response}}, BREAK]


@pytest.mark.parametrize(
    ("answer", "error", "tries"),
    [
        (ended("failed", error={"code": "server_error", "message": "Oops"}), ModelError, 2),
        (ended("failed", error={"code": "invalid_prompt", "message": "No"}), ModelError, 1),
        ([{"type": "error", "code": "rate_limit_exceeded", "message": "Slow down"}], ModelError, 2),
        (ended("incomplete", incomplete_details={"reason": "content_filter"}), DeclinedError, 1),
        ([{"type": "response.refusal.delta", "delta": "No"}], DeclinedError, 1),
        (["Half", BREAK], ModelError, 2),
    ],
)
async def test_a_failed_response(answer, error, tries, chat_with, model, monkeypatch):
    monkeypatch.setattr("pacenote.models.failures.USUAL_PAUSE_SECONDS", 0)
    model.says(answer)
    with pytest.raises(error):
        await chat_with("openai", api="responses").reply(TASK)
    assert len(model.asked) == tries


async def test_a_response_that_runs_out_of_tokens_is_truncated(chat_with, model):
    model.says(["Half", *ended("incomplete", incomplete_details={"reason": "max_output_tokens"})])
    assert (await chat_with("openai", api="responses").reply(TASK)).truncated


def signed(number, signature):
    function = {"name": "read_file", "arguments": json.dumps({"path": f"{number}.py"})}
    extra = {"extra_content": {"google": {"thought_signature": signature}}} if signature else {}
    return {"choices": [{"delta": {"tool_calls": [{"id": f"c{number}", "function": function, **extra}]}}]}


async def test_geminis_signature_goes_back_on_its_own_call(chat_with, model):
    model.says([signed(0, "c2ln"), signed(1, "")], "Done.")
    chat = chat_with("openai")
    await chat.reply(after(await chat.reply(TASK)))
    calls = model.asked[1].body["messages"][2]["tool_calls"]
    assert [call.get("extra_content") for call in calls] == [{"google": {"thought_signature": "c2ln"}}, None]


async def test_a_call_that_another_model_made_gets_googles_stand_in(chat_with, model):
    missing = Plain(400, [{"error": {"message": "Function call is missing a thought_signature"}}])
    model.says(Call("read_file", path="a"), missing, "Done.")
    chat = chat_with("openai")
    assert (await chat.reply(after(await chat.reply(TASK)))).text == "Done."
    assert model.asked[2].body["messages"][2]["tool_calls"][0]["extra_content"] == provider.UNSIGNED


async def test_openrouters_details_go_back_whole(chat_with, model):
    def detail(**fields):
        return {"choices": [{"delta": {"reasoning_details": [{"format": "f", "index": 0, **fields}]}}]}

    text = [detail(type="reasoning.text", text=part) for part in ("Let me ", "look.")]
    model.says([*text, detail(type="reasoning.encrypted", data="ZA==", id="c0"), signed(0, "")], "Done.")
    chat = chat_with("openai")
    reply = await chat.reply(TASK)
    await chat.reply(after(reply))
    encrypted = {"format": "f", "type": "reasoning.encrypted", "data": "ZA==", "id": "c0"}
    readable = {"format": "f", "type": "reasoning.text", "text": "Let me look."}
    assert model.asked[1].body["messages"][2]["reasoning_details"] == [readable, encrypted]
    assert [thought.fields for thought in reply.thoughts] == [encrypted]


EFFORTS = ("none", "minimal", "low")


@pytest.mark.parametrize(
    ("kind", "host", "ways"),
    [
        ("openai", "openai", [{"reasoning": {"effort": level}} for level in EFFORTS]),
        ("openai", "openrouter", [{"reasoning": {"effort": level}} for level in EFFORTS]),
        ("openai", "gemini", [{"reasoning_effort": level} for level in EFFORTS]),
        ("openai", "deepseek", [{"thinking": {"type": "disabled"}}]),
        ("mistral", "", [{"reasoning_effort": "none"}]),
        (
            "anthropic",
            "",
            [
                *({"thinking": {"type": kind}} for kind in ("disabled", "between_tools")),
                {"output_config": {"effort": "low"}},
            ],
        ),
    ],
)
async def test_thinking_is_turned_off_or_else_down(kind, host, ways, vendor, chat_with, model):
    if host:
        vendor(host)
    model.says(*[refusal("That thinking or effort is not supported")] * len(ways), "x")
    chat = chat_with(kind)
    for request in (GHOST, GHOST):
        assert (await chat.reply(request)).text == "x"
    fields = ("reasoning", "reasoning_effort", "thinking", "output_config")
    assert [{key: each.body[key] for key in fields if key in each.body} for each in model.asked] == [*ways, {}, {}]
    limits = [each.body.get("max_tokens") or each.body["max_output_tokens"] for each in model.asked]
    assert limits[0] == 99 and (limits[len(ways) - 1] > 1000) == (len(ways) > 1)
    if kind == "anthropic":
        for way in ways[:2]:
            TypeAdapter(ThinkingConfigParam).validate_python(way["thinking"])


@pytest.mark.parametrize("kind", ["openai", "llamacpp"])
async def test_ghost_text_asks_ones_own_server_not_to_think_and_chat_does_not(
    kind, model, settings_file, typist, chat_with
):
    settings_file.write_text(model.settings(format="chat", provider=kind))
    await typist.open("a.py", "x = ‸").ask(invoked=True)
    assert model.asked[0].body["chat_template_kwargs"] == {"enable_thinking": False}
    await chat_with(kind).reply(TASK)
    assert not {"chat_template_kwargs", "reasoning_effort"} & model.asked[-1].body.keys()


async def test_an_azure_deployment_without_responses_is_asked_for_chat(vendor, chat_with, model):
    vendor("openai")
    model.says(refusal("The requested operation is unsupported."), "Done.")
    assert (await chat_with("openai").reply(TASK)).text == "Done."
    assert model.asked[-1].path.endswith("/chat/completions")


async def test_a_schema_that_responses_refuses_is_left_out(vendor, chat_with, model):
    vendor("openai")
    model.says(refusal("Invalid schema for response_format 'answer'"), "{}")
    await chat_with("openai").reply(replace(TASK, tools=(), schema={"type": "object"}))
    assert ["text" in each.body for each in model.asked] == [True, False]


async def test_a_routers_error_gives_the_providers_own_words(chat_with, model):
    raw = json.dumps({"error": {"message": "Too many tools"}})
    model.says(Plain(400, {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}))
    with pytest.raises(ModelError, match="Too many tools"):
        await chat_with("openai").reply(TASK)


async def test_flagged_input_is_not_taken_for_a_wrong_key(chat_with, model):
    model.says(refusal("Your input was flagged for harassment", 403))
    with pytest.raises(DeclinedError):
        await chat_with("openai").reply(TASK)
