"""The conversation in docs/protocol.md, replayed against a real server."""

import json
import re

from pacenote.lsp.main import create_server
from pacenote.workspace import git
from pacenote.workspace.workspace import Workspace
from support.programs import ROOT, eventually, require
from support.scripted import Call

PAGE = (ROOT / "docs/protocol.md").read_text("utf-8")
LINES = re.findall(r"^([→←]) (request|notify|result) (?:([\w/]+) )?(.*(?:\n    .*)*)", PAGE, re.MULTILINE)
FINDING = {"file": "cart.py", "line": 1, "severity": "major", "category": "bug", "confidence": "high"}


def answer(body):
    if "prompt" in body:
        return "price * count" if body.get("temperature") else "sum(prices)"
    if "tools" in body:
        return "Done." if body["messages"][-1]["role"] == "tool" else Call("run", command="touch NOTES")
    if "response_format" in body:
        return json.dumps({"findings": [FINDING | {"title": "Always zero", "explanation": "It is.", "suggestion": ""}]})
    return "```python\ntotal = 0\n```"


def bindings(shown, real):
    """The values of the <names>, if all that is shown is in what really came; else None."""
    if isinstance(shown, str) and re.fullmatch(r"<\w+>", shown):
        return {shown: real}
    if isinstance(shown, dict) and isinstance(real, dict):
        parts = [bindings(value, real[key]) if key in real else None for key, value in shown.items()]
    elif shown and isinstance(shown, list) and isinstance(real, list):
        parts = [next((b for each in real if (b := bindings(item, each)) is not None), None) for item in shown]
    else:
        return {} if shown == real else None
    return None if None in parts else {name: value for part in parts for name, value in part.items()}


class Replay:
    def __init__(self, client):
        self.client, self.values, self.answers, self.taken = client, {}, {}, set()
        self.asked, self.asking = 1, None

    def send(self, kind, method, body):
        if kind == "request":
            self.asked = self.client.send(method, body)
        elif kind == "notify":
            self.client.notify(method, body)
        else:
            self.answers[self.asking["method"]] = body
            self.client.write({"id": self.asking["id"], "result": body})

    def expect(self, *line):
        eventually(lambda: self.has_come(*line), state=lambda: f"{line} is not in {self.client.received[-5:]}")

    def has_come(self, kind, method, body):
        wanted = {"id": self.asked, "result": body} if kind == "result" else {"method": method, "params": body}
        for index, message in enumerate(self.client.received):
            if index in self.taken:
                continue
            if (found := bindings(wanted, message)) is not None:
                self.taken.add(index)
                self.values |= found
                self.asking = message if kind == "request" else self.asking
                return True
            if "id" in message and message.get("method") in self.answers:  # asked again, and answered as before
                self.taken.add(index)
                self.client.write({"id": message["id"], "result": self.answers[message["method"]]})
        return False


def test_the_conversation(model, connect, project, settings_file):
    settings_file.write_text(model.settings(extra='tool_calls = "native"'))
    model.says(answer)
    require("git")
    git.commit_afresh(project)
    (project / "cart.py").write_text("total = 0\n")
    replay = None
    for arrow, kind, method, text in LINES:
        for name, value in (replay.values if replay else {}).items():
            text = text.replace(f'"{name}"', json.dumps(value))
        line = kind, method, json.loads(text.replace("file:///shop", project.as_uri()))
        if method == "initialize":
            replay = Replay(connect(**line[2]))
        elif arrow == "←":
            replay.expect(*line)
        elif method != "initialized":  # which the client has sent
            replay.send(*line)


def test_each_of_our_own_messages_has_an_example():
    handled = create_server(Workspace()).protocol.fm.features
    assert {method for method in handled if method.startswith("pacenote/")} <= {method for _, _, method, _ in LINES}
