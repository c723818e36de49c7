"""A day's use of a real `pacenote lsp`, in minutes: random edits, requests, cancellations, reopenings and settings.

Several editors have one project open, and take turns. It checks that each server's text stays its editor's and that
each request gets one reply, and prints memory and open files as it goes. The model is scripted, and sometimes slow or
broken.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pacenote.lab.scenarios.holes import read_project
from pacenote.models.embedded.store import fetch
from wire import STREAMING, Connection, Json, engine_processes, megabytes

# The real server, with requests for its copy of each document and for the count of Python's live allocations.
PROBED = """import gc, sys
from pacenote.lsp import main
server = main.create_server(workspace := main.Workspace())
server.handle("blocks", lambda _: (gc.collect(), sys.getallocatedblocks())[1])
server.handle("texts", lambda _: {uri: document.text for uri, document in workspace.documents.items()})
main.serve(server)"""
AWKWARD = ["\n", "\r\n", "\r", "\f", "\u2028", "é", "🎉", "\t", '"""', "(", "}", "/*", "\ufeff"]
BREAK = re.compile(r"\r\n|\r|\n")
REQUEST_CANCELLED, REQUEST_FAILED = -32800, -32803


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # the server hangs up on what it no longer wants
            super().handle()

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        chance = random.Random(body := self.rfile.read(int(self.headers["Content-Length"] or 0)))
        words = re.findall(r"\w+", body[-400:].decode(errors="ignore")) or ["x"]
        self.send_response(500 if chance.random() < 0.01 else 200)
        self.end_headers()
        for piece in (*(chance.choice(words) + chance.choice("(), .\n") for _ in range(8)), ""):
            choice = {"text": piece, "delta": {"content": piece}, "finish_reason": None if piece else "stop"}
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            time.sleep(0.05 * (chance.random() < 0.02))
            if chance.random() < 0.002:
                return


