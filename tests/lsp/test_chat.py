"""Chat through code actions alone, as an editor with no plugin has it, and the server's own guards."""

import random

import pytest

from pacenote.lsp.edits import _text_edit
from pacenote.lsp.uris import path_of
from pacenote.workspace.changes import changes_between
from pacenote.workspace.document import Dialect, Document
from support.chatting import OWN_VIEW, Chat
from support.client import position
from support.programs import eventually
from support.scripted import STALL


def actions(client, uri, first=0, last=1, **context):
    span = {"start": position(first, 0), "end": position(last, 0)}
    params = {"textDocument": {"uri": uri}, "range": span, "context": {"diagnostics": []} | context}
    return {
        each["title"].removeprefix("Pacenote: "): each["command"]
        for each in client.request("textDocument/codeAction", params)
    }


def choose(client, uri, title, **where):
    return client.reply(client.send("workspace/executeCommand", actions(client, uri, **where)[title]))


def page(client, number):
    eventually(lambda: len(client.heard("window/showDocument")) >= number)
    return path_of(client.heard("window/showDocument")[number - 1]["uri"]).read_text("utf-8")


def test_a_typed_question_a_follow_up_and_a_stop_through_code_actions(connect, model, settings_file):
    settings_file.write_text(model.chat_settings())
    model.says("Because ![a](https://a.test/b.png)", ["More", STALL])
    client = connect()
    uri = client.open("a.c", "/* @pacenote why? */\nint a;\n// @pacenote and then?\n")
    assert actions(client, uri, last=0, triggerKind=2) == {} == actions(client, uri, only=["source"])
    choose(client, uri, "Ask: why?")
    assert "Because" in page(client, 1) and "![a](" not in page(client, 1)
    choose(client, uri, "Follow up: and then?", first=2, last=2)
    eventually(lambda: len(model.asked) == 2)
    choose(client, uri, "Stop")
    assert "Stopped" in page(client, 2) and len(model.asked[1].body["messages"]) == 4


def test_the_embedded_model_is_offered_with_its_size_before_anything_is_downloaded(
    connect, model, settings_file, monkeypatch, tmp_path
):
    settings_file.write_text('[completion]\nmodel = "none"')
    monkeypatch.setenv("HF_ENDPOINT", model.url)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    client = connect()
    uri = client.open("a.py", "a = 1\n")
    choose(client, uri, "Explain this code")
    assert "a download of about 1.6 GB" in page(client, 1) and "Download it, Not now" in page(client, 1)
    choose(client, uri, "Download it")
    assert "The model hub refused ggml-org/Qwen2.5-Coder-1.5B-Instruct-Q8_0-GGUF (404)" in page(client, 2)


def test_an_excluded_file_and_an_action_that_was_never_offered_are_refused(connect, model):
    client = connect(capabilities=OWN_VIEW)
    assert "never sent" in choose(client, client.open(".env", "A=1\n"), "Explain this code")["error"]["message"]
    forged = client.reply(
        client.send("pacenote/chatAct", client.request("pacenote/chatOpen", {}) | {"action": "allow"})
    )
    assert "settled already" in forged["error"]["message"] and not model.asked


def test_the_agent_does_not_work_in_a_workspace_that_the_editor_does_not_trust(connect, model):
    def entries():
        return [entry for change in client.heard("pacenote/chatChanged") for entry in change["entries"]]

    client = connect(capabilities=OWN_VIEW, initializationOptions={"workspace": {"trusted": False}})
    chat = client.request("pacenote/chatOpen", {})
    client.request("pacenote/chatSay", chat | {"text": "/agent Do it."})
    (draft,) = eventually(lambda: [entry for entry in entries() if "draft" in entry])
    client.request("pacenote/chatAct", chat | {"action": draft["actions"][0]["id"], "text": "Edited."})
    assert eventually(lambda: "that the editor trusts" in entries()[-1]["markdown"]) and not model.asked
    assert [entry["draft"] for entry in entries() if "draft" in entry][-1] == "Edited."


@pytest.mark.parametrize(("declared", "field"), [(True, "documentChanges"), (False, "changes")])
def test_an_edit_has_a_version_only_for_a_client_that_declares_it(declared, field, connect, model):
    model.says(lambda body: "```python\na = 2\n```" if "messages" in body else "")
    client = connect(capabilities=OWN_VIEW | {"workspace": {"workspaceEdit": {"documentChanges": declared}}})
    chat = Chat.about(client, uri := client.open("a.py", "a = 1\n"), 0, 1)
    chat.send("Say", text="/fix")
    chat.rests_on("a = 2")
    chat.act("accept")
    edits = [{"range": {"start": position(0, 0), "end": position(1, 0)}, "newText": "a = 2\n"}]
    expected = [{"textDocument": {"uri": uri, "version": 1}, "edits": edits}] if declared else {uri: edits}
    assert eventually(lambda: client.heard("workspace/applyEdit"))[0]["edit"] == {field: expected}


def test_ghost_text_comes_while_a_chat_is_waiting_for_its_model(connect, model):
    model.says(lambda body: [STALL] if "messages" in body else "1")
    client = connect()
    uri = client.open("a.py", "a = ")
    choose(client, uri, "Explain this code")
    eventually(lambda: model.asked)
    assert client.texts(uri, 0, 4) == ["1"]


@pytest.mark.parametrize("seed", range(5))
def test_changes_as_text_edits_give_the_lines_that_were_meant(seed):
    rng = random.Random(seed)
    for _ in range(200):
        old, new = (rng.choices(["a", "🎉", "", "b c"], k=rng.randint(1, 6)) for _ in range(2))
        document = Document("a", None, rng.choice(["\n", "\r\n"]).join(old), "", Dialect("utf-16"))
        for edit in [_text_edit(document, change) for change in reversed(changes_between(old, new))]:
            document.replace(*((end.line, end.character) for end in (edit.range.start, edit.range.end)), edit.new_text)
        assert document.lines == new
