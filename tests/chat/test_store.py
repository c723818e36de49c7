"""The stored chats, and `pacenote chats`."""

import json
import os
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pacenote.chat import store
from pacenote.chat.stored import StoredChat, StoredEntry, now
from pacenote.cli.main import app
from pacenote.errors import ActionError


@pytest.fixture
def chats(project, monkeypatch):
    monkeypatch.chdir(project)
    return lambda *arguments: CliRunner().invoke(app, ["chats", *arguments], catch_exceptions=False)


def saved(project, title="Why?"):
    empty = StoredChat.begin(str(project))
    store.save(chat := replace(empty, title=title, updated=now(), entries={"a": StoredEntry("You", title)}), empty)
    return chat, store.folder_of(project) / f"{chat.id}.json"


def test_version_1_is_listed_shown_and_deleted(chats, project):
    name = "20260101-120000-abcdef"
    store.folder_of(project).mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("chat_v1.json"), store.folder_of(project) / f"{name}.json")
    assert store.load(name).selection.edit.hunks[0].place.new == ["a = 2"]
    assert "a.py:1-1  /fix" in chats("list").stdout and "+a = 2" in chats("show", name).stdout
    assert [chat["id"] for chat in json.loads(chats("list", "--json").stdout)["chats"]] == [name]
    assert json.loads(chats("show", name, "--json").stdout)["entries"][0] == {"author": "You", "markdown": "/fix"}
    assert json.loads(chats("delete", name, "--json").stdout) == {"deleted": name}
    assert [chats(verb, id).exit_code for verb in ("show", "delete") for id in (name, "../*")] == [2] * 4


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_user_can_read_them(project):
    _, file = saved(project, "half a character: \ud83c")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, *file.parents[:2])] == [0o600, 0o700, 0o700]
    assert len(store.listed(project)[0]) == 1 and store.listed(project.parent) == ([], [])


def test_a_later_version_is_left_alone_and_a_damaged_one_breaks_nothing(chats, project, monkeypatch):
    (later, later_file), (damaged, damaged_file) = saved(project), saved(project)
    later_file.write_text('{"version": 2}')
    damaged_file.write_text('{"version": 1, "id"')
    monkeypatch.setattr(store, "MOST_CHATS", 1)
    for path in (later_file, damaged_file, saved(project, "Old")[1]):
        os.utime(path, (0, 0))
    saved(project, "New")
    result = chats("list")
    assert "New" in result.stdout and "Old" not in result.stdout
    assert "needs a later Pacenote" in result.stderr and "is damaged" in result.stderr
    for refused in (lambda: store.load(later.id), lambda: store.save(later, later), lambda: store.delete(later.id)):
        with pytest.raises(ActionError, match="needs a later Pacenote"):
            refused()
    assert later_file.read_text() == '{"version": 2}' and store.delete(damaged.id)


def test_a_chat_over_the_limit_stays_as_it_was(project, monkeypatch):
    chat, _ = saved(project)
    monkeypatch.setattr(store, "MOST_BYTES", 1000)
    with pytest.raises(ActionError, match="larger than the limit"):
        store.save(replace(chat, entries={"b": StoredEntry("You", "x" * 1000)}), chat)
    assert store.load(chat.id) == chat
