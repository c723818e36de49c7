"""A real server process, spoken to over its standard streams."""

import asyncio
from pathlib import Path

import psutil
import pytest

from pacenote.lsp.server import Server
from pacenote.lsp.uris import path_of
from support.client import SHOWS_PROGRESS, STREAMING, position
from support.programs import children_of, eventually, is_alive
from support.scripted import STALL, Plain


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 12), ("utf-16", 9), ("utf-32", 8)])
def test_an_item_in_each_encoding(encoding, column, model, connect):
    model.says("x):\r\n    pass")
    client = connect(capabilities={"general": {"positionEncodings": [encoding]}})
    uri = client.open("a.py", "# \f\u2028\r\nif é🎉()\r\n")
    client.insert(uri, 1, column - 2, ", ")
    (item,) = client.items(uri, 1, column)
    assert client.capabilities["positionEncoding"] == encoding
    assert model.prompt.endswith("<|fim_middle|>if é🎉(, ")
    assert item["insertText"] == "x):\n    pass"
    assert item["range"] == {"start": position(1, column), "end": position(1, column + 1)}
    assert client.request("workspace/executeCommand", {"command": item["command"]["command"]}) is None
    assert client.request("pacenote/explain")["prompt"] == model.prompt


def test_a_streaming_client_hears_the_suggestion_grow(model, connect):
    model.says(["a = 1\n", STALL, "    b = 2"])
    client = connect(capabilities=STREAMING)
    uri = client.open("a.py", "def f():\n    \n")
    assert client.items(uri, 1, 4) == []
    eventually(lambda: client.heard("pacenote/suggestionChanged"))
    model.resume.set()
    eventually(lambda: len(client.heard("pacenote/suggestionChanged")) == 2)
    changes = client.heard("pacenote/suggestionChanged")
    assert [change["items"][0]["insertText"] for change in changes] == ["a = 1", "a = 1\n    b = 2"]
    assert (changes[0]["textDocument"], changes[0]["position"]) == ({"uri": uri, "version": 1}, position(1, 4))


@pytest.mark.parametrize(("entry", "texts"), [("price", ["ce * 2"]), ("pri", ["nt()"]), ("Prime", []), ("pri\n", [])])
def test_an_item_continues_the_entry_that_is_selected_in_the_menu(entry, texts, model, connect):
    model.says(lambda body: " * 2" if body["prompt"].endswith("x = price") else "nt()")
    client = connect()
    at = {"textDocument": {"uri": client.open("a.py", "x = pri\n")}, "position": position(0, 7)}
    selected = {"range": {"start": position(0, 4), "end": position(0, 7)}, "text": entry}
    context = {"triggerKind": 2, "selectedCompletionInfo": selected}
    items = client.request("textDocument/inlineCompletion", at | {"context": context})["items"]
    assert [item["insertText"] for item in items] == texts


def test_indexing_is_reported_as_progress_once_the_client_has_agreed_to_a_token(model, connect, project):
    (project / "a.py").write_text("a = 1\n")
    client, plain = connect(capabilities=SHOWS_PROGRESS), connect()
    for each in (client, plain):
        eventually(lambda each=each: not each.request("pacenote/status")["indexing"])
    assert not (client.heard("$/progress") or plain.heard("window/workDoneProgress/create"))
    assert eventually(lambda: [step["kind"] for step in client.progress("Pacenote: indexing")] == ["begin", "end"])


def test_a_waiting_request_blocks_nothing_and_is_never_answered_stale(model, connect):
    model.says(["stale", STALL], "fresh")
    client = connect()
    uri = client.open("a.py", "x = \n")
    old = client.ask(uri, 0, 4)
    eventually(lambda: model.asked)
    assert client.request("pacenote/status")["model"] == "scripted"
    client.insert(uri, 0, 4, "1 + ")
    assert client.texts(uri, 0, 8) == ["fresh"]
    assert client.reply(old)["result"] == {"items": []}
    assert model.asked[0].hung_up.wait(30)


def test_cancelling_reaches_the_models_connection(model, connect):
    model.says([STALL])
    client = connect()
    number = client.ask(client.open("a.py", "x = "), 0, 4)
    eventually(lambda: model.asked)
    client.notify("$/cancelRequest", {"id": number})
    assert client.reply(number)["error"]["code"] == -32800
    assert model.asked[0].hung_up.wait(30)


