"""An LSP client for a real `pacenote lsp` process."""

import json
import subprocess
import tempfile
import threading
from itertools import count

from support.programs import PACENOTE, eventually

STREAMING = {"experimental": {"pacenote": {"streaming": True}}}
SHOWS_PROGRESS = {"window": {"workDoneProgress": True}}


def position(line, character):
    return {"line": line, "character": character}


class Client:
    def __init__(self, root, **initialize):
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in close()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        self.process = subprocess.Popen([*PACENOTE, "lsp"], cwd=root, **pipes)
        self.root, self.received, self.versions, self.ids = root, [], {}, count(1)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()
        params = {"processId": None, "rootUri": root.as_uri(), "capabilities": {}} | initialize
        self.capabilities = self.request("initialize", params)["capabilities"]
        self.notify("initialized", {})

    def close(self):
        self.process.kill()
        self.process.wait()
        self.reader.join()
        for stream in (self.process.stdin, self.process.stdout, self.log):
            stream.close()

    def read(self):
        while header := self.process.stdout.readline():
            while self.process.stdout.readline().strip():
                pass
            self.received.append(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))

    def notify(self, method, params, **more):
        self.write({"method": method, "params": params, **more})

    def write(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def send(self, method, params):
        self.notify(method, params, id=(number := next(self.ids)))
        return number

    def reply(self, number):
        return eventually(lambda: [m for m in self.received if m.get("id") == number and "method" not in m], 120)[0]

    def request(self, method, params=None):
        return self.reply(self.send(method, params))["result"]

    def heard(self, method):
        return [message["params"] for message in self.received if message.get("method") == method]

    def progress(self, title):
        """Agrees to each new token, and gives the steps of the first work with that title."""
        for asked in self.received:
            if asked.get("method") == "window/workDoneProgress/create" and not asked.get("answered"):
                self.write({"id": asked["id"], "result": None})
                asked["answered"] = True
        steps = self.heard("$/progress")
        token = next((step["token"] for step in steps if step["value"].get("title") == title), None)
        return [step["value"] for step in steps if step["token"] == token]

    def open(self, name, text, language=""):
        uri = name if ":" in name else (self.root / name).as_uri()
        self.versions[uri] = 1
        item = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})
        return uri

    def insert(self, uri, line, character, text):
        self.versions[uri] += 1
        change = {"range": {"start": position(line, character), "end": position(line, character)}, "text": text}
        target = {"uri": uri, "version": self.versions[uri]}
        self.notify("textDocument/didChange", {"textDocument": target, "contentChanges": [change]})

    def ask(self, uri, line, character, invoked=False):
        params = {"textDocument": {"uri": uri}, "position": position(line, character)}
        return self.send("textDocument/inlineCompletion", params | {"context": {"triggerKind": 1 if invoked else 2}})

    def items(self, *args, **options):
        return self.reply(self.ask(*args, **options))["result"]["items"]

    def texts(self, *args, **options):
        return [item["insertText"] for item in self.items(*args, **options)]
