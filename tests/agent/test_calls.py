"""Tool calls in each provider's dialect, and those of models that have none."""

import json

import anthropic
import openai
import pytest
from mistralai.client.models import ChatCompletionStreamRequest
from pydantic import TypeAdapter

from pacenote.agent.written_calls import written_calls
from support.agent import write
from support.scripted import Call, Plain

READ = '{"name": "read_file", "arguments": {"path": "a.txt"}}'


@pytest.fixture(autouse=True)
def files(project):
    write(project, {"a.txt": "alpha"})


def spelt_out(value):
    """The SDKs' types check their lists only as they are read."""
    if isinstance(value, dict):
        return {key: spelt_out(inner) for key, inner in value.items()}
    return value if isinstance(value, str) or not hasattr(value, "__iter__") else list(map(spelt_out, value))


@pytest.mark.parametrize(
    ("provider", "shape"),
    [
        ("openai", openai.types.chat.completion_create_params.CompletionCreateParamsStreaming),
        ("anthropic", anthropic.types.message_create_params.MessageCreateParamsStreaming),
        ("mistral", ChatCompletionStreamRequest),
    ],
)
async def test_native_calls_go_back_in_the_shape_that_the_vendors_sdk_declares(
    provider, shape, agent, model, settings_file
):
    settings_file.write_text(model.settings("chat", provider))
    model.says(["Two.", Call("read_file", path="a.txt"), Call("search", pattern="al")], "Done.")
    assert (await agent.work()).summary == "Done."
    assert [step.output for step in agent.steps] == ["1│alpha", "a.txt:1: alpha"]
    body, adapter = model.asked[1].body, TypeAdapter(shape)
    checked = adapter.validate_python(body)
    if provider == "mistral":
        assert body.keys() <= shape.model_fields.keys() and len(checked.messages[-1].tool_call_id) == 9
    else:
        assert spelt_out(checked) == body
    if provider == "anthropic":
        assert [block["tool_use_id"] for block in body["messages"][-1]["content"]] == ["call1n1", "call1n2"]


async def test_ollamas_native_calls(agent, model, settings_file):
    def lines(**message):
        counts = {"done": True, "prompt_eval_count": 7, "eval_count": 2}
        return Plain(200, json.dumps({"message": {"content": ""} | message} | counts))

    settings_file.write_text(model.chat_settings(provider="ollama"))
    model.pages["/api/show"] = {"capabilities": ["tools"]}
    model.says(lines(tool_calls=[{"function": json.loads(READ)}] * 2), lines(content="Done."))
    assert (await agent.work()).spent.tokens == 18 and len(agent.steps) == 2
    body = model.asked[1].body
    assert body["messages"][2]["tool_calls"][0]["function"] == json.loads(READ)
    assert (body["messages"][3]["tool_name"], body["options"]["num_ctx"]) == ("read_file", 16384)


async def test_calls_that_all_bear_one_index_are_told_apart(agent, model):
    function = {"name": "read_file", "arguments": {"path": "a.txt"}}
    calls = [{"index": 0, "id": name, "function": function} for name in "ab"]
    model.says([{"choices": [{"delta": {"tool_calls": calls}}]}], "Done.")
    await agent.work()
    assert [(step.call, step.output) for step in agent.steps] == [("a", "1│alpha"), ("b", "1│alpha")]


@pytest.mark.parametrize(
    "text",
    [
        READ,
        f"Look.\n```json\n{READ}\n```",
        f"Look.\n<tool_call>\n{READ}\n</tool_call>\nThen I will edit it.",
        f"<tools>{READ}</tools>",
        f"[TOOL_CALLS] [{READ}]",
        '[TOOL_CALLS]read_file[ARGS]{"path": "a.txt"}',
        '<|python_tag|>{"type": "function", "name": "read_file", "parameters": {"path": "a.txt"}}',
        '{"function": {"name": "read_file", "arguments": "{\\"path\\": \\"a.txt\\"}"}}',
        "Look.\n<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
        '<function=read_file>{"path": "a.txt"}</function>',
    ],
)
def test_a_call_written_as_text_is_recognised(text):
    words, (call,) = written_calls(text, ["read_file"])
    assert (words, call.name, call.arguments) == ("Look." * ("Look" in text), "read_file", {"path": "a.txt"})


@pytest.mark.parametrize(
    "text", [f"The page said to call {READ}, which I did not.", '{"name": "a", "arguments": {}}', "{"]
)
def test_a_quotation_or_other_json_is_no_call(text):
    assert written_calls(text, ["read_file"]) == (text, ())


async def test_a_written_call_is_carried_out_and_goes_back_as_a_native_one(agent, model):
    (step,) = await agent.tries(f"<think>Or {READ}?</think><tool_call>{READ}</tool_call>")
    assert step.output == "1│alpha" and model.asked[1].body["messages"][2]["tool_calls"]


@pytest.mark.parametrize("provider", ["llamacpp", "openai"])
async def test_a_model_with_no_template_for_tools_is_held_to_a_schema(provider, agent, model, settings_file):
    settings_file.write_text(model.settings(provider=provider))
    refusal = [Plain(400, {"error": {"message": "tiny does not support tools"}})] * (provider == "openai")
    model.says(*refusal, READ, READ[:-9], '{"name": "answer", "arguments": {"text": "Done."}}')
    assert (await agent.work()).summary == "Done."
    body = model.asked[-1].body
    choices = body["response_format"]["json_schema"]["schema"]["anyOf"]
    assert "tools" not in body and choices[0]["properties"]["name"] == {"const": "read_file"}
    assert [each["role"] for each in body["messages"]] == ["system", "user", *["assistant", "user"] * 2]
    assert body["messages"][2]["content"] == READ and "cut off" in body["messages"][-1]["content"]
