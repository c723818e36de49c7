"""A model server on loopback that answers as it is told, in each provider's dialect, and records what it is asked."""

import json
import math
import select
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()  # in an answer: wait here until `resume` is set or the client hangs up
BREAK = object()  # in an answer: drop the connection here


@dataclass
class Plain:
    """A reply that is not a stream."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Drip:
    """A reply that never ends: `start` as it is, then `drop` again and again."""

    start: bytes
    drop: bytes = b"x"


DRIPS = {
    "headers": Drip(b"HTTP/1.1 200 OK\r\nX-Padding: "),
    "interim replies": Drip(b"", b"HTTP/1.1 102 Processing\r\n\r\n"),
    "an error's body": Drip(b"HTTP/1.1 500 No\r\nContent-Length: 999999\r\n\r\n"),
    "a body": Drip(b"HTTP/1.1 200 OK\r\n\r\ndata: "),
    "blank lines": Drip(b"HTTP/1.1 200 OK\r\n\r\n", b"\n"),
    "a chunk's header": Drip(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;"),
}


def rated(*tokens):
    """An answer from tokens and their probabilities."""
    logprobs = ((text, {"token_logprobs": [math.log(chance)]}) for text, chance in tokens)
    return [{"choices": [{"text": text, "logprobs": own}]} for text, own in logprobs]


class Call:
    """In an answer: a native tool call."""

    def __init__(self, name, /, **arguments):
        self.name, self.arguments = name, json.dumps(arguments)


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict
    hung_up: threading.Event = field(default_factory=threading.Event)


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, port=0, tls=None):
        super().__init__(("127.0.0.1", port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.answers = [""]
        self.pages = {"/props": {"model_path": "/models/qwen2.5-coder.gguf"}}
        self.asked = []
        self.resume = threading.Event()
        self.timings = None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.resume.set()
        self.shutdown()
        self.server_close()

    def says(self, *answers):
        """Each is a text, a Call, pieces, a Plain, a Drip or a function of the body. The last one is repeated.

        A piece is a text, a Call, a whole event, or bytes to send as they are.
        """
        self.answers = list(answers)

    def settings(self, format="qwen", provider="openai", extra="", completion="drafts = false", more=""):
        url = self.url + ("/v1" if provider == "openai" else "")
        table = f'provider = "{provider}"\nurl = "{url}"\nname = "scripted"\nformat = "{format}"\n{extra}\n'
        chat = '[chat]\nmodel = "scripted"\n'
        return f'{more}\n{chat}[completion]\nmodel = "scripted"\n{completion}\n[models.scripted]\n{table}'

    def chat_settings(self, **options):
        """With no ghost text, whose requests would take the script's answers."""
        return self.settings(**options).replace('[completion]\nmodel = "scripted"', '[completion]\nmodel = "none"')

    @property
    def prompt(self):
        body = self.asked[-1].body
        return body["prompt"] if "prompt" in body else body["messages"][-1]["content"]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        pages = self.server.pages
        page = pages.get(self.path, pages.get(self.path.partition("?")[0], Plain(404)))
        self.send_plain(page if isinstance(page, Plain | Drip) else Plain(200, page))

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path in self.server.pages:
            page = self.server.pages[self.path]
            return self.send_plain(Plain(200, page(body) if callable(page) else page))
        if self.path == "/tokenize":
            return self.send_plain(Plain(404))
        asked = Asked(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        self.server.asked.append(asked)
        answer = answer(body) if callable(answer) else answer
        answer = [answer] if isinstance(answer, Call) else answer
        if isinstance(answer, Plain | Drip):
            return self.send_plain(answer)
        try:
            return self.send_stream(
                [answer[i : i + 4] for i in range(0, len(answer), 4)] if isinstance(answer, str) else answer
            )
        except ConnectionError:
            return asked.hung_up.set()

    def send_drops(self, drip):
        with suppress(ConnectionError):
            self.wfile.write(drip.start)
            while not self.server.resume.wait(0.01):
                self.wfile.write(drip.drop)

    def send_plain(self, reply):
        if isinstance(reply, Drip):
            self.send_drops(reply)
            return
        content = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        content = content.encode() if isinstance(content, str) else content
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(content)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    def send_stream(self, pieces):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for index, piece in enumerate(pieces):
            if piece is BREAK:
                return
            if isinstance(piece, Call):
                self.send_call(index, piece)
                continue
            while piece is STALL and not self.server.resume.is_set():
                if select.select([self.connection], [], [], 0.01)[0]:
                    raise ConnectionAbortedError
            if isinstance(piece, bytes):
                self.wfile.write(piece)
            elif piece is not STALL:
                self.send_event(piece if isinstance(piece, dict) else self.event(piece))
        self.send_event(self.event(None))

    def send_call(self, index, call):
        """With its arguments in two parts."""
        own, parts = f"call{len(self.server.asked)}n{index}", [call.arguments[:5], call.arguments[5:]]
        if self.path.endswith("/messages"):
            block = {"type": "tool_use", "id": own, "name": call.name, "input": {}}
            self.send_event({"type": "content_block_start", "index": index, "content_block": block})
            for part in parts:
                delta = {"type": "input_json_delta", "partial_json": part}
                self.send_event({"type": "content_block_delta", "index": index, "delta": delta})
            return
        if self.path.endswith("/responses"):
            item = {"type": "function_call", "call_id": own, "name": call.name, "arguments": call.arguments}
            self.send_event({"type": "response.output_item.done", "output_index": index, "item": item})
            return
        first = {"id": own, "type": "function", "function": {"name": call.name, "arguments": parts[0]}}
        for piece in (first, {"function": {"arguments": parts[1]}}):
            self.send_event({"choices": [{"index": 0, "delta": {"tool_calls": [{"index": index, **piece}]}}]})

    def event(self, text):
        """None ends the answer."""
        if self.path.endswith("/messages"):
            if text is None:
                return {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}}
            return {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
        if self.path.endswith("/responses"):
            if text is None:
                return {"type": "response.completed", "response": {"status": "completed"}}
            return {"type": "response.output_text.delta", "delta": text}
        if self.path == "/completion":
            return {"content": text or "", "stop": text is None, "timings": self.server.timings}
        chat_shaped = "/chat/" in self.path or "/fim/" in self.path
        content = {"delta": {"content": text or ""}} if chat_shaped else {"text": text or ""}
        choice = {"index": 0, "finish_reason": "stop" if text is None else None, **content}
        return {"id": "1", "model": "scripted", "choices": [choice]}

    def send_event(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        self.wfile.write(f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())
