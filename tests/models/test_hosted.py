"""The hosted APIs, against a scripted server. Each vendor's SDK makes the same call, as a check on ours."""

import anthropic
import openai
import pytest
from mistralai.client import Mistral

from pacenote.config.schema import ModelSettings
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
        ("openai", "", "gpt-4.1-mini", "chat"),
        ("openai", "https://api.deepseek.com/beta", "deepseek-coder", "suffix-field"),
        ("mistral", "", "codestral-latest", "suffix-field"),
        ("mistral", "", "mistral-small-latest", "chat"),
    ],
)
async def test_the_format_follows_from_the_name_with_no_request(provider, url, name, expected):
    model = connect(ModelSettings(provider=provider, url=url, name=name), print)
    assert (await model.traits()).format == expected
    await model.close()


async def test_a_server_with_one_model_needs_no_name(model):
    model.pages["/models"] = {"data": [{"id": "starcoder2"}]}
    await events_from(TEXT, provider="openai", url=model.url)
    assert model.asked[0].body["model"] == "starcoder2"


async def test_llama_cpp_with_a_renamed_model_is_recognised_by_its_vocabulary(model):
    model.pages["/props"] = {"model_path": "/qwen-coder/blobs/sha256-00"}
    model.pages["/tokenize"] = lambda body: {"tokens": [1] if body["content"] == "<fim_middle>" else [1, 2, 3]}
    provider = connect(ModelSettings(provider="llamacpp", url=model.url), print)
    assert (await provider.traits()).format == "starcoder"
    await provider.close()
