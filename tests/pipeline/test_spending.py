"""Every request is counted, in its own report and in `pacenote stats`, however it ends."""

import asyncio

import pytest

from pacenote.config.layers import Configuration
from pacenote.models.base import ChatRequest, Message
from pacenote.models.chat_choice import ChatModels
from pacenote.models.tokens import count_tokens
from pacenote.usage import store
from support.agent import write
from support.programs import eventually
from support.scripted import BREAK, STALL, Plain
from support.steps import findings, pacenote

PRICED = "paid = true\ninput_price = 1000.0\noutput_price = 2000.0"
DOLLAR = {"choices": [], "usage": {"prompt_tokens": 800, "completion_tokens": 100}}
COMMANDS = {"chat": ("chat", "Hello"), "agent": ("agent", "Look"), "steps": ("review",)}


@pytest.fixture(autouse=True)
def paid(repo, model, settings_file, monkeypatch):
    monkeypatch.setattr("pacenote.models.chat_model.PAUSES", (0,))
    settings_file.write_text(model.chat_settings(extra=PRICED))
    write(repo, {"a.py": "x = 1\n"})


def counted(figure):
    return {name: figures[figure] for name, figures in pacenote("stats", "--json").json["by_feature"].items()}


def test_each_command_is_counted_under_its_feature(model, settings_file):
    model.says([*findings(), DOLLAR])
    for command in COMMANDS.values():
        pacenote(*command)
    assert counted("dollars") == dict.fromkeys(COMMANDS, 1) and "Cost             $3.00" in pacenote("stats").out
    settings_file.write_text(model.settings(extra=PRICED))
    model.says("0")
    pacenote("complete", "a.py:1")
    pacenote("doctor")
    assert counted("dollars").keys() == {*COMMANDS, "completion", "doctor"}


def test_nothing_is_kept_if_the_figures_are_turned_off(model, settings_file):
    settings_file.write_text(model.settings(more="[usage]\nenabled = false"))
    model.says(findings())
    for command in (*COMMANDS.values(), ("complete", "a.py:1"), ("doctor",)):
        pacenote(*command)
    assert model.asked and not store.usage_file().exists()


def test_a_damaged_file_is_named_once_and_stops_nothing(model):
    write(store.usage_file().parent, {store.usage_file().name: "not a database" * 100})
    model.says("No JSON.", findings())
    ran = pacenote("review")
    assert (ran.code, ran.err.count("is damaged")) == (0, 1)


@pytest.mark.parametrize("feature", COMMANDS)
@pytest.mark.parametrize(("fault", "requests"), [(["half", DOLLAR, BREAK], 2), (Plain(503), 1)], ids=["cut", "refused"])
def test_a_try_that_failed_counts_unless_it_was_refused(feature, fault, requests, model):
    model.says(fault, [*findings(), DOLLAR])
    assert pacenote(*COMMANDS[feature], "--json").json["usd"] == requests
    assert counted("dollars") == {feature: requests}


@pytest.mark.parametrize(("feature", "table"), [("steps", "pipeline"), ("agent", "agent")])
def test_what_runs_out_of_time_reports_the_tokens_that_it_used(feature, table, model, monkeypatch):
    def answer(_):
        loops[0].call_soon_threadsafe(clocks[0].reschedule, 0)
        return [STALL]

    def timeout(seconds):
        clock = usual(seconds)
        if seconds > 1000:  # the budget's, which ends once the model has been asked
            clocks.append(clock)
            loops.append(asyncio.get_running_loop())
        return clock

    usual, clocks, loops = asyncio.timeout, [], []
    monkeypatch.setattr(asyncio, "timeout", timeout)
    model.says(answer)
    ran = pacenote(*COMMANDS[feature], "--json")
    assert (ran.code, ran.json["estimated"]) == (3, True) and f"{table}.max_minutes" in ran.json["reason"]
    assert counted("prompt_tokens") == {feature: ran.json["prompt_tokens"]} and ran.json["prompt_tokens"] > 100


def test_a_chat_that_is_stopped_in_an_editor_is_counted(model, connect):
    model.says(["Some words", STALL])
    client = connect(capabilities={"experimental": {"pacenote": {"chat": True}}})
    chat = client.request("pacenote/chatOpen", {})
    client.request("pacenote/chatSay", chat | {"text": "Hello"})
    eventually(lambda: "Some words" in str(client.heard("pacenote/chatChanged")))
    client.request("shutdown")
    assert counted("answer_tokens") == {"chat": count_tokens("Some words")}


async def test_two_callers_of_one_model_keep_their_own_counts(repo, model):
    models, settings = ChatModels(), Configuration().load(repo).settings
    first, second = [await models.ready(settings, None, print, "chat") for _ in range(2)]
    request = ChatRequest("Be brief.", (Message("user", "Hi"),), 9)
    model.says([DOLLAR, "Hi", STALL], ["Hello", DOLLAR])
    stopped = asyncio.create_task(first.reply(request, lambda _: stopped.cancel()))
    await asyncio.wait([stopped])
    assert ((await second.reply(request)).spent.usd, first.take_spent().usd) == (1, 1)
    await models.close()
