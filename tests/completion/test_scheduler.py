"""What the engine is asked to do, and when. Its speed is what the scripted server reports."""

import asyncio

import pytest

from pacenote.completion import session
from pacenote.completion.generation import scheduler
from pacenote.completion.prompt import planner, sizing
from pacenote.config.schema import ModelSettings
from pacenote.models.providers import is_paid
from pacenote.models.tokens import count_tokens
from support.scripted import STALL, Plain
from support.typist import soon

LONG = "".join(f"value{n} = compute({n})\n" for n in range(900)) + "‸\n" + "done()\n" * 300
CPU, GPU = 125, 5000


@pytest.fixture
def engine(model, settings_file, monkeypatch):
    monkeypatch.setattr(session, "REST_SECONDS", 0)

    def reading(tokens_a_second, extra=""):
        settings_file.write_text(model.settings(provider="llamacpp", extra=extra))
        model.timings = {"prompt_n": tokens_a_second, "cache_n": 0, "prompt_ms": 1000}
        return model

    return reading


@pytest.fixture
def patience(monkeypatch):
    """Sets how long the user must be idle before the prompt grows."""

    def of(seconds):
        usual = planner.Planner._idle_seconds

        async def idle_seconds(*arguments):
            return None if await usual(*arguments) is None else seconds

        monkeypatch.setattr(planner.Planner, "_idle_seconds", idle_seconds)

    return of


def sizes(model):
    return [count_tokens(asked.body["prompt"]) for asked in model.asked]


def is_warming(asked):
    return asked.body.get("n_predict") == 0


async def settled(typist):
    """Until the scheduler has nothing left to do."""
    await asyncio.sleep(0.05)
    scheduler = typist.session.services.scheduler
    await soon(lambda: not scheduler._generation and (not scheduler._preparing or scheduler._preparing.done()))


async def test_a_resting_cursor_has_the_very_prompt_read_that_typing_then_needs(engine, typist, patience):
    patience(600)
    model = engine(CPU)
    typist.open("a.py", LONG).rest()
    await soon(lambda: model.asked)
    await typist.type("x = 1").ask()
    warm, typed = model.asked
    assert is_warming(warm) and sizes(model)[0] <= sizing.FIRST_TOKENS
    assert typed.body["prompt"] == warm.body["prompt"] + "x = 1"


async def test_the_prompt_grows_while_idle_and_then_the_work_stops(engine, typist, patience):
    patience(0)
    model = engine(CPU)
    typist.open("a.py", LONG).rest()
    await soon(lambda: model.asked)
    await settled(typist)
    assert all(map(is_warming, model.asked)) and len(model.asked) == 4
    assert sizes(model) == sorted(sizes(model)) and 1500 < sizes(model)[-1] <= 2048
    grown = model.prompt
    await typist.type("1").ask()
    assert model.prompt == grown + "1"


async def test_a_keystroke_interrupts_growth_and_gets_a_prompt_that_is_quick_to_read(engine, typist, patience):
    patience(0)
    model = engine(CPU)
    model.says("", "", [STALL], "")
    typist.open("a.py", LONG).rest()
    await soon(lambda: len(model.asked) == 3)
    await typist.type("1").ask()
    await soon(model.asked[2].hung_up.is_set)
    assert sizes(model)[3] <= sizing.FIRST_TOKENS < sizes(model)[1]


@pytest.mark.parametrize(("speed", "least", "most"), [(CPU, 200, 256), (700, 500, 700), (GPU, 1400, 2048)])
async def test_a_new_prompt_is_sized_by_the_measured_speed(speed, least, most, engine, typist, patience):
    patience(600)
    model = engine(speed)
    await typist.open("a.py", LONG).ask()
    await typist.open("b.py", LONG).ask()
    assert least < sizes(model)[-1] <= most


