import os
import re
import subprocess
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from pacenote import discovery
from pacenote.cli.main import app
from pacenote.config.layers import Configuration
from pacenote.config.schema import Settings
from pacenote.config.starter import SERVICES
from support.programs import PACENOTE
from support.scripted import Call, Plain


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("OLLAMA_HOST", "AZURE_OPENAI_ENDPOINT", *(each.key for each in SERVICES.values() if each.key)):
        monkeypatch.delenv(name, raising=False)


def init(*flags):
    return CliRunner().invoke(app, ["init", *flags], catch_exceptions=False)


def chosen():
    settings = Configuration().load(None).settings
    return settings.model_named(settings.completion.model)


def in_a_terminal(typed):
    pty = pytest.importorskip("pty", reason="Windows has no such terminal")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    try:
        return subprocess.run([*PACENOTE, "init"], stdin=terminal, capture_output=True, text=True, timeout=60)
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("provider", ["embedded", "llamacpp", "ollama", "openai", "anthropic", "mistral"])
def test_each_file_is_valid_and_its_comments_give_the_real_defaults(provider, settings_file):
    assert init("--provider", provider.title()).exit_code == 0
    assert chosen().provider == provider
    settings_file.write_text(re.sub(r"(?m)^# (?=\w+ = )", "", settings_file.read_text()))
    settings = Configuration().load(None).settings
    assert settings.completion.model_dump(exclude={"model"}) == Settings().completion.model_dump(exclude={"model"})


def test_it_never_overwrites_unasked(settings_file):
    settings_file.write_text("# mine")
    assert (init().exit_code, in_a_terminal("\n").returncode, settings_file.read_text()) == (1, 1, "# mine")
    assert (init("--force").exit_code, chosen().provider) == (0, "embedded")