def test_a_notebooks_other_cells_are_prefix_and_suffix(model, connect, project):
    client = connect(capabilities={"notebookDocument": {"synchronization": {}}})
    notebook = {"uri": (project / "n.ipynb").as_uri(), "version": 1}

    def cell(name, text, language="python"):
        return {"uri": f"vscode-notebook-cell:/n.ipynb#{name}", "languageId": language, "version": 1, "text": text}

    def listed(*items):
        return [{"kind": 2, "document": item["uri"]} for item in items]

    cells = [cell("a", "import os"), cell("b", "Prose", "markdown"), cell("c", "x = "), cell("d", "print(x)")]
    opened = notebook | {"notebookType": "jupyter-notebook", "cells": listed(*cells)}
    client.notify("notebookDocument/didOpen", {"notebookDocument": opened, "cellTextDocuments": cells})
    added = cell("e", "y = 1")
    structure = {"array": {"start": 1, "deleteCount": 0, "cells": listed(added)}, "didOpen": [added]}
    edit = {"document": {"uri": cells[0]["uri"], "version": 2}, "changes": [{"text": "import re"}]}
    change = {"cells": {"structure": structure, "textContent": [edit]}}
    client.notify("notebookDocument/didChange", {"notebookDocument": notebook, "change": change})
    model.says("y")
    (item,) = client.items(cells[2]["uri"], 0, 4)
    assert item["range"]["start"] == position(0, 4)
    assert model.prompt.endswith(
        "n.ipynb\n<|fim_prefix|>import re\n\ny = 1\n\n<|fim_suffix|>\n\nprint(x)<|fim_middle|>x = "
    )


def test_each_workspace_folder_has_its_own_paths_and_rules(model, connect, tmp_path):
    folders = [{"uri": (tmp_path / name).as_uri(), "name": name} for name in ("one", "two")]
    (tmp_path / "two").mkdir()
    (tmp_path / "two/.pacenote.toml").write_text("[privacy]\nexclude = ['src/']")
    client = connect(workspaceFolders=folders[1:])
    client.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": folders[:1], "removed": []}})
    for uri in (f"{folders[0]['uri']}/src/a.py", f"{folders[1]['uri']}/src/a.py", "untitled:Untitled-1"):
        client.items(client.open(uri, "x = ", "python"), 0, 4)
    assert [asked.body["prompt"].split("\n")[1] for asked in model.asked] == [
        "<|file_sep|>src/a.py",
        "<|file_sep|>untitled.py",
    ]


def test_windows_uris(model, connect):
    client = connect(rootUri="file:///C:/My%20Code")
    client.items(client.open("file:///c%3A/My%20Code/src/%C3%A9.py", "x = "), 0, 4)
    client.items(client.open("file:///c%3A/My%20Code/.env", "x = "), 0, 4)
    assert len(model.asked) == 1 and "<|file_sep|>src/é.py\n" in model.prompt
    assert path_of("file://server/share/a.py") == Path("//server/share/a.py")


def test_a_mistake_in_the_settings_leaves_the_server_up_and_is_mended_without_a_restart(model, connect, settings_file):
    settings_file.write_text("[completion]\nmodle = 'x'")
    client = connect()
    uri = client.open("a.py", "x = ")
    assert client.items(uri, 0, 4) == client.items(uri, 0, 3) == []
    assert "did you mean completion.model?" in client.request("pacenote/status")["message"]
    settings_file.write_text(model.settings())
    model.says("1")
    assert client.texts(uri, 0, 4) == ["1"]
    assert client.heard("pacenote/status")[-1]["state"] == "ready"
    assert len(client.heard("window/showMessage")) == 1


def test_a_spell_of_failures_gives_one_pop_up_and_the_key_appears_nowhere(model, connect, settings_file, monkeypatch):
    monkeypatch.setenv("KEY", "private-key")
    settings_file.write_text(model.settings(extra='api_key_env = "KEY"'))
    model.says(*(Plain(status, {"error": f"request {status} with private-key"}) for status in (500, 400, 401)))
    client = connect()
    uri = client.open("a.py", "x = ")
    assert [client.items(uri, 0, 4, invoked=True) for _ in range(3)] == [[]] * 3
    client.request("pacenote/explain")
    client.log.seek(0)
    assert "private-key" not in f"{client.received} {client.log.read()}"
    assert len(client.heard("window/showMessage")) == 1


