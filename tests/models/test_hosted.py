"""The hosted APIs, against a scripted server. Each vendor's SDK makes the same call, as a check on ours."""

import anthropic
import openai
import pytest
from mistralai.client import Mistral

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models.base import ChatRequest, Counted, Finish, Message, Piece, TextRequest
from pacenote.models.providers import connect
from support.scripted import Plain

ANSWER = "a\u2028b\f🎉\n"
CHAT = ChatRequest("Be brief.", (Message("user", "Hi"),), 9)
TEXT = TextRequest("P", 9, suffix="S")
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
COMMON = {"model": "m", "max_tokens": 9}


def by_openai_chat(url):
    with openai.OpenAI(base_url=url, api_key="k3y") as sdk:
        chunks = sdk.chat.completions.create(messages=MESSAGES, temperature=0, stream=True, **COMMON)
        return [chunk.choices[0].delta.content for chunk in chunks]


def by_openai_text(url):
    with openai.OpenAI(base_url=url, api_key="k3y") as sdk:
        chunks = sdk.completions.create(prompt="P", suffix="S", temperature=0, stream=True, **COMMON)
        return [chunk.choices[0].text for chunk in chunks]


def by_anthropic(url):
    with anthropic.Anthropic(base_url=url, api_key="k3y") as sdk:
        events = sdk.messages.create(system="Be brief.", messages=MESSAGES[1:], stream=True, **COMMON)
        return [event.delta.text for event in events if event.type == "content_block_delta"]


def by_mistral_fim(url):
    with Mistral(server_url=url, api_key="k3y") as sdk:
        events = sdk.fim.stream(prompt="P", suffix="S", temperature=0, **COMMON)
        return [event.data.choices[0].delta.content for event in events]


def by_mistral_chat(url):
    with Mistral(server_url=url, api_key="k3y") as sdk:
        return [
            event.data.choices[0].delta.content for event in sdk.chat.stream(messages=MESSAGES, temperature=0, **COMMON)
        ]


async def events_from(request, **settings):
    provider = connect(ModelSettings(**settings), print)
    try:
        await provider.traits()
        return [event async for event in provider.stream(request)]
    finally:
        await provider.close()


@pytest.mark.parametrize(
    ("provider", "path", "asked", "sdk"),
    [
        ("openai", "/v1", CHAT, by_openai_chat),
        ("openai", "/beta", TEXT, by_openai_text),
        ("anthropic", "", CHAT, by_anthropic),
        ("mistral", "", TEXT, by_mistral_fim),
        ("mistral", "", CHAT, by_mistral_chat),
    ],
)
async def test_we_ask_and_read_as_the_vendors_sdk_does(provider, path, asked, sdk, model, monkeypatch):
    monkeypatch.setenv("KEY", "k3y\n")
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    model.says([ANSWER])
    events = await events_from(asked, provider=provider, url=model.url + path, name="m", api_key_env="KEY")
    assert [event for event in events if not isinstance(event, Counted)] == [Piece(ANSWER), Finish()]
    assert "".join(sdk(model.url + path)) == ANSWER
    ours, theirs = model.asked
    theirs.body.pop("top_p", None)  # a default that Mistral's SDK spells out
    assert (ours.path, ours.body) == (theirs.path.partition("#")[0], theirs.body)
    for header in ("authorization", "x-api-key", "anthropic-version"):
        assert ours.headers.get(header) == theirs.headers.get(header)