def test_a_full_disk_leaves_the_old_file_whole_and_a_link_stays_a_link(settings_file, tmp_path):
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    (real := tmp_path / "dotfile").write_text("# mine")
    settings_file.symlink_to(real)
    full = subprocess.run(
        [*PACENOTE, "init", "--force"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert full.stderr.endswith("pacenote: Cannot write dotfile: File too large.\n") and real.read_text() == "# mine"
    assert (init("--force").exit_code, settings_file.is_symlink(), "[completion]" in real.read_text()) == (
        0,
        True,
        True,
    )


def test_it_asks_in_a_terminal(settings_file):
    settings_file.write_text("# mine")
    assert "Choose one of" in in_a_terminal("y\nlama\nollama\n\nmy-model\ny\n").stderr
    assert (chosen().provider, chosen().url, chosen().name) == ("ollama", "http://127.0.0.1:11434", "my-model")


def test_a_name_stays_text_and_a_vendors_key_stays_with_the_vendor():
    name = 'a"\napi_key_command = "\\é🎉'
    init("--provider", "openai", "--url", "http://127.0.0.1:1234/v1", "--name", name)
    assert (chosen().name, chosen().api_key_command, chosen().api_key_env) == (name, "", "")


@pytest.mark.parametrize("flags", [["--provider", "x"], ["--provider", "ollama", "--url", "x"], ["--name", "x"]])
def test_bad_input_writes_nothing(flags, settings_file):
    assert (init(*flags).exit_code, settings_file.exists()) == (2, False)


def chat_model():
    settings = Configuration().load(None).settings
    return settings.model_named(settings.chat.model)


@pytest.fixture
def serve(model, settings_file, monkeypatch):
    """Puts the scripted server in a service's place. The other local ones are at a closed port."""

    def do(service, *models):
        settings_file.unlink()
        for name in ("ollama", "lmstudio", "llamacpp"):
            monkeypatch.setitem(SERVICES, name, replace(SERVICES[name], url="http://127.0.0.1:1"))
        monkeypatch.setattr(discovery, "LLAMA_VIM", "")
        monkeypatch.setitem(SERVICES, service, replace(SERVICES[service], url=f"{model.url}/v1"))
        if key := SERVICES[service].key:
            monkeypatch.setenv(key, "k3y")
        model.pages["/v1/models"] = {"data": [{"id": each} if isinstance(each, str) else each for each in models]}
        model.says(lambda body: Call("read_file", path="hello.py") if "tools" in body else "item.price")

    return do


@pytest.mark.parametrize(
    ("service", "models", "quick", "able"),
    [
        (
            "openai",
            [
                {"id": "gpt-9-luna", "created": 3, "shutdown_date": "2030-01-01"},
                {"id": "gpt-8-luna", "created": 2},
                {"id": "gpt-7-luna", "created": 1},
                {"id": "gpt-8-sol", "created": 2},
                {"id": "gpt-audio-luna", "created": 9},
            ],
            "gpt-8-luna",
            "gpt-8-sol",
        ),
        (
            "anthropic",
            [
                {"id": "claude-haiku-8", "created_at": "2030-01-01T00:00:00Z"},
                {"id": "claude-haiku-9", "created_at": "2031-01-01T00:00:00Z", "lifecycle": "deprecated"},
                {"id": "claude-sonnet-8", "created_at": "2030-01-01T00:00:00Z", "lifecycle": "active"},
            ],
            "claude-haiku-8",
            "claude-sonnet-8",
        ),
        (
            "gemini",
            ["models/gemini-9-flash", "models/gemini-10-flash", "models/gemini-9-flash-lite"],
            "gemini-9-flash-lite",
            "gemini-10-flash",
        ),
        ("deepseek", ["deepseek-flash"], "deepseek-flash", "deepseek-flash"),
        (
            "openrouter",
            ["anthropic/claude-sonnet-9", "mistralai/codestral-9"],
            "mistralai/codestral-9",
            "anthropic/claude-sonnet-9",
        ),
        (
            "lmstudio",
            ["qwen2.5-coder-7b", "qwen2.5-coder-1.5b", "gemma-27b", "nomic-embed"],
            "qwen2.5-coder-1.5b",
            "gemma-27b",
        ),
    ],
)
def test_living_models_are_taken_from_the_services_own_list(service, models, quick, able, serve):
    serve(service, *models)
    said = init("--provider", service).stderr
    assert (chosen().name, chat_model().name, chosen().api_key_env) == (quick, able, SERVICES[service].key)
    assert "ok      engine" in said and "ok      chat" in said


def test_a_key_that_is_found_serves_chat_alone_and_only_when_agreed_to(serve, model):
    serve("openai", "gpt-8-luna", "gpt-8-sol")
    init()
    assert (chosen().provider, chat_model(), model.asked) == ("embedded", None, [])
    assert "sent there" in init("--yes", "--force").stderr
    assert (chosen().provider, chat_model().name) == ("embedded", "gpt-8-sol")


def test_a_gateways_key_is_not_sent_to_the_vendor(serve, model, monkeypatch):
    serve("openai", "gpt-8-luna", "gpt-8-sol")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.example/v1")
    init("--yes")
    assert (chat_model(), model.asked) == (None, [])


def test_azures_key_goes_only_to_its_model_service():
    init("--provider", "azure", "--url", "https://anyone.eastus.cloudapp.azure.com/", "--name", "mine")
    assert chosen().api_key_env != "AZURE_OPENAI_API_KEY"


def test_a_proposal_that_fails_its_test_is_not_written(serve, model, settings_file):
    serve("lmstudio", "qwen2.5-coder-1.5b")
    model.says(Plain(400, {"error": "Failed to load"}))
    result = init("--yes")
    assert (result.exit_code, settings_file.exists()) == (1, False) and "Failed to load" in result.stderr


def test_a_service_that_cannot_be_asked_names_the_cause(settings_file):
    assert "GEMINI_API_KEY" in init("--provider", "gemini").stderr
    assert "AZURE_OPENAI_ENDPOINT" in init("--provider", "azure").stderr and not settings_file.exists()


def test_azure_takes_the_portals_address():
    init("--provider", "azure", "--url", "https://shop.openai.azure.com/", "--name", "mine")
    assert (chosen().url, chosen().api_key_env) == ("https://shop.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY")
    assert chat_model().name == "mine"
