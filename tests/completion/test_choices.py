"""Dismissing, cycling, pausing, and the settings that keep suggestions away."""

import asyncio
import math

import pytest

from support.scripted import STALL, Plain
from support.typist import soon


async def cycle(typist, forwards=True):
    known = await typist.session.cycle(typist.document, typist.point, forwards=forwards)
    return known and (typist.session.latest.suggestion.text, known.index, len(known.completions))


async def test_a_dismissed_suggestion_stays_away_on_its_line(model, typist):
    model.says(lambda body: "hello_world"[len(body["prompt"].rpartition("x = ")[2]) :])
    assert await typist.open("a.py", "x = h‸\n").ghost() == "ello_world"
    typist.session.dismiss(turned_down=True)
    assert await typist.ghost() == ""
    assert "You dismissed" in typist.session.latest.explanation.reason
    assert await typist.type("e").ghost() == ""
    assert await typist.type("", deleting=2).ghost() == ""
    assert await typist.ghost(invoked=True) == "hello_world"
    assert await typist.type("h").ghost() == "ello_world"


async def test_a_different_suggestion_may_follow_a_dismissal(model, typist):
    model.says("hello", "ther", "hello")
    await typist.open("a.py", "x = ‸\n").ask()
    typist.session.dismiss(turned_down=True)
    assert await typist.type("o").ghost() == "ther"
    assert await typist.type("ther\nx = ").ghost() == "hello"


async def test_leaving_is_no_dismissal(model, typist):
    model.says("hello")
    await typist.open("a.py", "x = ‸\n").ask()
    typist.session.dismiss()
    assert await typist.ghost() == "hello"


async def test_a_dismissed_draft_stays_away_too(settings_file, typist):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    typist.open("a.py", "audit_log.record(user, strict=True)\n" * 8 + "audit_log.re‸\n")
    assert await typist.ghost() == "cord(user, strict=True)"
    typist.session.dismiss(turned_down=True)
    assert await typist.type("c").ghost() == ""
    assert "You dismissed" in typist.session.latest.explanation.reason


async def test_cycling_asks_for_new_answers_only_and_comes_round(model, typist):
    model.says("one", "one", "two_more", "one")
    await typist.open("a.py", "x = ‸\n").ask()
    assert await cycle(typist) == ("two_more", 1, 2)
    assert [asked.body["temperature"] for asked in model.asked] == [0, 0.7, 1.0]
    assert await cycle(typist) == ("one", 0, 2)
    asked = len(model.asked)
    assert [await cycle(typist), await cycle(typist), await cycle(typist, False)] == [
        ("two_more", 1, 2),
        ("one", 0, 2),
        ("two_more", 1, 2),
    ]
    assert await typist.type("two").ghost() == "_more"
    assert len(model.asked) == asked


async def test_the_draft_is_an_alternative_and_stays_once_picked(model, settings_file, typist):
    settings_file.write_text(model.settings(completion=""))
    model.says("cord(nobody)")
    typist.open("a.py", "audit_log.record(user, strict=True)\n" * 8 + "audit_log.re‸\n")
    assert await typist.ghost(invoked=True) == "cord(nobody)"
    assert await cycle(typist) == ("cord(user, strict=True)", 1, 2)
    answer = await typist.type("cord(").ask()
    assert (answer.suggestion.text, answer.source) == ("user, strict=True)", "draft")


async def test_typing_stops_a_cycle_and_a_failure_keeps_what_is_shown(model, typist):
    model.says("one", Plain(500), [STALL])
    await typist.open("a.py", "x = ‸\n").ask()
    assert await cycle(typist) == ("one", 0, 1)
    stepping = asyncio.create_task(cycle(typist))
    await soon(lambda: len(model.asked) == 3)
    typist.type("z")
    assert await stepping is None
    await soon(model.asked[2].hung_up.is_set)


async def test_a_pause_stops_the_model_and_sends_nothing(model, typist):
    model.says([STALL], "one")
    waiting = asyncio.create_task(typist.open("a.py", "x = ‸\n").ghost())
    await soon(lambda: typist.board.status.state == "thinking")
    typist.session.pause(math.inf)
    assert (await waiting, await typist.ghost(), await typist.ghost(invoked=True)) == ("", "", "")
    await soon(model.asked[0].hung_up.is_set)
    assert (len(model.asked), typist.board.status.label) == (1, "paused")
    typist.session.pause(0)
    assert (await typist.ghost(), typist.board.status.state) == ("one", "ready")


async def test_a_snooze_ends_by_itself(model, typist):
    typist.open("a.py", "x = ‸\n").session.pause(0.5)
    assert any(status.message.startswith("Paused until ") for status in typist.statuses)
    await soon(lambda: typist.board.status.state == "ready")


async def test_manual_mode_sends_only_what_is_asked_for_and_keeps_its_rest(model, settings_file, typist):
    settings_file.write_text(model.settings(provider="llamacpp", completion="drafts = false\nautomatic = false"))
    model.says(" hello_world")  # it starts with the blank that it is forced to
    typist.open("a.py", "x = ‸\n").session._rest(typist.document, typist.point)
    assert (await typist.ghost(), typist.board.status.state) == ("", "manual")
    assert await typist.ghost(invoked=True) == "hello_world"
    assert await typist.type("hello").ghost() == "_world"
    assert await typist.type("_world").ghost() == ""
    await asyncio.sleep(0.1)
    assert len(model.asked) == 1


@pytest.mark.parametrize(
    ("name", "text", "is_silent"),
    [
        ("a.py", "x = 1  # the ‸", True),
        ("a.py", "x = '# the ' + ‸", False),
        ("a.py", "# above\nx = ‸", False),
        ("a.js", "/*\n * the ‸\n */", True),
        ("a.js", "/* done */ x = ‸", False),
        ("a.md", "# The ‸", False),
    ],
)
async def test_silence_in_comments(name, text, is_silent, model, settings_file, typist):
    settings_file.write_text(model.settings(completion="drafts = false\nin_comments = false"))
    model.says("rest")
    assert await typist.open(name, text).ghost() == ("" if is_silent else "rest")
    assert await typist.ghost(invoked=True) == "rest"


async def test_a_repository_may_turn_a_language_off(model, project, typist):
    (project / ".pacenote.toml").write_text('[completion]\ndisabled_languages = ["Markdown", "text"]')
    model.says("rest")
    assert await typist.open("a.md", "The ‸").ghost(invoked=True) == ""
    assert (typist.board.status.state, model.asked) == ("off", [])
    assert await typist.open("a.unknown", "x = ‸").ghost() == "rest"