@dataclass
class Buffer:
    """The editor's side, as one plain string."""

    path: Path
    text: str
    version: int = 0
    cursor: int = 0

    @property
    def named(self) -> Json:
        return {"textDocument": {"uri": self.path.as_uri(), "version": self.version}}

    @property
    def place(self) -> Json:
        return self.named | {"position": self.position(self.cursor)}

    def snapped(self, offset: int) -> int:
        """No position lies between a CR and its LF."""
        offset = min(max(offset, 0), len(self.text))
        return offset - (self.text[max(offset - 1, 0) : offset + 1] == "\r\n")

    def position(self, offset: int) -> Json:
        *above, line = BREAK.split(self.text[:offset])
        return {"line": len(above), "character": len(line.encode("utf-16-le")) // 2}

    def replace(self, start: int, end: int, text: str) -> Json:
        start, end = self.snapped(start), self.snapped(end)
        change = {"range": {"start": self.position(start), "end": self.position(end)}, "text": text}
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor = self.snapped(start + len(text))
        return change


class Soak:
    def __init__(self, server: Connection, buffers: list[Buffer], url: str, seed: int, engine: str) -> None:
        self.edits = self.suggestions = 0
        self.sent: list[int] = []
        self._server, self._buffers, self._url, self._chance = server, buffers, url, random.Random(seed)
        self._here, self._engine = buffers[0], engine
        self._configure()
        for buffer in buffers:
            self._open(buffer)

    def step(self) -> None:
        weights: dict[Callable[[], None], float] = {
            self._type: 60,
            self._rework: 12,
            self._move: 10,
            self._ask_otherwise: 8,
            self._accept: 4,
        }
        weights |= {self._save: 2, self._reopen: 2, self._configure: 1, self._chat: 0.3}
        self._chance.choices(list(weights), list(weights.values()))[0]()

    def diverged(self) -> list[str]:
        theirs, ours = self._server.request("texts"), {each.path.as_uri(): each.text for each in self._buffers}
        return [uri for uri in {*theirs, *ours} if theirs.get(uri) != ours.get(uri)]

    def _type(self) -> None:
        at, is_awkward = self._here.cursor, self._chance.random() < 0.1
        self._change(self._here.replace(at, at, self._chance.choice(AWKWARD) if is_awkward else self._borrowed(2)))
        number, fate = self._complete(invoked=False), self._chance.random()
        if fate < 0.2:
            self._server.notify("$/cancelRequest", {"id": number})
        elif fate < 0.6:
            self._server.reply(number)

    def _rework(self) -> None:
        """Several cuts and pastes in one message, or the whole text anew."""
        here, changes = self._here, []
        for _ in range(self._chance.randint(1, 3)):
            start = self._chance.randint(0, len(here.text))
            changes.append(here.replace(start, start + self._chance.randrange(86), self._borrowed(80)))
        self._change(*([{"text": here.text}] if self._chance.random() < 0.1 else changes))

    def _move(self) -> None:
        if self._chance.random() < 0.5:
            self._here = self._chance.choice(self._buffers)
            self._server.notify("textDocument/didFocus", self._here.named)
        here = self._here
        here.cursor = here.snapped(here.text.find("\n", self._chance.randint(0, len(here.text))))
        self._server.notify("pacenote/cursorMoved", here.place)

    def _ask_otherwise(self) -> None:
        place = self._here.place
        span = {"range": {"start": self._here.position(0), "end": place["position"]}, "context": {"diagnostics": []}}
        method = self._chance.choice(["nextEdit", "cycle", "explain", "status", ""])
        number = self._send(f"pacenote/{method}" if method else "textDocument/codeAction", place | span)
        if self._chance.random() < 0.3:
            self._server.notify("$/cancelRequest", {"id": number})

    def _accept(self) -> None:
        for item in self._server.reply(self._complete(invoked=True)).get("result", {"items": []})["items"]:
            self.suggestions += 1
            self._server.notify("textDocument/didShowCompletion", {"item": item})
            if self._chance.random() < 0.3:
                self._server.notify("pacenote/dismiss", {})
            else:
                self._change(self._here.replace(self._here.cursor, self._here.cursor, item["insertText"]))
                self._send("workspace/executeCommand", item["command"])

    def _save(self) -> None:
        self._here.path.write_bytes(self._here.text.encode())
        self._server.notify("textDocument/didSave", self._here.named)

    def _reopen(self) -> None:
        """Its unsaved edits are lost, while a request about them is under way."""
        self._complete(invoked=True)
        self._server.notify("textDocument/didClose", self._here.named)
        self._here.text, self._here.cursor = self._here.path.read_bytes().decode(), 0
        self._open(self._here)

    def _configure(self) -> None:
        chance = self._chance
        Path(os.environ["PACENOTE_CONFIG"]).write_text(
            f"chat.model = 'm'\ncompletion.model = '{self._engine or 'm'}'\n"
            f"completion.prompt_tokens = {chance.choice([512, 2048])}\n"
            f"[models.m]\nprovider = 'openai'\nname = 'm'\nurl = '{self._url}'\nspeculate = true\n"
            f"format = '{chance.choice(['qwen', 'starcoder', 'chat'])}'\n"
        )
        switches = {name: chance.random() < 0.8 for name in ("drafts", "related_files", "in_comments")}
        self._server.notify("workspace/didChangeConfiguration", {"settings": {"pacenote": {"completion": switches}}})
        self._send("pacenote/selectModel", {"name": "none" if chance.random() < 0.1 else ""})

    def _chat(self) -> None:
        chat = self._server.reply(self._send("pacenote/chatOpen", self._here.named))["result"]
        self._send("pacenote/chatSay", chat | {"text": "Why?"})
        self._accept()
        self._send("pacenote/chatClose", chat)

    def _open(self, buffer: Buffer) -> None:
        item = buffer.named["textDocument"] | {"languageId": "", "text": buffer.text}
        self._server.notify("textDocument/didOpen", {"textDocument": item})

    def _change(self, *changes: Json) -> None:
        self.edits, self._here.version = self.edits + 1, self._here.version + 1
        self._server.notify("textDocument/didChange", self._here.named | {"contentChanges": changes})

    def _complete(self, *, invoked: bool) -> int:
        context = {"context": {"triggerKind": 1 if invoked else 2}}
        return self._send("textDocument/inlineCompletion", self._here.place | context)

    def _send(self, method: str, params: Json) -> int:
        self.sent.append(self._server.send(method, params))
        return self.sent[-1]

    def _borrowed(self, longest: int) -> str:
        text = self._chance.choice(self._buffers).text
        start = self._chance.randint(0, len(text))
        return text[start : start + self._chance.randint(1, longest)]


@contextmanager
def soaking(
    folder: Path, sources: dict[str, str], seed: int, engine: str = ""
) -> Iterator[tuple[Soak, Connection, list[str]]]:
    """The list holds every fault, once the server has ended. Settings are written to $PACENOTE_CONFIG.

    `engine` names a real model, which then writes the ghost text.
    """
    buffers, faults = [Buffer(folder / name, text) for name, text in sources.items()], list[str]()
    for buffer in buffers:
        buffer.path.parent.mkdir(parents=True, exist_ok=True)
        buffer.path.write_bytes(buffer.text.encode())
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model, tempfile.TemporaryFile() as log:
        threading.Thread(target=model.serve_forever, args=(0.01,), daemon=True).start()
        server = Connection([sys.executable, "-P", "-c", PROBED], log.fileno())
        try:
            server.initialize(folder, STREAMING, {})
            soak = Soak(server, buffers, f"http://127.0.0.1:{model.server_port}", seed, engine)
            yield soak, server, faults
            faults += [f"The text of {uri} has diverged." for uri in soak.diverged()]
            server.request("shutdown")
        finally:
            server.close()
            model.shutdown()
        for number in soak.sent:
            codes = [reply.get("error", {}).get("code") for reply in server.replies[number]]
            if codes not in ([None], [REQUEST_CANCELLED], [REQUEST_FAILED]):
                faults.append(f"Request {number} got these replies: {server.replies[number]}")
        log.seek(0)
        faults += log.read().decode().splitlines()


def readings(editors: list[tuple[Soak, Connection, list[str]]], cache: Path) -> list[int]:
    """Each is the sum for all editors and the engine. Memory is their own, without mapped files."""
    done = [sum(soak.edits for soak, _, _ in editors), sum(len(soak.sent) for soak, _, _ in editors)]
    blocks = sum(server.request("blocks") for _, server, _ in editors)
    while True:
        with suppress(OSError, IndexError):  # a process or a segment has just gone
            processes = [*(each for _, server, _ in editors for each in server.processes()), *engine_processes()]
            counts = [sum(len(list((each / kind).iterdir())) for each in processes) for kind in ("fd", "task")]
            stored = sum(file.stat().st_size for file in cache.rglob("*.segment")) // 10**6
            return [*done, megabytes(processes, "RssAnon"), blocks, *counts, len(processes), stored]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="It is copied, and left as it is")
    parser.add_argument("--edits", type=int, default=50_000)
    parser.add_argument("--documents", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--editors", type=int, default=2)
    parser.add_argument("--model", default="", help="A real one for the embedded engine, in place of the scripted one")
    options = parser.parse_args()
    found = [each.source for each in read_project(options.project.resolve()) if len(each.source.text) > 500]
    chance, engine = random.Random(options.seed), options.model and str(fetch(options.model, lambda *_: None))
    sources = {source.name: source.text for source in chance.sample(found, options.documents)}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        os.environ |= {f"XDG_{kind}_HOME": folder for kind in ("DATA", "STATE", "CACHE")}
        os.environ["PACENOTE_CONFIG"] = f"{folder}/config.toml"
        seeds = range(options.seed, options.seed + options.editors)
        editors = [stack.enter_context(soaking(Path(folder, "project"), sources, seed, engine)) for seed in seeds]
        print("| Edits | Requests | Memory, MB | Live allocations | Open files | Threads | Processes | Index, MB |")
        for tenth in range(1, 11):
            while sum(soak.edits for soak, _, _ in editors) < tenth * options.edits // 10:
                soak = chance.choice(editors)[0]
                for _ in range(chance.randint(1, 20)):
                    soak.step()
            for soak, _, faults in editors:
                faults += [f"The text of {uri} has diverged." for uri in soak.diverged()]
            print("|", " | ".join(f"{figure:,}" for figure in readings(editors, Path(folder))), "|", flush=True)
    taken, faults = sum(soak.suggestions for soak, _, _ in editors), [fault for *_, own in editors for fault in own]
    sys.exit("\n".join(faults) or print(f"No fault, and {taken:,} suggestions were taken or dismissed."))


if __name__ == "__main__":
    main()
