"""The embedded engine with tiny. The hub is a scripted one."""

import asyncio
import hashlib
import os

import httpx
import psutil
import pytest

from pacenote.config.schema import DEFAULT_PRESET, PRESETS
from pacenote.models.completion_model import CompletionModel
from pacenote.models.llamacpp import LlamaCpp
from support.programs import children_of, eventually, is_alive
from support.scripted import Plain, ScriptedModel
from support.typist import soon

ADD = "def add(a, b):\n    return‸\n"


@pytest.fixture
def use(settings_file, tiny):
    def write(name="tiny", extra=""):
        settings_file.write_text(
            f"[completion]\nmodel = 'm'\n[models.m]\nprovider = 'embedded'\nname = '{name}'\n{extra}"
        )

    return write


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ScriptedModel() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server


def hub_path(name):
    owner, repository, file = name.split("/")
    return f"/{owner}/{repository}/resolve/main/{file}"


def offer(hub, name, content):
    hub.pages[hub_path(name)] = Plain(
        200, content, {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": "0" * 40}
    )


def engine_started_since(earlier):
    (engine,) = set(children_of(os.getpid())) - set(earlier)
    return engine


async def test_it_listens_on_loopback_behind_a_key(use, typist, monkeypatch):
    addresses = []

    def spy(settings, key):
        addresses.append(settings.url)
        return LlamaCpp(settings, key)

    monkeypatch.setattr("pacenote.models.embedded.engine.LlamaCpp", spy)
    use()
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"
    assert addresses[0].startswith("http://127.0.0.1:")
    async with httpx.AsyncClient(base_url=addresses[0], trust_env=False) as stranger:
        assert (await stranger.post("/completion", json={"prompt": "a"})).status_code == 401
        assert not (await stranger.get("/")).is_success
        from_a_page = await stranger.get("/health", headers={"Origin": "https://page.invalid"})
        assert from_a_page.headers.get("access-control-allow-origin") not in ("*", "https://page.invalid")


async def test_it_restarts_after_a_crash_in_mid_answer(use, typist):
    use()
    earlier, grown = children_of(os.getpid()), []
    await typist.open("Sort.java", "class Sort {\n    static void selectionSort(int[] arr) {‸\n}\n").ask(
        on_change=grown.append
    )
    await soon(lambda: grown, 120)
    psutil.Process(engine_started_since(earlier)).kill()
    await soon(lambda: typist.board.status.state == "error")
    assert typist.board.status.message == "The embedded engine crashed. It restarts when it is next needed."
    await soon(lambda: grown[-1].suggestion.text == "")
    assert await typist.open("a.py", ADD).ghost() == " a + b"
    assert typist.board.status.state == "ready"


async def test_it_unloads_when_idle_and_comes_back(use, typist):
    use(extra="idle_minutes = 0.03")
    earlier = children_of(os.getpid())
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"
    await soon(lambda: set(children_of(os.getpid())) <= set(earlier))
    assert await typist.ghost(invoked=True) == " a + b"


def test_it_dies_with_the_server_and_imports_nothing_from_the_repository(use, connect, project):
    use()
    client = connect()
    client.request("pacenote/status")
    (project / "xllamacpp.py").write_text("raise SystemExit(9)")
    assert client.texts(client.open("a.py", "def add(a, b):\n    return"), 1, 10, invoked=True) == [" a + b"]
    engines = children_of(client.process.pid)
    assert engines
    client.process.kill()
    assert eventually(lambda: not any(map(is_alive, engines)))


async def test_it_takes_a_gguf_path(use, tiny, typist, tmp_path):
    (tmp_path / "my modèle.gguf").symlink_to(tiny)
    use(tmp_path / "my modèle.gguf")
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"


@pytest.mark.parametrize(("content", "words"), [(None, "is no file, preset or hub name"), (b"GGUF?", "cannot load")])
async def test_a_missing_or_damaged_file_is_named(content, words, use, typist, tmp_path):
    if content:
        (tmp_path / "m.gguf").write_bytes(content)
    use(tmp_path / "m.gguf")
    await typist.open("a.py", ADD).ask()
    assert words in typist.board.status.message and "m.gguf" in typist.board.status.message


async def test_the_default_is_downloaded_once_with_progress_however_fast_the_user_types(
    hub, tiny, typist, settings_file
):
    offer(hub, PRESETS[DEFAULT_PRESET], tiny.read_bytes())
    brief = "[completion]\nmax_tokens = 8\n"  # tiny rambles on when it is given Qwen's format
    settings_file.write_text(brief)
    typist.open("a.py", "x = ‸")
    for _ in range(5):
        await typist.type("1").ask(on_change=print)
        await asyncio.sleep(0.05)
    answer = await typist.ask(invoked=True)
    assert (answer.error, answer.explanation.model, answer.explanation.format) == (None, DEFAULT_PRESET, "qwen")
    assert any(status.state == "downloading" and "% of 14" in status.message for status in typist.statuses)
    hub.pages.clear()
    settings_file.write_text(brief + "model = 'ggml-org/Qwen2.5-Coder-0.5B-Q8_0-GGUF'")
    assert (await typist.ask(invoked=True)).error is None


async def test_tiny_stands_in_when_the_hub_refuses_the_default(hub, tiny, typist):
    hub.pages[hub_path(PRESETS[DEFAULT_PRESET])] = Plain(403)
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"
    (notice,) = typist.notices
    assert notice.startswith(
        "The model hub refused ggml-org/Qwen2.5-Coder-0.5B-Q8_0-GGUF (403), so Pacenote is using tiny"
    )
    assert typist.board.status.model == "tiny"


async def test_nothing_stands_in_for_a_model_that_the_user_chose(hub, use, typist):
    use("someone/model/file.gguf")
    await typist.open("a.py", ADD).ask()
    assert typist.board.status.message.startswith("The model hub refused someone/model (404)")


async def test_the_prompt_grows_in_the_spare_slot_and_typing_meanwhile_loses_nothing(use, typist, monkeypatch):
    growing, grown, read_instead = asyncio.Event(), asyncio.Event(), CompletionModel.read_instead

    async def spy(*arguments, **options):
        growing.set()
        await read_instead(*arguments, **options)
        grown.set()

    monkeypatch.setattr(CompletionModel, "read_instead", spy)
    monkeypatch.setattr("pacenote.completion.prompt.sizing.WHILE_TYPING", 0)
    use(extra="context_tokens = 2048")
    await typist.open("a.py", "".join(f"value{n} = f({n})\n" for n in range(300)) + "‸\n").indexed()
    await typist.ask()
    await growing.wait()
    await asyncio.sleep(0.3)  # for the engine to start on it
    during = (await typist.type("zq").ask()).explanation.timings
    await grown.wait()
    after = (await typist.type("(zq").ask()).explanation.timings
    assert max(during["promptTokensComputed"], after["promptTokensComputed"]) <= 8
    assert after["promptTokensReused"] > 800
