"""One engine for all of a user's editors, with real processes and tiny."""

import asyncio
import json
import os
import stat
import subprocess

import platformdirs
import psutil
import pytest

from pacenote import children
from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, PreemptedError
from pacenote.models.base import Piece, TextRequest
from pacenote.models.embedded import daemon, link
from pacenote.models.embedded.engine import Embedded
from support.file_limit import no_file_beyond
from support.programs import IS_WINDOWS, PACENOTE, engines, eventually, is_alive
from support.scripted import ScriptedModel
from support.typist import soon

ADD = "def add(a, b):\n    return"
LONG = "".join(f"value{n} = f({n})\n" for n in range(250))


@pytest.fixture
def running(settings_file, tiny):
    settings_file.write_text("[completion]\nmodel = 'm'\n[models.m]\nprovider = 'embedded'\nname = 'tiny'\n")
    return lambda: engines(settings_file.parent)


@pytest.fixture
async def attach(tiny):
    models = []

    def make(**settings):
        models.append(Embedded(ModelSettings(provider="embedded", name="tiny", **settings), lambda *_: None))
        return models[-1]

    yield make
    for model in models:
        await model.close()


def adds(client):
    return client.texts(client.open("a.py", ADD), 1, 10, invoked=True) == [" a + b"]


async def answer(model, prompt=ADD, max_tokens=3, **options):
    events = model.stream(TextRequest(prompt, max_tokens, **options))
    return "".join([event.text async for event in events if isinstance(event, Piece)])


def address_file():
    (file,) = (platformdirs.user_state_path("pacenote") / "engines").glob("*.json")
    return file


def test_editors_that_start_together_and_the_terminal_get_one_engine_which_outlasts_a_kill(running, connect, project):
    (project / "xllamacpp.py").write_text("raise SystemExit(9)")
    (project / "a.py").write_text(ADD)
    clients = [connect(), connect()]
    asked = [client.ask(client.open("a.py", ADD), 1, 10, invoked=True) for client in clients]
    assert all(client.reply(number)["result"]["items"] for client, number in zip(clients, asked, strict=True))
    (engine,) = running()
    assert subprocess.check_output([*PACENOTE, "complete", "a.py:2"], cwd=project, text=True) == " a + b\n"
    clients[0].process.kill()
    assert adds(clients[1]) and running() == [engine]
    assert IS_WINDOWS or [stat.S_IMODE(each.stat().st_mode) for each in (address_file(), address_file().parent)] == [
        0o600,
        0o700,
    ]


@pytest.mark.alone
def test_it_exits_by_itself_after_its_last_editor_is_killed(running, connect, settings_file):
    settings_file.write_text(settings_file.read_text() + "idle_minutes = 0.05")
    client = connect()
    assert adds(client)
    (engine,), file = running(), address_file()
    family = [engine, *(child.pid for child in psutil.Process(engine).children(recursive=True))]
    client.process.kill()
    assert len(family) > 1 and eventually(lambda: not any(map(is_alive, family))) and not file.exists()


@pytest.mark.parametrize("victim", ["daemon", "llama.cpp"])
def test_a_kill_of_either_half_ends_the_other_and_both_editors_go_on(victim, running, connect):
    clients = [connect(), connect()]
    assert all(map(adds, clients))
    family = [first := psutil.Process(*running()), *first.children(recursive=True)]
    (first if victim == "daemon" else family[-1]).kill()
    eventually(lambda: not any(is_alive(process.pid) for process in family))
    assert all(eventually(lambda client=client: adds(client)) for client in clients) and len(running()) == 1


async def test_another_program_at_a_stale_address_gets_no_prompt(running, attach):
    assert await answer(attach()) == " a + b"
    (first,), file = running(), address_file()
    with ScriptedModel() as stranger:
        file.write_text(json.dumps(json.loads(file.read_text()) | {"port": stranger.server_port}))
        assert await answer(attach()) == " a + b"
    assert not stranger.asked and json.loads(file.read_text())["port"] != stranger.server_port
    assert first in running() and len(running()) == 2


