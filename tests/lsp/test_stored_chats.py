"""Chats that outlast their editor, and messages that wait their turn, through a real server."""

import json
from datetime import datetime

import pytest

from pacenote.chat import store
from support.agent import write
from support.chatting import OWN_VIEW, Chat
from support.programs import eventually
from support.scripted import STALL

SOURCE = "a = 1\nb = 2\nc = 3\n"


@pytest.fixture
def client(connect, model, settings_file, project):
    settings_file.write_text(model.chat_settings(extra='tool_calls = "native"'))
    write(project, {"a.py": SOURCE})
    return connect(capabilities=OWN_VIEW)


def sent(model):
    return [message["content"] for message in model.asked[-1].body["messages"][1:]]


def test_a_chat_outlasts_a_kill_and_two_editors_lose_nothing(client, connect, model, project):
    model.says("First.", "Second.", "Third.", "Fourth.", [STALL], "Sixth.")
    uri = client.open("a.py", SOURCE)
    Chat(client)  # which stays empty
    one = Chat.about(client, uri, 1, 2)
    one.say("Why\nb?", "First.")
    eventually(lambda: [chat for chat in store.listed(project)[0] if chat.turns])
    other = connect(capabilities=OWN_VIEW)
    (listed,) = other.request("pacenote/chats", {"textDocument": {"uri": uri}})["chats"]
    assert datetime.fromisoformat(listed.pop("updated")).tzinfo
    assert listed == {"id": one.id, "title": "Why b?", "uri": uri, "firstLine": 1, "lastLine": 1}
    two = Chat(other, id=one.id)
    assert two.entries == one.entries
    two.say("From two", "Second.")
    assert sent(model)[:2] == ["Why\nb?", "First."] and "b = 2" in model.prompt  # from the disk
    one.say("From one", "Third.")
    two.say("Two again", "Fourth.")
    two.close()
    one.send("Say", text="In flight")
    one.send("Say", text="Waiting")
    eventually(lambda: store.load(one.id).queued and len(model.asked) == 5)
    client.process.kill()
    again = Chat(other, id=one.id)
    assert again.shows("Waiting\n⚠ That was not sent") and "In flight" in again.text
    again.say("And now?", "Sixth.")
    assert sorted(sent(model)[1::2]) == ["First.", "Fourth.", "Second.", "Third."]
    assert Chat(other, id=one.id).entries == again.entries  # it is open already
    again.send("Delete")
    assert other.request("pacenote/chats", {})["chats"] == [] and "has ended" in str(again.send("Say", text="?"))
    assert "no such chat" in str(other.reply(other.send("pacenote/chatOpen", {"id": "../*"})))


def test_a_reopened_chat_copes_with_what_has_become_of_its_file(client, model, project):
    model.says("```python edit\na = 10\nb = 2\nc = 30\n```", "Gone.", "Excluded.")
    uri = client.open("a.py", SOURCE)
    chat = Chat.about(client, uri, 0, 3)
    chat.say("/fix", "2 of 2 hunks")
    client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
    listed = chat.close()
    assert Chat(client, id=chat.id).close() == listed  # to look changes nothing
    write(project, {"a.py": "# new\na = 1\nb = 2\nc = 4\n"})
    chat = Chat(client, id=chat.id)
    assert (chat.changes[-1]["firstLine"], chat.changes[-1]["lastLine"]) == (1, 3)
    assert "A hunk can no longer be accepted" in chat.text and "1 of 1 hunks" in chat.text
    chat.act("accept")
    for count in (1, 2):  # before the write and after it
        asked = eventually(lambda: [m for m in client.received if m.get("method") == "pacenote/unsaved"][count - 1 :])  # noqa: B023
        client.write({"id": asked[0]["id"], "result": {"uris": []}})
    chat.rests_on("*accepted*")
    assert (project / "a.py").read_text() == "# new\na = 10\nb = 2\nc = 4\n"
    chat.close()
    (project / "a.py").unlink()
    chat = Chat(client, id=chat.id)
    chat.say("Still there?", "Gone.")
    assert "There is no file a.py" in chat.text and "c = 30" in str(sent(model))
    chat.close()
    write(project, {"a.py": SOURCE, ".pacenoteignore": "a.py"})
    chat = Chat(client, id=chat.id)
    chat.say("And now?", "Excluded.")
    assert "a.py is now excluded" in chat.text and "no file a.py" not in chat.text
    assert sent(model) == ["And now?"]


def test_messages_wait_their_turn_and_a_stopped_one_is_sent_on(client, model, project):
    model.says(["Begun", STALL], [STALL], "Went on.", [STALL])
    chat = Chat.about(client, client.open("a.py", SOURCE), 0, 1)
    chat.send("Say", text="Why?")
    chat.shows("Begun")
    assert "did you mean" in chat.send("Say", text="/fxi")["error"]["message"]
    for text in ("More <b>", "go on"):
        assert "error" not in chat.send("Say", text=text)
    eventually(lambda: chat.changes[-1]["queued"] == ["More <b>", "go on"])
    assert "More" not in chat.text
    chat.send("Stop")
    eventually(lambda: chat.changes[-1]["queued"] == ["go on"] and len(model.asked) == 2)
    chat.send("Stop")
    chat.rests_on("Went on.")
    stopped = "[The user stopped this answer here.]"
    assert sent(model)[1:] == [f"Begun\n\n{stopped}", "More <b>", stopped, "go on"]
    assert chat.text.count("go on") == 1 and chat.changes[-1]["queued"] == []
    for text in ("Slow", "Too late"):
        chat.send("Say", text=text)
    write(project, {".pacenoteignore": "a.py"})
    chat.send("Stop")
    chat.rests_on("Too late\n⚠ a.py is never sent")


def test_storing_that_is_off_or_fails_loses_nothing_on_screen(client, model, project):
    model.says("One.", "Two.", "Three.")
    write(project, {".pacenote.toml": "[chat]\nstore = false"})  # which is not trusted
    chat = Chat(client)
    chat.say("Why?", "One.")
    assert [each["id"] for each in client.request("pacenote/chats", {})["chats"]] == [chat.id]
    assert chat.close() == [] and not store.chats_folder().exists()
    (project / ".pacenote.toml").unlink()
    store.chats_folder().parent.mkdir(parents=True, exist_ok=True)
    store.chats_folder().write_text("in the way")
    chat = Chat(client)
    chat.say("Why?", "Two.")
    chat.say("And?", "Three.")
    assert chat.shows("could not be stored") and chat.text.count("could not be stored") == 1
    store.chats_folder().unlink()
    chat.close()
    assert len(json.loads(next(store.chats_folder().glob("*/*.json")).read_text())["turns"]) == 2
