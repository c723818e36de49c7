import huggingface_hub.constants  # noqa: F401 - reads HF_ENDPOINT now, before a test points it elsewhere
import pytest

from support.agent import Agent
from support.client import Client
from support.programs import free_port
from support.scripted import ScriptedModel
from support.typist import Typist


def pytest_itemcollected(item):
    if "tiny" in item.fixturenames or item.path.name.startswith(("test_vscode", "test_real_servers")):
        item.add_marker("alone")


@pytest.fixture(scope="session")
def tiny():
    """The GGUF file of the tiny model, fetched once into the user's own cache."""
    from pacenote.models.embedded.store import fetch

    return fetch("tiny", lambda *_: None)


@pytest.fixture(autouse=True)
def settings_file(tmp_path, monkeypatch):
    """Keeps every test from the user's settings and state, and from the real hub and GitHub."""
    file = tmp_path / "home" / "config.toml"
    file.parent.mkdir()
    monkeypatch.setenv("PACENOTE_CONFIG", str(file))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    for name in ("GITHUB_EVENT_PATH", "GITHUB_REPOSITORY", "GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for kind in ("STATE", "DATA", "CONFIG"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(file.parent / kind.lower()))
    return file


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
