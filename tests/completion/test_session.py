"""The cache, and what happens to a generation while the user types."""

import asyncio
import gc
import random
import weakref

import pytest

from pacenote.completion.generation import scheduler
from support.scripted import BREAK, STALL
from support.typist import soon


async def test_typing_along_and_deleting_back_cost_no_call(model, typist):
    model.says("sum(prices)")
    assert await typist.open("a.py", "total = ‸\n").ghost() == "sum(prices)"
    assert await typist.type("su").ghost() == "m(prices)"
    assert await typist.type("x").type("", deleting=2).ghost() == "um(prices)"
    assert await typist.type("um(prices)").type("", deleting=3).ghost() == "es)"
    assert len(model.asked) == 1


async def test_typing_along_with_auto_closed_brackets_always_ends_in_the_same_file(model, typist):
    line, rng = 'pick(rows[0], {"k": f(1)}).name', random.Random(2)
    model.says(line)
    pairs = {"(": ")", "[": "]", "{": "}"}
    for stop in rng.sample(range(1, len(line)), 15):
        await typist.open("a.py", "x = ‸\ny = 1\n").ask()
        for key in line[:stop]:
            typist.type(key, closers=pairs.get(key, ""), replacing=key in pairs.values())
        assert await typist.accept() == f"x = {line}\ny = 1\n"
    assert not any(asked.body["prompt"].endswith(tuple(line[:n] for n in range(1, len(line)))) for asked in model.asked)


async def test_the_cache_is_keyed_on_both_sides(model, typist):
    model.says("1", "2", "3")
    places = ["a = 0\nx = ‸\nb = 0\n", "a = 0\nx = ‸\nc = 0\n", "d = 0\nx = ‸\nb = 0\n"]
    assert [await typist.open("a.py", text).ghost() for text in places * 2] == ["1", "2", "3"] * 2
    assert len(model.asked) == 3


async def test_an_invoked_request_asks_again(model, typist):
    model.says("1", "2")
    typist.open("a.py", "x = ‸\n")
    assert [await typist.ghost(), await typist.ghost(invoked=True), await typist.ghost()] == ["1", "2", "2"]


async def test_new_settings_empty_the_cache(model, settings_file, typist):
    model.says("1", "2")
    await typist.open("a.py", "x = ‸\n").ask()
    settings_file.write_text(model.settings("starcoder"))
    assert await typist.ghost() == "2"


async def test_typing_along_a_stream_keeps_it(model, typist):
    model.says(["first()\n", STALL, "    second()\n"])
    grown = []
    await typist.open("a.py", "def f():\n    ‸\n").ask(on_change=grown.append)
    await soon(lambda: grown)
    assert (await typist.type("fi").ask(on_change=grown.append)).suggestion.text == "rst()"
    model.resume.set()
    await soon(lambda: grown[-1].suggestion.final)
    assert grown[-1].suggestion.text == "rst()\n    second()"
    assert len(model.asked) == 1


async def test_diverging_closes_the_connection_and_the_old_request_gets_nothing(model, typist):
    model.says(["fir", STALL], "ero")
    old = asyncio.create_task(typist.open("a.py", "x = ‸\n").ghost())
    await soon(lambda: model.asked)
    assert await typist.type("z").ghost() == "ero"
    assert await old == ""
    await soon(model.asked[0].hung_up.is_set)


async def test_an_edit_with_no_request_after_it_stops_the_model(model, typist):
    model.says([STALL])
    old = asyncio.create_task(typist.open("a.py", "x = ‸\n").ghost())
    await soon(lambda: model.asked)
    typist.type("z")
    assert await old == ""
    await soon(model.asked[0].hung_up.is_set)


async def test_the_explanation_names_the_filter_that_dropped_the_answer(model, typist):
    model.says("<fim_pad>")
    answer = await typist.open("a.py", "x = ‸\n").ask()
    assert answer.source == "none"
    assert "special_tokens" in answer.explanation.reason
    assert [step.name for step in answer.explanation.filters if step.changed] == ["special_tokens"]


async def test_a_request_is_answered_when_another_files_settings_stop_its_generation(model, typist):
    model.says([STALL])
    waiting = asyncio.create_task(typist.open("a.py", "x = ‸\n").ghost(invoked=True))
    await soon(lambda: model.asked)
    typist.write({"inner/.pacenote.toml": "[privacy]\nexclude = ['z']"}).open("inner/b.py", "‸")
    assert await waiting == ""


@pytest.mark.parametrize("ending", [STALL, BREAK], ids=["cancelled", "failed"])
async def test_an_ended_generation_is_freed_without_the_cycle_collector(ending, model, typist, monkeypatch):
    """What holds it also holds the index of its moment, and full collections are rare in a large project."""
    living, make, grown = weakref.WeakSet(), scheduler.Generation, []
    monkeypatch.setattr(scheduler, "Generation", lambda *given: living.add(made := make(*given)) or made)
    model.says(["first()\n", ending])
    gc.disable()
    try:
        await typist.open("a.py", "def f():\n    ‸\n").ask(on_change=grown.append)
        assert len(living) == 1
        await soon(lambda: grown and (ending is STALL or grown[-1].error))
        typist.close()
        await soon(lambda: not living, seconds=10)
    finally:
        gc.enable()
