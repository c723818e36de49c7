"""Usage figures, from a real server's messages to `pacenote stats`."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from pacenote.cli.main import app
from pacenote.completion.feedback.acceptance import AcceptanceTracker
from pacenote.usage import store
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import RequestsRow, SpendingRow, SuggestionRow
from support.programs import eventually
from support.typist import soon

# Version 1, as users have it on disk. Every later release must read it.
FIRST_FORMAT = """
CREATE TABLE suggestions (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, model TEXT NOT NULL, language TEXT NOT NULL,
    source TEXT NOT NULL, milliseconds INTEGER NOT NULL, outcome TEXT NOT NULL, accepted_characters INTEGER NOT NULL,
    kept_characters INTEGER);
CREATE TABLE requests (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, model TEXT NOT NULL, language TEXT NOT NULL,
    requests INTEGER NOT NULL, prompt_tokens INTEGER NOT NULL, answer_tokens INTEGER NOT NULL, dollars REAL);
INSERT INTO suggestions VALUES (1, unixepoch(), 'm', 'go', 'model', 40, 'partial', 12, 9);
INSERT INTO requests VALUES (1, unixepoch(), 'm', 'go', 2, 300, 20, 0.25);
PRAGMA user_version = 1;
"""


def stats(*flags):
    return CliRunner().invoke(app, ["stats", *flags], catch_exceptions=False)


def figures(*names, of="total"):
    found = json.loads(stats("--json").stdout)
    for key in of.split("."):
        found = found[key]
    return tuple(found[name] for name in names)


def outcomes():
    return figures("shown", "accepted", "partly_accepted", "rejected", "characters_accepted")


def execute(script):
    store.usage_file().parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(store.usage_file())) as database:
        database.executescript(script.replace("unixepoch()", str(int(time.time()))))


def test_what_a_client_reports_in_copilots_messages(model, connect):
    model.says("first_one", "'🎉' + second", "third", "never_drawn")
    client = connect()
    uri = client.open("private_name.py", "a = \nb = \nc = \nd = \n")

    def show(row):
        (item,) = client.items(uri, row, 4)
        client.notify("textDocument/didShowCompletion", {"item": item})
        return item

    item = show(0)
    client.insert(uri, 0, 4, "first_one")
    client.request("workspace/executeCommand", item["command"])
    item = show(1)
    client.insert(uri, 1, 4, "'🎉'")
    client.notify("textDocument/didPartiallyAcceptCompletion", {"item": item, "acceptedLength": 4})
    show(2)
    client.items(uri, 3, 4)
    client.request("shutdown")
    assert outcomes() == (3, 1, 1, 1, 12)
    assert figures("shown", "characters_kept", "requests", "dollars", of="by_language.python") == (3, 12, 4, 0)
    stored = store.usage_file().read_bytes()
    assert not any(word in stored for word in (b"first_one", "🎉".encode(), b"private_name"))


def test_accepts_are_read_from_the_edits_of_a_client_that_reports_nothing(model, connect):
    model.says("hello_world", "one + two", "typed")
    client = connect()
    uri = client.open("a.py", "a = \nb = \nc = \n")
    for row, keys in enumerate([["h", "e", "llo_world"], ["one", " "], list("type")]):
        column = 4
        for key in keys:
            assert client.items(uri, row, column)
            client.insert(uri, row, column, key)
            column += len(key)
    eventually(lambda: outcomes() == (3, 1, 1, 1, 12), state=outcomes)  # with the editor still open


@pytest.mark.parametrize(("keys", "accepted"), [(["one", " + two"], 9), (["o", "n", "e + two"], 7)])
def test_an_accept_that_names_an_earlier_offer_is_not_counted_twice(keys, accepted, model, connect):
    model.says("one + two")
    client = connect()
    uri, column, offers = client.open("a.py", "a = \n"), 4, []
    for key in keys:
        offers += client.items(uri, 0, column)
        client.insert(uri, 0, column, key)
        column += len(key)
    client.request("workspace/executeCommand", offers[0]["command"])
    client.request("shutdown")
    assert outcomes() == (1, 1, 0, 0, accepted)


@pytest.mark.parametrize(
    ("edit", "kept"),
    [
        (lambda document: None, 16),
        (lambda document: document.replace((0, 0), (0, 0), "import os\n\n"), 16),
        (lambda document: document.replace((1, 12), (1, 17), "second"), 11),
        (lambda document: document.replace((1, 4), (1, 20), ""), 0),
        (lambda document: document.replace((1, 0), (2, 0), ""), 0),
        (lambda document: document.set_text(document.text.replace("first+", "first \\\n    + ", 1)), 16),
    ],
)
async def test_what_is_still_there_a_minute_later(edit, kept, model, typist, monkeypatch):
    monkeypatch.setattr("pacenote.completion.feedback.acceptance.RETENTION_SECONDS", 0.01)
    uptake = AcceptanceTracker(Recorder(print, gathering_seconds=0.01))
    typist.open("a.py", "y = 1\nx = ‸\nz = compute.first+b1\n").document.on_change = uptake.changed
    model.says("compute.first+b1")
    answer = await typist.ask()
    uptake.offered(typist.point, answer)
    typist.type(answer.suggestion.text)
    edit(typist.document)
    await soon(lambda: figures("characters_checked") == (16,))
    assert figures("characters_kept") == (kept,)
    await uptake.close()


@pytest.mark.parametrize(("prices", "is_known"), [("input_price = 2\noutput_price = 10.0", True), ("", False)])
def test_cost_comes_from_the_settings_or_is_unknown(prices, is_known, model, settings_file, connect):
    settings_file.write_text(model.settings(extra=f"paid = true\n{prices}"))
    model.says("some words")
    client = connect()
    client.items(client.open("a.py", "x = \n"), 0, 4)
    client.request("shutdown")
    read, written, dollars = figures("prompt_tokens", "answer_tokens", "dollars", of="by_model.scripted")
    assert read > written > 0
    assert dollars == pytest.approx(is_known * (2 * read + 10 * written) / 1e6)
    assert ("unknown" in stats().stdout) != is_known


def test_turned_off_it_writes_no_file(model, settings_file, connect):
    settings_file.write_text(model.settings() + "[usage]\nenabled = false\n")
    model.says("1")
    client = connect()
    assert client.items(client.open("a.py", "x = \n"), 0, 4)
    client.request("shutdown")
    assert "Nothing was recorded" in stats().stdout
    assert not store.usage_file().exists()


def test_several_editors_at_once_lose_nothing():
    script = (
        "from pacenote.usage import records, store\n"
        "for n in range(40): store.write([records.SuggestionRow('m', 'go', 'model', n)])"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert figures("shown") == (160,)


def test_percentiles_groups_and_the_trend():
    now = int(time.time())
    rows = [SuggestionRow("m", "go", "model", n, at=now) for n in range(1, 101)]
    rows += [SuggestionRow("", "lua", "draft", 2, "accepted", 5, 5, at=now - days * 86400) for days in (8, 40)]
    store.write([*rows, RequestsRow("m", "go", 3, 90, 10, 0.5, at=now)])
    assert figures("latency_ms", of="by_model.m") == ({"p50": 50, "p95": 95, "p99": 99},)
    assert figures("shown", "accepted", "dollars", of="by_source.draft") == (1, 1, 0)
    assert [week["shown"] for week in json.loads(stats("--json").stdout)["trend"].values()] == [1, 100]
    assert "102 in the last 60 days" in stats("--days", "60").stdout
    assert ["lua", "1", "100%", "0%", "5", "100%", "2", "2", "0", "$0.00"] in map(str.split, stats().stdout.split("\n"))


@pytest.mark.parametrize("harm", ["DROP TABLE requests", "ALTER TABLE suggestions RENAME outcome TO other"])
def test_a_file_that_has_lost_a_table_or_a_column_is_called_damaged(harm):
    execute(f"{FIRST_FORMAT}; {harm}")
    assert "is damaged" in stats().stderr


def test_the_first_format_opens():
    execute(FIRST_FORMAT)
    store.write([SuggestionRow("m", "go", "model", 1)])
    assert figures("shown", "partly_accepted", "characters_kept", "prompt_tokens", "dollars") == (2, 1, 9, 300, 0.25)


def test_the_first_format_is_read_as_it_is_and_takes_other_spending():
    execute(FIRST_FORMAT)
    before = store.usage_file().read_bytes()
    assert figures("shown", "dollars", of="by_feature.completion") == (1, 0.25)
    assert store.usage_file().read_bytes() == before
    store.write([SpendingRow("chat", "m", 5, 5, 0.5)])
    assert figures("shown", "requests", "dollars", of="by_model.m") == (1, 3, 0.75)
    assert figures("dollars", of="by_language.go") == figures("dollars", of="by_source.model") == (0.25,)


@pytest.mark.parametrize("words", ["from a later Pacenote", "is damaged"])
def test_a_file_that_cannot_be_used_is_named_and_left_alone(words, model, connect):
    execute("PRAGMA user_version = 99")
    if words == "is damaged":
        store.usage_file().write_bytes(b"not a database" * 100)
    before, client = store.usage_file().read_bytes(), connect()
    model.says("1")
    assert client.texts(client.open("a.py", "x = \n"), 0, 4) == ["1"]
    client.request("shutdown")
    assert [words in shown["message"] for shown in client.heard("window/showMessage")] == [True]
    assert (stats().exit_code, words in stats().stderr, store.usage_file().read_bytes()) == (1, True, before)
