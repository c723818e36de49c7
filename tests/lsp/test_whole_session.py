"""An editor's session from start to end, on every system. URIs are spelt as VS Code spells them."""

import os
import re
import sys
from pathlib import Path

from support.agent import run, write
from support.client import position
from support.programs import children_of, eventually, is_alive
from support.scripted import Call

CAPABILITIES = {"experimental": {"pacenote": {"chat": True}}, "workspace": {"workspaceEdit": {"documentChanges": True}}}
CART = "def total(prices):\r\n    return sum(prices) * 1.2\r\n"
USES = "".join(f"def view_{name}(prices):\n    return render(total(prices), currency)\n\n\n" for name in "abc")


def uri_of(path):
    return re.sub(r"^file:///([A-Z]):", lambda drive: f"file:///{drive[1].lower()}%3A", path.as_uri())


def end(client):
    children = children_of(client.process.pid, "import main")
    client.request("shutdown")
    client.notify("exit", None)
    assert client.process.wait(60) == 0
    assert eventually(lambda: not any(map(is_alive, children)))


def test_ghost_text_from_drafts_and_from_a_real_model(connect, project, settings_file, tiny):
    write(project, {"views.py": USES.replace("\n", "\r\n")})
    settings_file.write_text('[completion]\nmodel = "none"')
    client = connect(rootUri=uri_of(project))
    uri = client.open(uri_of(project / "my café.py"), "def view_d(prices):\r\n    return render(to\r\n")
    assert eventually(lambda: client.texts(uri, 1, 20))[0].startswith("tal(prices)")

    settings_file.write_text(
        "[completion]\nmodel = 'm'\ndrafts = false\n[models.m]\nprovider = 'embedded'\nname = 'tiny'"
    )
    uri = client.open(uri_of(project / "add.py"), "def add(a, b):\r\n    return\r\n")
    assert eventually(lambda: client.texts(uri, 1, 10, invoked=True), 120)[0].startswith(" a + b")
    end(client)


def test_a_chat_edit_the_agent_and_its_undo_keep_crlf(connect, project, model, settings_file, monkeypatch):
    def offered(name):
        for asked in client.received:  # an editor's part
            if asked.get("method") == "pacenote/unsaved" and not asked.get("answered"):
                client.write({"id": asked["id"], "result": {"uris": []}})
                asked["answered"] = True
        entries = {each["index"]: each for news in client.heard("pacenote/chatChanged") for each in news["entries"]}
        return [action["id"] for each in entries.values() for action in each["actions"] if action["name"] == name]

    def act(name, **more):
        (action,) = eventually(lambda: offered(name), state=lambda: client.received[-3:])
        client.request("pacenote/chatAct", chat | {"action": action} | more)
        eventually(lambda: action not in offered(name))

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    write(project, {"src/cart.py": CART, "check.py": "print('checked', file=open('log.txt', 'w'))"})
    settings_file.write_text(model.settings(extra='tool_calls = "native"'))
    model.says(lambda body: "```python\n    return sum(prices) * 1.25\n```" if "messages" in body else "")
    client = connect(rootUri=uri_of(project), capabilities=CAPABILITIES)
    about = {"textDocument": {"uri": client.open(uri_of(project / "src/cart.py"), CART)}}
    chat = client.request("pacenote/chatOpen", about | {"range": {"start": position(1, 0), "end": position(2, 0)}})
    client.request("pacenote/chatSay", chat | {"text": "/fix"})
    client.send("pacenote/chatAct", chat | {"action": eventually(lambda: offered("accept"))[0]})
    (asked,) = eventually(lambda: [each for each in client.received if each.get("method") == "workspace/applyEdit"])
    (change,) = asked["params"]["edit"]["documentChanges"]
    assert change["textDocument"]["uri"] == about["textDocument"]["uri"]
    assert change["edits"][0]["newText"].splitlines() == ["    return sum(prices) * 1.25"]
    client.insert(about["textDocument"]["uri"], 1, 28, "5")
    client.write({"id": asked["id"], "result": {"applied": True}})
    eventually(lambda: not client.heard("pacenote/chatChanged")[-1]["status"])

    name = str(Path("src/cart.py"))
    edits = Call("read_file", path=name), Call("edit_file", path=name, old="* 1.2", new="* 1.3\n    # raised")
    model.says(*edits, run("set -e; python check.py"), "Done.")  # with `set -e` bash need not fork, which Wine cannot
    chat = client.request("pacenote/chatOpen", {})
    client.request("pacenote/chatSay", chat | {"text": "/agent Raise the tax."})
    act("start", text="Raise the tax.")
    act("allow")
    act("allow")
    eventually(lambda: offered("undo"))
    assert (project / "src/cart.py").read_bytes() == CART.replace("1.2", "1.3\r\n    # raised").encode()
    assert (project / "log.txt").read_text() == "checked\n"

    undoing = client.send("pacenote/undo", about)
    eventually(lambda: offered("") or [each for each in client.received if each.get("id") == undoing])
    assert client.reply(undoing)["result"]["restored"] == ["src/cart.py"]
    assert (project / "src/cart.py").read_bytes() == CART.encode()
    end(client)