async def test_a_reasoning_model_is_asked_again_in_the_way_it_wants(model):
    refusal = {"error": {"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}
    model.says(Plain(400, refusal), "ok")
    assert await events_from(CHAT, provider="openai", url=model.url, name="o") == [Piece("ok"), Finish()]
    assert model.asked[1].body.keys() == {"model", "messages", "stream", "max_completion_tokens"}


async def test_no_more_than_four_stops_are_sent(model, typist):
    await typist.open("a.py", "x = ‸").ask()
    assert model.asked[0].body["stop"] == ["<|endoftext|>", "<|file_sep|>", "<|fim_pad|>", "<|im_end|>"]


@pytest.mark.parametrize(
    ("provider", "url", "name", "expected"),
    [
        ("openai", "http://127.0.0.1:1", "Qwen/Qwen2.5-Coder-7B", "qwen"),
        ("openai", "http://127.0.0.1:1", "bigcode/starcoder2-3b", "starcoder"),
        ("openai", "http://127.0.0.1:1", "deepseek-coder-1.3b-base", "deepseek"),
        ("openai", "http://127.0.0.1:1", "CodeLlama-7b-hf", "codellama"),
        ("openai", "http://127.0.0.1:1", "codegemma-2b", "codegemma"),
        ("openai", "http://127.0.0.1:1", "Codestral-22B", "codestral"),
        ("openai", "http://127.0.0.1:1", "Mellum-4b-base", "mellum"),
        ("openai", "http://127.0.0.1:1", "Seed-Coder-8B-Base", "seed-coder"),
        ("openai", "http://127.0.0.1:1", "CodeQwen1.5-7B", "codeqwen"),
        ("openai", "http://127.0.0.1:1", "ibm-granite/granite-4.0-h-micro-base", "granite"),
        ("openai", "https://openrouter.ai/api/v1", "qwen/qwen3-coder", "chat"),
        ("openai", "", "gpt-6-luna", "chat"),
        ("openai", "https://api.deepseek.com/beta", "deepseek-coder", "suffix-field"),
        ("mistral", "", "codestral-latest", "suffix-field"),
        ("mistral", "", "mistral-small-latest", "chat"),
    ],
)
async def test_the_format_follows_from_the_name_where_the_server_says_nothing(provider, url, name, expected):
    model = connect(ModelSettings(provider=provider, url=url, name=name), print)
    assert (await model.traits()).format == expected
    await model.close()


async def test_a_server_with_one_model_needs_no_name(model):
    model.pages["/models"] = {"data": [{"id": "starcoder2"}]}
    await events_from(TEXT, provider="openai", url=model.url)
    assert model.asked[0].body["model"] == "starcoder2"


@pytest.mark.parametrize(
    ("file", "tokens", "expected"),
    [
        ("sha256-00", ["<fim_middle>"], "starcoder"),
        ("mellum.gguf", ["<fim_middle>"], "mellum"),
        ("qwen-coder.gguf", ["<fim_middle>", "<reponame>", "<file_sep>"], "codeqwen"),
        ("starcoder.gguf", ["<|fim_middle|>", "<|reponame|>"], "granite"),
        ("codellama.gguf", [], "codellama"),
    ],
)
async def test_llama_cpps_vocabulary_counts_before_the_files_name(file, tokens, expected, model):
    model.pages["/props"] = {"model_path": f"/qwen-coder/{file}"}
    model.pages["/tokenize"] = lambda body: {"tokens": [1] if body["content"] in tokens else [1, 2, 3]}
    provider = connect(ModelSettings(provider="llamacpp", url=model.url), print)
    assert (await provider.traits()).format == expected
    await provider.close()


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ({"model_info": {"general.basename": "granite-4.0"}}, "granite"),
        ({"capabilities": ["insert"], "template": "<fim_prefix>{{ .Prompt }}<fim_middle>"}, "suffix-field"),
        ({"capabilities": ["insert"], "template": "<|fim_prefix|>{{ .Prompt }}<|fim_middle|>"}, "qwen"),
    ],
)
async def test_what_ollama_shows_counts_before_the_tag(shown, expected, model):
    model.pages["/api/show"] = shown
    provider = connect(ModelSettings(provider="ollama", url=model.url, name="qwen-coder"), print)
    assert (await provider.traits()).format == expected
    await provider.close()


async def test_the_model_behind_an_alias_counts_before_the_alias(model):
    model.pages["/models"] = {"data": [{"id": "qwen-coder", "root": "bigcode/starcoder2-3b", "max_model_len": 900}]}
    provider = connect(ModelSettings(provider="openai", url=model.url, name="qwen-coder"), print)
    traits = await provider.traits()
    assert (traits.format, traits.context_tokens) == ("starcoder", 900)
    await provider.close()


@pytest.mark.parametrize("refusal", [Plain(404), Plain(400, {"error": {"message": "This is a chat model."}})])
async def test_a_server_with_only_chat_is_asked_through_chat(refusal, model, settings_file, typist):
    settings_file.write_text(model.settings(format="auto").replace('name = "scripted"', 'name = "qwen3-coder"'))
    model.says(refusal, "compute()")
    assert (await typist.open("a.py", "x = ‸").ask(invoked=True)).suggestion.text == "compute()"
    assert [asked.path for asked in model.asked] == ["/v1/completions", "/v1/chat/completions"]


@pytest.mark.parametrize(
    ("provider", "refusal", "gone"),
    [
        (
            "openai",
            Plain(404, {"error": {"message": "The model `m-1` has been deprecated."}}),
            {"shutdown_date": "2027-01-14"},
        ),
        (
            "openai",
            Plain(404, [{"error": {"message": "models/m-1 is no longer available; model not found"}}]),
            {"id": "m-tts"},
        ),
        ("anthropic", Plain(404, {"error": {"message": "model: m-1"}}), {"lifecycle": "deprecated"}),
        ("mistral", Plain(400, {"message": "Invalid model: m-1"}), {"deprecation": "2027-01-31T00:00:00Z"}),
    ],
)
async def test_a_retired_model_gets_a_message_that_names_living_ones(provider, refusal, gone, model):
    model.pages["/v1/models"] = {"data": [{"id": "m-2"} | gone, {"id": "m-3"}]}
    model.says(refusal)
    with pytest.raises(ModelError, match=r"m-1.*serves now include m-3\.$"):
        await events_from(CHAT, provider=provider, url=f"{model.url}/v1", name="m-1")
