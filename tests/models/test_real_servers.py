"""A real llama-server and a real Ollama, serving tiny."""

import json
import os
import subprocess
from dataclasses import replace

import httpx
import huggingface_hub
import pytest
from tokenizers import Tokenizer

from pacenote import discovery
from pacenote.completion.estimate.features import joint
from pacenote.config.layers import Configuration
from pacenote.config.schema import PRESETS, ModelSettings
from pacenote.health import chat_check
from pacenote.models.base import ChatRequest, Message, ToolCall, ToolSpec
from pacenote.models.chat_model import ChatModel
from pacenote.models.providers import connect
from pacenote.pipeline.answers import schema_of
from pacenote.pipeline.review.findings import Findings
from support.programs import free_port, require, serving

ADD = "def add(a, b):\n    return‸\n"


@pytest.fixture(scope="module")
def llama_server(tiny):
    port = free_port()
    command = [require("llama-server"), "-m", tiny, "--host", "127.0.0.1", "--port", str(port), "-c", "1024", "-t", "2"]
    with serving([*command, "--parallel", "1", "--api-key", "k3y"], f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def ollama(tiny, tmp_path_factory):
    program, home, address = require("ollama"), tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    env = {"OLLAMA_HOST": address, "HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_NO_CLOUD": "1"}
    (home / "Modelfile").write_text(f"FROM {tiny}\n")
    with serving([program, "serve"], f"http://{address}/api/version", env):
        subprocess.run([program, "create", "tiny"], cwd=home, env=os.environ | env, check=True, capture_output=True)
        yield f"http://{address}"


@pytest.fixture
def use(settings_file, monkeypatch):
    monkeypatch.setenv("KEY", "k3y")

    def write(**table):
        lines = (
            f"{key} = {json.dumps(value)}" for key, value in ({"api_key_env": "KEY", "threads": 2} | table).items()
        )
        completion = '[completion]\nmodel = "m"\ndrafts = false\nmax_tokens = 24\n'
        settings_file.write_text(completion + "[models.m]\n" + "\n".join(lines))

    return write


def test_the_converted_model_tokenizes_as_the_original_does(llama_server):
    original = Tokenizer.from_file(huggingface_hub.try_to_load_from_cache(PRESETS["tiny"], "tokenizer.json"))
    text = "def größe(n):\n\treturn n * 1024  # 🎉 isn't <|im_end|>\n\n"
    reply = httpx.post(
        f"{llama_server}/tokenize", json={"content": text}, headers={"x-api-key": "k3y"}, trust_env=False
    )
    assert reply.json()["tokens"] == original.compile().encode(text).ids


async def test_llama_cpp(llama_server, use, typist):
    use(provider="llamacpp", url=llama_server)
    answer = await typist.open("a.py", ADD).ask(invoked=True)
    assert (answer.suggestion.text, answer.explanation.format) == (" a + b", "prefix")


async def test_llama_cpp_heals_a_half_typed_word_and_computes_only_what_is_new(llama_server, use, typist):
    use(provider="llamacpp", url=llama_server)
    await typist.open("a.py", "def add(a, b):\n    ‸\n").ask(invoked=True)
    answer = await typist.type("retu").ask(invoked=True)
    assert answer.suggestion.text == "rn a + b"
    assert answer.explanation.timings["promptTokensComputed"] <= 2


@pytest.mark.parametrize("typed", ['x = "', "x = '\\", "\t", "x = [{"])
async def test_llama_cpp_accepts_any_fragment_in_the_grammar(typed, llama_server, use, typist):
    use(provider="llamacpp", url=llama_server)
    answer = await typist.open("a.py", typed + "‸").ask(invoked=True)
    assert answer.error is None and answer.explanation.forced and answer.explanation.raw


async def test_llama_cpp_with_a_file_larger_than_its_context(llama_server, use, typist):
    use(provider="llamacpp", url=llama_server)
    answer = await typist.open("a.py", "# 𓀀𓀁𓀂𓀃𓀄𓀅𓀆𓀇\n" * 500 + ADD).ask(invoked=True)
    assert answer.error is None and answer.explanation.raw


async def test_llama_cpp_with_the_wrong_key(llama_server, use, typist, monkeypatch):
    use(provider="llamacpp", url=llama_server)
    monkeypatch.setenv("KEY", "wrong")
    assert "refused the API key (401). Check $KEY." in str((await typist.open("a.py", ADD).ask()).error)


async def test_ollama(ollama, use, typist):
    use(provider="ollama", url=ollama, name="tiny")
    answer = await typist.open("a.py", ADD).ask(invoked=True)
    assert (answer.suggestion.text, answer.explanation.format) == (" a + b", "prefix")


async def test_ollama_refuses_a_long_prompt_rather_than_cutting_it_and_gets_a_shorter_one(ollama, use, typist):
    use(provider="ollama", url=ollama, name="tiny", context_tokens=1024)
    answer = await typist.open("a.py", "# 𓀀𓀁𓀂𓀃𓀄𓀅𓀆𓀇\n" * 500 + ADD).ask(invoked=True)
    assert answer.error is None and answer.explanation.prompt.count("𓀀") * 32 < 1024


async def test_ollama_without_the_model(ollama, use, typist):
    use(provider="ollama", url=ollama, name="absent")
    assert "Run `ollama pull absent`" in str((await typist.open("a.py", ADD).ask()).error)


async def test_the_openai_completions_route(llama_server, use, typist):
    use(provider="openai", url=f"{llama_server}/v1", format="prefix")
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"


@pytest.mark.parametrize(
    ("server", "provider"),
    [("llama_server", "llamacpp"), ("llama_server", "openai"), ("llama_server", "anthropic"),
     ("ollama", "ollama"), ("ollama", "openai"), ("ollama", "anthropic")],
)  # fmt: skip
async def test_the_chat_routes(server, provider, request, use, typist):
    use(provider=provider, url=request.getfixturevalue(server) + "/v1", name="tiny", format="chat")
    answer = await typist.open("a.py", ADD).ask(invoked=True)
    assert answer.error is None and answer.explanation.raw.strip()


@pytest.mark.parametrize(
    ("server", "provider", "route"),
    [("llama_server", "llamacpp", ""), ("llama_server", "openai", "/v1"), ("ollama", "ollama", "")],
)
async def test_each_server_rates_its_tokens(server, provider, route, request, use, typist):
    use(provider=provider, url=request.getfixturevalue(server) + route, name="tiny", format="prefix")
    answer = await typist.open("a.py", ADD).ask()
    assert answer.suggestion.text == " a + b"
    assert 0.3 < joint(answer.answer.rated.within(0, len(" a + b"))) < 1


async def reply_from(url, provider, asked):
    settings = ModelSettings(provider=provider, url=f"{url}/v1", name="tiny", api_key_env="KEY", threads=2)
    model = ChatModel("m", settings, connect(settings, print))
    try:
        await model.prepare()
        return model, await model.reply(asked)
    finally:
        await model.close()


@pytest.mark.parametrize(("server", "provider"), [("llama_server", "llamacpp"), ("ollama", "ollama")])
async def test_each_server_says_that_tiny_takes_no_tools_and_holds_it_to_a_schema(server, provider, request, use):
    schema = {
        "type": "object",
        "properties": {"name": {"const": "go"}},
        "required": ["name"],
        "additionalProperties": False,
    }
    asked = ChatRequest("Be brief.", (Message("user", "Hi"),), 40, schema=schema)
    model, reply = await reply_from(request.getfixturevalue(server), provider, asked)
    assert (model.takes_tools, json.loads(reply.text), reply.spent.estimated) == (False, {"name": "go"}, False)
    review = replace(asked, max_tokens=12, schema=schema_of(Findings, bounded=True))
    _, reply = await reply_from(request.getfixturevalue(server), provider, review)
    assert "".join(reply.text.split()).startswith('{"findings"')  # white space may take all the other tokens


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_llama_cpp_takes_a_history_of_tool_calls_in_either_dialect(provider, llama_server, use):
    call, tool = (
        ToolCall("abc123def", "look", {"at": "a"}),
        ToolSpec("look", "Looks.", {"type": "object", "properties": {}}),
    )
    messages = Message("user", "Look."), Message("assistant", "", (call,)), Message("tool", "word " * 40, (call,))
    _, reply = await reply_from(llama_server, provider, ChatRequest("Be brief.", messages, 2, tools=(tool,)))
    assert reply.spent.prompt_tokens > 40 and not reply.spent.estimated


@pytest.mark.parametrize("server", ["llama_server", "ollama"])
async def test_the_responses_api(server, request, use):
    url = f"{request.getfixturevalue(server)}/v1"
    settings = ModelSettings(provider="openai", url=url, name="tiny", api="responses", api_key_env="KEY")
    model, call = ChatModel("m", settings, connect(settings, print)), ToolCall("c1", "read_file", {"path": "a"})
    history = (Message("user", "Read a."), Message("assistant", "", (call,)), Message("tool", "Hello", (call,)))
    for messages, thinks in ((history[:1], False), (history, True)):
        reply = await model.reply(ChatRequest("Be brief.", messages, 16, thinks=thinks))
        assert reply.text and reply.spent.prompt_tokens and not reply.spent.estimated
    await model.close()


async def test_ollamas_models_are_found_and_named(ollama, use, typist, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama.removeprefix("http://"))
    assert (await discovery.examine("ollama", discovery.usual_url("ollama"))).count == 1
    use(provider="ollama", url=ollama, name="gone")
    assert "serves now include tiny:latest" in (await typist.open("a.py", ADD).ask(invoked=True)).explanation.reason


async def test_doctor_gets_a_tool_call_from_a_real_model(llama_server, use, settings_file):
    use(provider="llamacpp", url=llama_server)
    settings_file.write_text('chat.model = "m"\n' + settings_file.read_text())
    check = await chat_check(Configuration().load(None).settings, lambda _: None)
    assert (check.result, check.message) == ("ok", "m calls a tool, held to a schema.")