@pytest.mark.skipif(IS_WINDOWS, reason="it has no signal that stops a process")
async def test_a_stuck_engine_and_a_stuck_holder_of_the_lock_are_passed_over(running, attach, monkeypatch):
    await answer(attach())
    psutil.Process(*running()).suspend()
    monkeypatch.setattr(link, "LOCK_SECONDS", 0.1)
    monkeypatch.setattr(link, "ANSWER_SECONDS", 2)
    with link.FileLock(address_file().with_name("lock")):
        assert await answer(attach()) == " a + b"


@pytest.mark.skipif(IS_WINDOWS, reason="it has no signal that stops a process")
async def test_it_ends_when_llama_cpp_hangs(running, attach, monkeypatch):
    python, impatient = children.python, f"from {daemon.__name__} import main; import {daemon.__name__} as d"
    script = f"{impatient}; d.HUNG_SECONDS = 1; main()"
    monkeypatch.setattr(children, "python", lambda *words: [*python(*words)[:3], script, *words[1:]])
    await (model := attach(timeout_seconds=1))._served()
    (llama,) = psutil.Process(*running()).children()
    llama.suspend()
    with pytest.raises(ModelError):
        await answer(model)
    assert await soon(lambda: not running() and not is_alive(llama.pid))


async def test_another_build_has_an_engine_of_its_own(running, attach, monkeypatch):
    await answer(old := attach())
    monkeypatch.setattr(link, "fingerprint", lambda *_: "newer")
    assert (await answer(attach()), await answer(old), len(running())) == (" a + b", " a + b", 2)


def test_with_a_full_disk_it_still_answers_and_the_next_editor_is_not_misled(running, connect):
    with no_file_beyond(10):
        client = connect()
    assert adds(client) and address_file().stat().st_size == 10
    assert adds(connect())


@pytest.mark.alone
async def test_a_keystroke_ends_another_editors_work_in_advance(running, attach):
    one, other = attach(), attach()
    await asyncio.gather(one.traits(), other.traits())
    llama = psutil.Process(*running()).children(recursive=True)[-1]
    while True:  # on a busy machine the work is refused, or dropped early
        reading = asyncio.create_task(answer(one, f"# {os.urandom(4).hex()}\n{LONG}", 0, slot=0, in_advance=True))
        spent = llama.cpu_times().user
        await soon(lambda task=reading, spent=spent: task.done() or llama.cpu_times().user > spent + 0.3)
        if not reading.done():
            break
        assert isinstance(reading.exception(), PreemptedError)
    assert await answer(other, slot=0) == " a + b"
    with pytest.raises(PreemptedError):
        await reading


async def test_going_back_to_a_file_costs_no_second_reading(running, typist, settings_file):
    settings_file.write_text(settings_file.read_text().replace("]\n", "]\nprompt_tokens = 256\nmax_tokens = 2\n", 1))
    texts = {f"{name}.py": LONG.replace("value", name) + "total = ‸\n" for name in ("apple", "pear", "plum")}
    typist.write({name: text.replace("‸", "") for name, text in texts.items()})
    await typist.open("apple.py", texts["apple.py"]).indexed()
    computed = []
    for name, text in [*texts.items()] * 2:
        timings = (await typist.open(name, text).ask(invoked=True)).explanation.timings
        computed.append(timings["promptTokensComputed"])
    assert min(computed[:3]) > 100 and max(computed[3:]) <= 2


async def test_a_long_prompt_that_the_engine_has_lost_gives_way_to_a_short_one(running, typist, monkeypatch):
    """The editor believes that the engine has read it, as after other editors have pushed it out."""
    monkeypatch.setattr("pacenote.completion.prompt.sizing.WHILE_TYPING", 0)
    stream, grown = Embedded.stream, asyncio.Event()

    async def pretending(self, request):
        if request.in_advance and not request.max_tokens:
            grown.set()
            return
        async for event in stream(self, request):
            yield event

    monkeypatch.setattr(Embedded, "stream", pretending)
    await (await typist.open("a.py", LONG + "‸\n").indexed()).ask()
    await grown.wait()
    completion = await typist.type("zq").ask()
    timings = completion.explanation.timings
    assert completion.error is None and timings["promptTokensComputed"] + timings["promptTokensReused"] < 500
