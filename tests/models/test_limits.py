"""Past a limit, a model's server is hung up on, once, with a message that names the limit."""

from itertools import count, repeat
from types import SimpleNamespace

import pytest

from pacenote.errors import ModelError
from pacenote.models import endpoint
from pacenote.models.base import ChatRequest, Message
from support.scripted import Call, Plain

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


async def test_a_huge_description_of_a_model(chat_with, model):
    model.pages["/props"] = Plain(200, CHUNK * 200, {"Content-Length": 10**12})
    with pytest.raises(ModelError, match="8,000,000 bytes"):
        await chat_with("llamacpp").prepare()


async def test_the_largest_answer_may_come_escaped_in_one_line_and_is_shown_whole(chat_with, model):
    shown = []
    model.says([b'data: {"choices": [{"delta": {"content": "' + b"\\u00e9" * 999_998 + b'"}}]}\n', "a", "b"])
    reply = await chat_with("openai").reply(ASKED, shown.append)
    assert len(reply.text) == 1_000_000 and reply.text.endswith("éab") and shown[-1] == reply.text