async def test_moving_a_few_lines_keeps_what_the_engine_has_read(engine, typist, patience):
    patience(0)
    model = engine(CPU)
    (await typist.open("a.py", LONG).indexed()).rest()
    await soon(lambda: model.asked)
    await settled(typist)
    start = model.prompt.partition("<|fim_suffix|>")[0]
    typist.point = typist.document.point(typist.point.row + 3, 2)
    await typist.ask()
    assert model.prompt.startswith(start + "\ndone()\ndone()\n<|fim_suffix|>ne()")


async def test_what_follows_is_ready_before_the_accept(engine, typist):
    model = engine(GPU)
    model.says("first()\nunused", "()\nsecond()\nunused", "")
    assert await typist.open("a.py", "‸\n").ghost() == "first()"
    assert await typist.type("fi").ghost() == "rst()"
    await settled(typist)
    assert len(model.asked) == 2 and model.asked[1].body["prompt"].endswith("<|fim_middle|>first")
    answer = await typist.type("rst()").ask(on_change=print)
    assert answer.suggestion.text.strip() == "second()"


async def test_leaving_the_suggestion_stops_what_was_to_follow(engine, typist):
    model = engine(GPU)
    model.says("first()", [STALL], "")
    await typist.open("a.py", "‸\n").ask()
    await soon(lambda: len(model.asked) == 2)
    await typist.type("z").ask()
    await soon(model.asked[1].hung_up.is_set)


@pytest.mark.parametrize(("extra", "requests"), [("paid = true", 1), ("paid = true\nspeculate = true", 3)])
async def test_a_paid_api_is_asked_for_nothing_in_advance_unless_the_user_wants_it(
    extra, requests, engine, typist, patience
):
    patience(0)
    model = engine(GPU, extra)
    model.says(lambda body: "" if "first" in body["prompt"] else "first()")
    (await typist.open("a.py", "‸\n").indexed()).rest()
    await settled(typist)
    await typist.ask()
    await settled(typist)
    assert len(model.asked) == requests


async def test_a_paid_api_is_asked_once_for_a_burst_of_keys(engine, typist, monkeypatch):
    monkeypatch.setattr(scheduler, "SHORTEST_WAIT", 2)
    model = engine(GPU, "paid = true")
    typist.open("a.py", "‸\n")
    for key in "x = 1":
        await typist.type(key).ask(on_change=print)
        await asyncio.sleep(0.02)
    await settled(typist)
    assert [asked.body["prompt"][-5:] for asked in model.asked] == ["x = 1"]


@pytest.mark.parametrize(("gap", "wait"), [(0.1, 0.15), (0.4, 0.6), (0.01, 0.1), (5, 0.3)])
def test_the_wait_follows_the_typists_pace(gap, wait):
    assert scheduler.debounce([gap * n for n in range(9)]) == pytest.approx(wait)


@pytest.mark.parametrize(
    ("settings", "paid"),
    [
        ({"provider": "embedded"}, False),
        ({"provider": "llamacpp", "url": "http://box:1"}, False),
        ({"provider": "ollama", "name": "big:cloud"}, True),
        ({"provider": "openai"}, True),
        ({"provider": "openai", "url": "http://localhost:1"}, False),
        ({"provider": "anthropic", "name": "m"}, True),
        ({"provider": "mistral", "name": "m", "paid": False}, False),
    ],
)
def test_who_is_paid(settings, paid):
    assert is_paid(ModelSettings(**settings)) is paid


async def test_a_cursor_at_rest_in_an_excluded_file_sends_nothing(engine, typist):
    model = engine(GPU)
    typist.open(".env", "KEY=‸").rest()
    await settled(typist)
    assert not model.asked and typist.board.status.state == "excluded"


async def test_a_failure_while_warming_is_in_the_status(engine, typist):
    engine(GPU).says(Plain(500))
    typist.open("a.py", "‸").rest()
    await soon(lambda: "answered 500" in typist.board.status.message)
