"""Past a limit, a model's server is hung up on, once, with a message that names the limit."""

import asyncio
import time
from itertools import count, repeat
from types import SimpleNamespace

import pytest

from pacenote.errors import ModelError
from pacenote.models import endpoint
from pacenote.models.base import ChatRequest, Message
from support.scripted import DRIPS, STALL, Call, Drip, Plain

ASKED = ChatRequest("Be brief.", (Message("user", "Hi"),), 9)
CHUNK, DEEP = "x" * 50_000, "[" * 200_000


def calling(arguments):
    return {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": arguments}}]}}]}


EXCESSES = {
    "endless text": (repeat(CHUNK), "1,000,000 characters"),
    "endless thoughts": (repeat({"choices": [{"delta": {"reasoning": CHUNK}}]}), "1,000,000 characters"),
    "endless arguments": (repeat(calling(CHUNK)), "1,000,000 characters"),
    "endless calls": (repeat(Call("look")), "200 tool calls"),
    "an endless line": (repeat(CHUNK.encode()), "8,000,000 bytes"),
    "a deep event": ([f"data: {DEEP}\n".encode()], "nesting of a message"),
}


@pytest.mark.parametrize("excess", EXCESSES)
async def test_an_answer_past_a_limit(excess, chat_with, model):
    answer, limit = EXCESSES[excess]
    model.says(answer)
    with pytest.raises(ModelError, match=limit):
        await chat_with("openai").reply(ASKED)
    assert len(model.asked) == 1


@pytest.mark.parametrize(
    ("name", "value", "limit"),
    [
        ("MOST_STREAM_LINES", 1000, "1,000 lines"),
        ("MOST_STREAM_BYTES", 1000, "1,000 bytes"),
        ("time", SimpleNamespace(monotonic=count(step=100).__next__), "900 s of keep-alives"),
    ],
)
async def test_an_endless_stream_that_says_nothing(name, value, limit, chat_with, model, monkeypatch):
    monkeypatch.setattr(endpoint, name, value)
    model.says(repeat(b": ping\n\n"))
    with pytest.raises(ModelError, match=limit):
        await chat_with("openai").reply(ASKED)


@pytest.mark.parametrize("body", [DEEP, CHUNK * 200], ids=["deep", "huge"])
async def test_only_the_start_of_an_error_is_read(body, chat_with, model):
    model.says(Plain(400, body, {"Content-Length": 10**12}))
    with pytest.raises(ModelError, match="answered 400") as failure:
        await chat_with("openai").reply(ASKED)
    assert len(str(failure.value)) < 400


@pytest.mark.parametrize("drip", DRIPS)
async def test_a_server_that_drips_meets_the_timeout_once(drip, chat_with, model):
    model.says(DRIPS[drip])
    model.pages["/props"] = DRIPS[drip]
    chat = chat_with("llamacpp", timeout_seconds=0.1)
    for asking in (chat.prepare(), chat.reply(ASKED)):
        with pytest.raises(ModelError, match=r"stalled or was silent for 0\.1 s"):
            await asking
    assert len(model.asked) <= 1


async def test_a_refused_key_is_named_though_the_rest_drips(chat_with, model):
    model.says(Drip(b"HTTP/1.1 401 No\r\n\r\n"))
    with pytest.raises(ModelError, match="refused the API key"):
        await chat_with("openai", timeout_seconds=0.5).reply(ASKED)


async def test_an_answer_that_keeps_coming_may_take_longer_than_the_timeout(chat_with, model, monkeypatch):
    def an_hour_passes(_):
        hours.append(3600)
        model.resume.set()

    loop, hours = asyncio.get_running_loop(), []
    monkeypatch.setattr(loop, "time", lambda: time.monotonic() + sum(hours))
    model.says(["a", STALL, "b"])
    assert (await chat_with("openai").reply(ASKED, an_hour_passes)).text == "ab"


PAGES = {
    "one line": Plain(200, "<!DOCTYPE html><title>Sign in</title>"),
    "many lines": Plain(200, "\r\n <html>\n<p>Sign in</p>\n</html>\n"),
    "a byte order mark": Plain(200, "\ufeff<html><style>p {}"),
    "known by its label": Plain(200, "Please <a href=/in>sign in</a>", {"Content-Type": "text/html; charset=utf-8"}),
}


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
@pytest.mark.parametrize("page", PAGES)
async def test_a_web_page_is_named_and_not_asked_for_again(page, provider, chat_with, model):
    model.says(PAGES[page])
    with pytest.raises(ModelError, match=r"answered with a web page \(HTML\)"):
        await chat_with(provider).reply(ASKED)
    assert len(model.asked) == 1


@pytest.mark.parametrize(
    ("body", "words", "tries"),
    [("OK", "does not answer as openai does", 1), ('data: {"choi', "broke off", 2), ("da", "broke off", 2)],
)
async def test_only_what_began_as_a_stream_has_broken_off(body, words, tries, chat_with, model):
    model.says(Plain(200, body))
    with pytest.raises(ModelError, match=words):
        await chat_with("openai").reply(ASKED)
    assert len(model.asked) == tries


async def test_a_stream_that_is_labelled_as_html_and_holds_some_is_read(chat_with, model):
    event = 'data: {"choices": [{"delta": {"content": "<html>"}, "finish_reason": "stop"}]}\n\n'
    model.says(Plain(200, event, {"Content-Type": "text/html"}))
    assert (await chat_with("openai").reply(ASKED)).text == "<html>"


async def test_a_huge_description_of_a_model(chat_with, model):
    model.pages["/props"] = Plain(200, CHUNK * 200, {"Content-Length": 10**12})
    with pytest.raises(ModelError, match="8,000,000 bytes"):
        await chat_with("llamacpp").prepare()


async def test_the_largest_answer_may_come_escaped_in_one_line_and_is_shown_whole(chat_with, model):
    shown = []
    model.says([b'data: {"choices": [{"delta": {"content": "' + b"\\u00e9" * 999_998 + b'"}}]}\n', "a", "b"])
    reply = await chat_with("openai").reply(ASKED, shown.append)
    assert len(reply.text) == 1_000_000 and reply.text.endswith("éab") and shown[-1] == reply.text
