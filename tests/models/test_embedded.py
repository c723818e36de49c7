"""The embedded engine with tiny. The hub is a scripted one."""

import asyncio
import hashlib
import subprocess

import httpx
import psutil
import pytest

from pacenote.config.schema import DEFAULT_PRESET, PRESETS, ModelSettings
from pacenote.models.base import Finish, Piece, TextRequest
from pacenote.models.completion_model import CompletionModel
from pacenote.models.embedded.engine import Embedded
from pacenote.models.llamacpp import LlamaCpp
from support.programs import engines, require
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


async def test_it_restarts_after_a_crash_in_mid_answer(use, typist, tmp_path):
    use()
    grown = []
    await typist.open("Sort.java", "class Sort {\n    static void selectionSort(int[] arr) {‸\n}\n").ask(
        on_change=grown.append
    )
    await soon(lambda: grown, 120)
    psutil.Process(*engines(tmp_path)).kill()
    await soon(lambda: typist.board.status.state == "error")
    assert typist.board.status.message == "The embedded engine crashed. It restarts when it is next needed."
    await soon(lambda: grown[-1].suggestion.text == "")
    assert await typist.open("a.py", ADD).ghost() == " a + b"
    assert typist.board.status.state == "ready"


async def test_it_unloads_when_idle_and_comes_back(use, typist, tmp_path):
    use(extra="idle_minutes = 0.03")
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"
    await soon(lambda: not engines(tmp_path))
    assert await typist.ghost(invoked=True) == " a + b"


async def test_it_takes_a_gguf_path(use, tiny, typist, tmp_path, monkeypatch):
    (tmp_path / "my modèle.gguf").symlink_to(tiny)
    monkeypatch.chdir(tmp_path)
    use("my modèle.gguf")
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
    while not grown.is_set():  # the engine drops the work if the machine is busy, and a request starts it again
        await asyncio.wait([asyncio.create_task(grown.wait())], timeout=15)
        await typist.ask()
    after = (await typist.type("(zq").ask()).explanation.timings
    assert max(during["promptTokensComputed"], after["promptTokensComputed"]) <= 8
    assert after["promptTokensReused"] > 800


async def test_a_stop_that_is_a_control_token_ends_the_answer(tiny):
    model = Embedded(ModelSettings(provider="embedded", name="tiny"), lambda *_: None)
    prompt = "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nHello<|im_end|>\n"  # another turn follows
    events = [event async for event in model.stream(TextRequest(prompt, 8, stops=("<|im_start|>",)))]
    await model.close()
    assert [event for event in events if isinstance(event, Piece | Finish)] == [Finish(truncated=False)]


async def test_every_part_of_a_split_model_is_downloaded(hub, tiny, use, typist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_CACHE", "relative")
    split = [require("llama-gguf-split"), "--split-max-tensors", "100", tiny, tmp_path / "m"]
    await asyncio.to_thread(subprocess.run, split, check=True, capture_output=True)
    for part in tmp_path.glob("m-*.gguf"):
        offer(hub, f"someone/model/{part.name}", part.read_bytes())
    use("someone/model/m-00001-of-00003.gguf")
    assert await typist.open("a.py", ADD).ghost(invoked=True) == " a + b"
    assert len(list(tmp_path.glob("relative/**/*.gguf"))) == 3


@pytest.mark.parametrize(
    ("prompt", "forced", "pieces", "healed"),
    [
        ("x = self.", "_s", ["x", " =", " self", "._", "s"], "._s"),
        ("def _", "_i", ["def", " __", "i"], " __i"),
        ("f(x)", ".al", ["f", "(x", ")", ".al"], ".al"),
        ("é", "a", [[0xC3], [0xA9, 0x61]], "a"),  # no half of a character moves
        ("<MID>", "foo", ["<MID>", " foo"], "foo"),
        ("x\n", "#", ["x", "\n#"], "#"),
    ],
)
async def test_healing_starts_where_the_models_own_token_does(prompt, forced, pieces, healed, model):
    model.pages["/tokenize"] = {"tokens": [{"id": 0, "piece": piece} for piece in pieces]}
    model.says([healed, "rest"])
    server = LlamaCpp(ModelSettings(provider="llamacpp", url=model.url))
    events = [event async for event in server.stream(TextRequest(prompt, 8, forced=forced))]
    await server.close()
    assert (model.prompt + healed, model.asked[0].body["grammar"]) == (prompt + forced, f'root ::= "{healed}" .*')
    assert "".join(event.text for event in events if isinstance(event, Piece)) == "rest"
