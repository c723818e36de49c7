"""The messages behind the editors' commands, through a real server."""

import pytest

from support.client import STREAMING, position
from support.programs import eventually

GHOST_TEXT = {"textDocument": {"inlineCompletion": {}}}


def place(uri, line, character):
    return {"textDocument": {"uri": uri}, "position": position(line, character)}


def rename_twice(client, name="a.py"):
    uri = client.open(name, "a = n\r\nb = n\r\nc = '🎉' + n\r\n")
    client.insert(uri, 0, 5, "ew")
    client.insert(uri, 1, 5, "ew")
    return uri


def test_the_next_edit_is_in_the_editors_units_until_it_is_dismissed(model, connect):
    client = connect()
    uri = rename_twice(client)
    edit = {"range": {"start": position(2, 11), "end": position(2, 12)}, "newText": "new"}
    assert client.request("pacenote/nextEdit", place(uri, 1, 7))["edits"] == [edit]
    client.notify("pacenote/dismissNextEdit", {"textDocument": {"uri": uri}})
    assert client.request("pacenote/nextEdit", place(uri, 1, 7)) == {"edits": []}
    assert not model.asked


@pytest.mark.parametrize(
    ("name", "setting"), [(".env", ""), ("a.py", "next_edit = false"), ("a.py", "automatic = false")]
)
def test_no_next_edit_where_it_is_not_wanted(name, setting, model, settings_file, connect):
    settings_file.write_text(model.settings(completion=setting))
    client = connect()
    assert client.request("pacenote/nextEdit", place(rename_twice(client, name), 1, 7)) == {"edits": []}


def test_the_menu_serves_only_a_client_with_no_ghost_text(model, connect):
    assert "completionProvider" not in connect(capabilities=GHOST_TEXT).capabilities
    client = connect()
    model.says("me, '```$1')")
    uri = client.open("a.py", "f('🎉', na)\n")
    (item,) = client.request("textDocument/completion", place(uri, 0, 10))["items"]
    assert item["textEdit"] == {"range": {"start": position(0, 8), "end": position(0, 10)}, "newText": "name, '```$1'"}
    assert (item["insertTextFormat"], item["documentation"]["value"]) == (1, "````\nname, '```$1'\n````")


def test_the_status_follows_the_focus_and_not_a_file_opened_behind_it(model, connect):
    client = connect()
    code = client.open("a.py", "")
    client.notify("textDocument/didFocus", {"textDocument": {"uri": code}})
    client.request("pacenote/status")
    secret = client.open(".env", "")
    assert client.request("pacenote/status")["state"] == "ready"
    client.notify("textDocument/didFocus", {"textDocument": {"uri": secret}})
    assert client.request("pacenote/status")["state"] == "excluded"
    assert ".env is excluded" in client.request("pacenote/explain")["text"]


def test_editor_settings_apply_at_once(model, connect):
    client = connect()
    client.open("a.md", "", "markdown")
    for completion, state in [
        ({"disabled_languages": ["markdown"]}, "off"),
        ({"automatic": False}, "manual"),
        ({}, "ready"),
    ]:
        client.notify("workspace/didChangeConfiguration", {"settings": {"pacenote": {"completion": completion}}})
        eventually(lambda state=state: client.request("pacenote/status")["state"] == state)


@pytest.mark.parametrize("minutes", [0, -1, "soon", 1e9])
def test_a_snooze_of_no_sensible_length_is_refused(minutes, model, connect):
    client = connect()
    assert "minutes" in client.reply(client.send("pacenote/pause", {"minutes": minutes}))["error"]["message"]
    assert client.request("pacenote/status")["state"] == "ready"


def test_picking_a_model_needs_no_restart(model, settings_file, connect):
    other = f'[models.other]\nprovider = "openai"\nurl = "{model.url}/v1"\nname = "second"\nformat = "qwen"\n'
    settings_file.write_text(model.settings() + other)
    model.says(lambda body: body["model"])
    client = connect()
    uri = client.open("a.py", "x = \n")
    assert client.request("pacenote/selectModel", {"name": "other"})["model"] == "other"
    assert client.texts(uri, 0, 4) == ["second"]
    listed = client.request("pacenote/models")["models"]
    assert [entry["name"] for entry in listed if entry["current"]] == ["other"]
    assert {"scripted", "tiny", "none"} < {entry["name"] for entry in listed}
    assert 'did you mean "other"' in client.request("pacenote/selectModel", {"name": "otter"})["message"]
    client.request("pacenote/selectModel", {})
    assert client.texts(uri, 0, 4) == ["scripted"]


def test_a_restricted_workspace_outranks_trust(model, project, connect):
    from pacenote.config import trust

    (project / ".pacenote.toml").write_bytes(content := b"[completion]\nmax_tokens = 7\n")
    trust.grant(project / ".pacenote.toml", content)
    for trusted, most in [(True, 7), (False, 256)]:
        client = connect(initializationOptions={"workspace": {"trusted": trusted}})
        client.texts(client.open("a.py", "x = \n"), 0, 4)
        assert model.asked[-1].body["max_tokens"] == most
    assert "trust this workspace" in client.request("pacenote/status")["message"]


def test_the_explanation_reads_as_text(model, project, connect):
    (project / "tools.py").write_text("def sharpen(blade): pass\n")
    model.says("sharpen(1))")
    client = connect(capabilities=STREAMING)
    uri = client.open("a.py", "from tools import sharpen\nprint()\n")
    eventually(lambda: not client.request("pacenote/status")["indexing"])
    client.texts(uri, 1, 6, invoked=True)
    text = client.request("pacenote/explain")["text"]
    parts = ["The model suggested this.", "Suggestion\nsharpen(1)\n", "tools.py: ", "first token: ", "closers: left"]
    assert [part for part in [*parts, model.prompt] if part not in text] == []
