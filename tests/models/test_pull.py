"""`pacenote models`, and an editor's view of a download, against a scripted hub."""

import hashlib
import json
import os
import random
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from pacenote.models.embedded import store
from support.chatting import OWN_VIEW, Chat
from support.client import SHOWS_PROGRESS
from support.programs import PACENOTE, eventually

CONTENT = random.Random(0).randbytes(24_000_000)
PRESET = "qwen2.5-coder-0.5b"


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self, start=0):
        self.send_response(self.server.status or (206 if start else 200))
        self.send_header("ETag", hashlib.sha256(CONTENT).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", len(CONTENT) - start)
        self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
        self.end_headers()

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        self.do_HEAD(start := start * self.server.resumes)
        with suppress(ConnectionError):
            self.wfile.write(self.server.content[start:-1])
            self.server.finishes.wait()
            self.wfile.write(self.server.content[-1:])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.starts, server.content, server.resumes, server.status = [], CONTENT, True, None
        server.finishes, server.cache = threading.Event(), tmp_path / "hub"
        server.finishes.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(server.cache))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server
        server.finishes.set()
        server.shutdown()


def models(*arguments):
    return subprocess.run([*PACENOTE, "models", *arguments], capture_output=True, text=True)


def half_a_pull(hub):
    hub.finishes.clear()
    process = subprocess.Popen([*PACENOTE, "models", "pull"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    eventually(lambda: any(part.stat().st_size for part in hub.cache.rglob("*.part")))
    return process


def is_downloaded():
    return {entry["name"]: entry["downloaded"] for entry in json.loads(models("list", "--json").stdout)["models"]}[
        PRESET
    ]


@pytest.mark.parametrize("resumes", [True, False])
def test_a_killed_download_goes_on_where_it_stopped(resumes, hub):
    with half_a_pull(hub) as process:
        process.kill()
    assert not is_downloaded()
    hub.resumes = resumes
    hub.finishes.set()
    result = models("pull")
    assert Path(result.stdout.strip()).read_bytes() == CONTENT
    assert hub.starts[1] > 0 and "100% of 24 MB" in result.stderr
    assert is_downloaded()
    assert (models("pull", PRESET.upper()).stdout, len(hub.starts)) == (result.stdout, 2)


def test_two_at_once_download_it_once(hub):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with half_a_pull(hub), subprocess.Popen([*PACENOTE, "models", "pull"], **pipes) as second:
        waiting = second.stderr.readline()
        hub.finishes.set()
        assert Path(second.stdout.read().strip()).read_bytes() == CONTENT
    assert (waiting.startswith("Another editor"), hub.starts) == (True, [0])


def test_a_damaged_download_is_discarded(hub):
    hub.content = CONTENT[::-1]
    assert "was damaged" in models("pull").stderr
    hub.content = CONTENT
    assert (models("pull").returncode, hub.starts) == (0, [0, 0])


@pytest.mark.parametrize("keeps_its_time", [False, True])
def test_a_model_that_is_damaged_on_disk_is_fetched_again(keeps_its_time, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub.cache))
    monkeypatch.setattr(store.hub, "hf_hub_url", lambda *_: f"{os.environ['HF_ENDPOINT']}/model")
    heard = []
    file = store.fetch(PRESET, lambda *report: heard.append(report))
    written = file.stat().st_mtime + (0 if keeps_its_time else 60)
    file.write_bytes(CONTENT[:-1] + b"?")
    os.utime(file, (written, written))
    assert store.pull(PRESET, lambda *report: heard.append(report), thorough=keeps_its_time).read_bytes() == CONTENT
    assert [text for kind, text, *_ in heard if kind == "notice"] == [
        f"{file.name} was damaged on disk, so it is being fetched again."
    ]


def test_a_refusal_is_a_failure_and_nothing_stands_in(hub):
    hub.status = 403
    result = models("pull")
    assert (result.returncode, result.stdout, "refused" in result.stderr) == (1, "", True)


def test_a_servers_model_is_listed_but_not_pulled(settings_file):
    settings_file.write_text('completion.model = "mine"\n[models.mine]\nprovider = "ollama"\nname = "coder:1b"\n')
    assert models("list").stdout.split("\n")[0].split() == ["*", "mine", "ollama", "coder:1b"]
    assert "Run `ollama pull coder:1b`" in models("pull").stderr
    assert models("pull", "nonesuch").returncode == 2


@pytest.mark.parametrize("purpose", ["completion", "chat"])
def test_an_editor_sees_a_download_as_progress(purpose, hub, connect, settings_file):
    models = {"completion": "none", "chat": "none"} | {purpose: PRESET}
    settings_file.write_text("".join(f'[{table}]\nmodel = "{name}"\n' for table, name in models.items()))
    hub.finishes.clear()
    client = connect(capabilities=SHOWS_PROGRESS | OWN_VIEW)
    client.ask(client.open("a.py", "a = \n"), 0, 4)
    if purpose == "chat":
        Chat(client).send("Say", text="Hello")
    first = eventually(lambda: client.progress("Pacenote: downloading"))[0]
    assert first["percentage"] < 100 and "of 24 MB" in first["message"]
    hub.finishes.set()
    eventually(lambda: client.progress("Pacenote: downloading")[-1]["kind"] == "end")
    assert client.progress("Pacenote: downloading")[-2]["percentage"] == 100


def test_a_licence_that_forbids_commercial_use_is_named(hub):
    assert "not for commercial use" in next(line for line in models("list").stdout.split("\n") if "-3b" in line)
    assert "forbids commercial use" in models("pull", "qwen2.5-coder-3b").stderr
