import os
import shutil

import huggingface_hub.constants  # noqa: F401 - reads HF_ENDPOINT now, before a test points it elsewhere
import platformdirs
import pytest

from support.agent import Agent
from support.client import Client
from support.programs import IS_WINDOWS, IS_WINE, end_engines, free_port
from support.scripted import ScriptedModel
from support.typist import Typist
from support.windows import reason_to_skip

USERS_CACHE = platformdirs.user_cache_path()
collect_ignore = ["editors"] if IS_WINDOWS else []  # they drive the editors through tmux and Unix sockets


def pytest_itemcollected(item):
    runs_a_model = "tiny" in item.fixturenames and item.path.name not in ("test_shared_engine.py", "test_devices.py")
    if runs_a_model or item.path.name.startswith(("test_vscode", "test_real_servers")):
        item.add_marker("alone")
    if reason := reason_to_skip(item.nodeid):
        item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(autouse=IS_WINE)
def _what_wine_lacks(monkeypatch, tmp_path):
    """Skips a test at the moment that it needs one of these. `tmp_path` comes first, as pytest links to it."""

    def lacking(what):
        return lambda *_, **__: pytest.skip(what)

    monkeypatch.setattr(os, "symlink", lacking("Wine 8 makes no symbolic links"))
    monkeypatch.setattr("pacenote.agent.process.Process.start", lacking("under Wine 8, bash cannot fork a program"))


@pytest.fixture(scope="session")
def tiny():
    """The GGUF file of the tiny model, fetched once into the user's own cache."""
    from pacenote.models.embedded.store import fetch

    return fetch("tiny", lambda *_: None)


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch, request):
    """Keeps every test from the user's settings and state, and from the real hub and GitHub."""
    file = tmp_path / "home" / "config.toml"
    file.parent.mkdir()
    monkeypatch.setenv("PACENOTE_CONFIG", str(file))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    for name in ("GITHUB_EVENT_PATH", "GITHUB_REPOSITORY", "GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", str(USERS_CACHE / "uv")))
    for kind in ("STATE", "DATA", "CONFIG", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(file.parent / kind.lower()))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(file.parent))  # one folder for all of those
    if "tiny" in request.fixturenames:
        models, own = request.getfixturevalue("tiny").parent, platformdirs.user_cache_path("pacenote") / "models"
        own.parent.mkdir(parents=True)
        shutil.copytree(models, own, copy_function=os.link) if IS_WINDOWS else own.symlink_to(models)
    yield file
    if (platformdirs.user_state_path("pacenote") / "engines").exists():
        end_engines(file.parent)


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    (root / ".git").mkdir(parents=True)
    return root


@pytest.fixture
def model(settings_file):
    with ScriptedModel() as server:
        settings_file.write_text(server.settings())
        yield server


@pytest.fixture
async def typist(project):
    typing = Typist(project)
    yield typing
    await typing.session.close()


@pytest.fixture
async def agent(project, model, settings_file):
    running = Agent(project, model, settings_file)
    yield running
    await running.models.close()


@pytest.fixture
def connect(project):
    clients = []

    def start(**initialize):
        clients.append(Client(project, **initialize))
        return clients[-1]

    yield start
    for client in clients:
        client.close()
