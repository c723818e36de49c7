import os
import re
import subprocess

import pytest
from typer.testing import CliRunner

from pacenote.cli.main import app
from pacenote.config.layers import Configuration
from pacenote.config.schema import Settings
from pacenote.config.starter import STARTERS
from support.programs import PACENOTE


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


@pytest.mark.parametrize("provider", STARTERS)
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
    assert (full.stderr, real.read_text()) == ("pacenote: Cannot write dotfile: File too large.\n", "# mine")
    assert (init("--force").exit_code, settings_file.is_symlink(), "[completion]" in real.read_text()) == (
        0,
        True,
        True,
    )


def test_it_asks_in_a_terminal(settings_file):
    settings_file.write_text("# mine")
    assert "Choose one of" in in_a_terminal("y\nlama\nollama\n\nmy-model\n").stderr
    assert (chosen().provider, chosen().url, chosen().name) == ("ollama", "http://127.0.0.1:11434", "my-model")


def test_a_name_stays_text_and_a_vendors_key_stays_with_the_vendor():
    name = 'a"\napi_key_command = "\\é🎉'
    init("--provider", "openai", "--url", "http://127.0.0.1:1234/v1", "--name", name)
    assert (chosen().name, chosen().api_key_command, chosen().api_key_env) == (name, "", "")


@pytest.mark.parametrize("flags", [["--provider", "x"], ["--provider", "ollama", "--url", "x"], ["--name", "x"]])
def test_bad_input_writes_nothing(flags, settings_file):
    assert (init(*flags).exit_code, settings_file.exists()) == (2, False)
