"""A failing model server gives one status with the cause and the remedy, and needs no restart afterwards."""

import pytest

from support.programs import free_port
from support.scripted import BREAK, STALL, Plain, ScriptedModel

FAULTS = {
    "slow": ([STALL], "error", "was silent for 1 s. Use a smaller model, or raise timeout_seconds"),
    "loading": (Plain(503, {"error": {"message": "Loading model"}}), "loading", "is loading its model"),
    "rate-limited": (Plain(429, "", {"Retry-After": "0"}), "error", "rate-limiting"),
    "unauthorised": (Plain(401), "error", "refused the API key (401). Set api_key_env"),
    "cut off": (["half an ans", BREAK], "error", "broke off in mid-answer"),
    "error in the stream": (["a", {"error": {"message": "out of memory"}}], "error", "(out of memory)"),
    "a web page": (Plain(200, "<html>\n<p>Sign in</p>\n</html>"), "error", "Check url and provider"),
    "another API": (Plain(200, {"greeting": "hello"}), "error", "Check url and provider"),
    "unknown model": (Plain(404, {"error": {"message": "no such model"}}), "error", "404 (no such model). Check"),
    "redirect": (Plain(307, "", {"Location": "/elsewhere"}), "error", "answered 307"),
}


@pytest.mark.parametrize("provider", ["openai", "llamacpp"])
@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_and_the_recovery(fault, provider, model, settings_file, typist):
    answer, state, words = FAULTS[fault]
    settings_file.write_text(model.settings(provider=provider, extra="timeout_seconds = 1" if fault == "slow" else ""))
    model.says(answer)
    await typist.open("a.py", "x = 1‸\n").indexed()  # or the end of indexing would repeat the status
    for _ in range(2):
        assert await typist.accept(invoked=True) == "x = 1\n"
    assert [status.state for status in typist.statuses if status.state not in ("ready", "thinking")] == [state]
    assert words in typist.board.status.message and model.url in typist.board.status.message
    model.says("0")
    assert await typist.ghost(invoked=fault == "unauthorised") == "0"
    assert typist.board.status.state == "ready"


async def test_a_server_that_is_down_and_then_comes_up(settings_file, typist):
    port = free_port()
    settings_file.write_text(
        f'[completion]\nmodel = "m"\n[models.m]\nprovider = "llamacpp"\nurl = "http://127.0.0.1:{port}"'
    )
    assert await typist.open("a.py", "x = 1‸\n").ghost() == ""
    assert (
        typist.board.status.message
        == f"Cannot connect to http://127.0.0.1:{port}. Start the model server, or correct url."
    )
    with ScriptedModel(port) as model:
        model.says("0")
        assert await typist.ghost() == "0"
    assert typist.board.status.state == "ready"


@pytest.mark.parametrize("retry_after", ["120", "Fri, 01 Jan 2100 00:00:00 GMT"])
async def test_typing_does_not_hammer_a_server_that_asked_for_a_pause(retry_after, model, typist):
    model.says(Plain(429, "", {"Retry-After": retry_after}), "0")
    await typist.open("a.py", "x = ‸\n").ask()
    assert "rate-limiting" in (await typist.type("1").ask()).explanation.reason
    assert len(model.asked) == 1
    assert await typist.ghost(invoked=True) == "0"


async def test_a_prompt_that_is_too_long_is_shortened(model, typist):
    too_long = Plain(400, {"error": {"type": "exceed_context_size_error", "message": "too big"}})
    model.says(lambda body: too_long if len(body["prompt"]) > 2000 else "1")
    assert await typist.open("a.py", "value = compute(2)\n" * 900 + "x = ‸").ghost() == "1"
    assert typist.board.status.state == "ready"