def test_only_initialization_options_can_choose_an_endpoint(model, connect, settings_file):
    settings_file.unlink()

    def choosing(path):
        return {
            "completion": {"model": "m"},
            "models": {"m": {"provider": "openai", "url": model.url + path, "name": "m"}},
        }

    client = connect(initializationOptions={"settings": choosing("/mine")})
    client.notify("workspace/didChangeConfiguration", {"settings": {"pacenote": choosing("/theirs")}})
    uri = client.open("a.py", "x = ")
    client.items(uri, 0, 4)
    client.notify("workspace/didChangeConfiguration", {"settings": {"pacenote": {"completion": {"model": "none"}}}})
    client.items(uri, 0, 4, invoked=True)
    assert [asked.path for asked in model.asked] == ["/mine/chat/completions"]


def test_bad_requests_get_replies_and_the_server_exits_cleanly(model, connect, project):
    client = connect()
    assert client.reply(client.send("textDocument/inlineCompletion", {"position": 3}))["error"]["code"] == -32602
    assert client.reply(client.send("pacenote/unknown", {}))["error"]["code"] == -32601
    assert client.items((project / "unopened.py").as_uri(), 0, 0) == []
    model.says("1")
    assert client.texts(client.open("a.py", "# \ud83c\nx = "), 99, 99) == ["1"]
    client.request("shutdown")
    assert client.reply(client.send("pacenote/status", {}))["error"]["code"] == -32600
    client.notify("exit", None)
    assert client.process.wait(30) == 0


@pytest.mark.parametrize(("messages", "code"), [(["shutdown", "exit"], 0), (["exit"], 1)])
def test_an_editor_may_exit_without_waiting(messages, code, model, connect):
    client = connect()
    client.items(client.open("a.py", "x = "), 0, 4)
    for method in messages:
        client.notify(method, None, **({"id": 99} if method == "shutdown" else {}))
    assert (client.process.wait(60), client.log.tell()) == (code, 0)


async def test_nothing_is_kept_of_a_notification():
    server, handled = Server(), asyncio.Event()

    @server.feature("pacenote/note")
    async def note(params):
        handled.set()

    server.protocol.handle_message(server.protocol.structure_message({"jsonrpc": "2.0", "method": "pacenote/note"}))
    await handled.wait()
    await asyncio.sleep(0)
    assert not server.protocol._request_futures


def test_indexing_is_true_until_the_index_is_whole_and_then_follows_the_editors_news(model, connect, project):
    (project / "b.py").write_text("def first(): pass\n")
    client = connect(capabilities={"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}})
    eventually(lambda: not client.request("pacenote/status")["indexing"])
    flags = [status["indexing"] for status in client.heard("pacenote/status")]
    assert flags == sorted(flags, reverse=True) and not flags[-1]
    assert client.heard("client/registerCapability")[0]["registrations"][0]["method"].endswith("didChangeWatchedFiles")
    uri, other = client.open("a.py", "from b import *\n"), (project / "b.py").as_uri()
    for name, method, params in [
        ("first", "pacenote/dismiss", {}),
        ("saved", "textDocument/didSave", {"textDocument": {"uri": other}}),
        ("watched", "workspace/didChangeWatchedFiles", {"changes": [{"uri": other, "type": 2}]}),
    ]:
        (project / "b.py").write_text(f"def {name}(): pass\n")
        client.notify(method, params)
        eventually(lambda name=name: client.items(uri, 1, 0, invoked=True) or f"def {name}():" in model.prompt, 8)
    assert client.request("pacenote/explain")["sources"] == [{"path": "b.py", "reason": "imported"}]


def test_the_indexer_dies_with_the_server(model, connect):
    client = connect()
    (indexer,) = eventually(lambda: children_of(client.process.pid, "pacenote.context.index"))
    client.process.kill()
    assert eventually(lambda: not is_alive(indexer))


def test_a_request_sent_in_one_write_with_a_later_edit_is_not_answered_for_the_new_text(model, connect):
    model.says("stale")
    client = connect()
    uri = client.open("a.py", "x = \n")
    client.request("pacenote/status")
    psutil.Process(client.process.pid).suspend()
    number = client.ask(uri, 0, 4)
    client.insert(uri, 0, 0, "more_")
    psutil.Process(client.process.pid).resume()
    assert client.reply(number)["result"] == {"items": []}
