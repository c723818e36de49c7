import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pacenote.cli.main import app
from support.programs import PACENOTE, free_port
from support.scripted import Plain


@pytest.fixture(autouse=True)
def in_the_project(project, monkeypatch):
    monkeypatch.chdir(project)


def doctor():
    result = CliRunner().invoke(app, ["doctor", "--json"], catch_exceptions=False)
    report = json.loads(result.stdout)
    checks = {check["name"]: f"{check['result']}: {check['message']}" for check in report["checks"]}
    assert result.exit_code == (not report["ok"]) == any(text.startswith("failed") for text in checks.values())
    return checks


def test_a_real_model_that_cannot_fill_in_the_middle(tiny, settings_file):
    settings_file.write_text('[completion]\nmodel = "tiny"\n')
    printed = subprocess.run([*PACENOTE, "doctor"], capture_output=True, text=True).stdout
    assert "ok      engine       tiny answers" in printed
    assert "warning fim          This model sees only the text before the cursor" in printed
    assert " ms while typing" in printed


def test_a_format_that_the_real_model_lacks(tiny, settings_file):
    settings_file.write_text(
        'completion.model = "m"\n[models.m]\nprovider = "embedded"\nname = "tiny"\nformat = "qwen"'
    )
    assert doctor()["fim"].startswith("failed: The format is qwen, but the model has no token")


def test_all_is_well_and_none_of_the_users_code_is_sent(model, project):
    (project / "a.py").write_text("def total_price(mine): pass\n")
    model.says(" item.price")
    checks, passing = doctor(), ["settings", "engine", "fim", "first token", "grammars"]
    assert [name for name, text in checks.items() if text.startswith("ok")][:5] == passing
    assert "did not call a tool" in checks["chat"]
    sent = json.dumps([each.body for each in model.asked])
    assert "total +=" in sent and "mine" not in sent


@pytest.mark.parametrize(
    ("answer", "name", "words"),
    [
        (Plain(401), "engine", "api_key_env"),
        (Plain(500), "engine", "see the server's log"),
        ("", "first token", "wrote nothing"),
    ],
)
def test_a_failing_model(answer, name, words, model):
    model.says(answer)
    assert (found := doctor()[name]).startswith("failed") and words in found


def test_a_server_that_is_down(model, settings_file):
    settings_file.write_text(model.settings().replace(str(model.server_port), str(free_port())))
    checks = doctor()
    assert checks["engine"].endswith("Start the model server, or correct url.")
    assert (checks["fim"][:7], checks["grammars"][:2]) == ("skipped", "ok")


@pytest.mark.parametrize(("limit", "result"), [("SLOW_SECONDS", "warning"), ("TOO_SLOW_SECONDS", "failed")])
def test_a_slow_model(limit, result, model, monkeypatch):
    for name, seconds in {"TOO_SLOW_SECONDS": 1000, "SLOW_SECONDS": 0, limit: 0}.items():
        monkeypatch.setattr(f"pacenote.health.{name}", seconds)
    model.says("x")
    assert doctor()["first token"].startswith(result)


def test_faulty_settings_and_a_missing_grammar(settings_file, monkeypatch):
    from pacenote.context.languages import Language

    settings_file.write_text("[completion]\nmodle = 'x'")
    monkeypatch.setattr("pacenote.health.LANGUAGES", [Language("cobol", grammar="cobol.language")])
    checks = doctor()
    assert "did you mean completion.model" in checks["settings"]
    assert checks["grammars"] == "failed: Cannot load those of cobol. Reinstall Pacenote."


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
@pytest.mark.parametrize(
    ("script", "words"),
    [(None, "install the package bubblewrap"), ("echo no namespace >&2; exit 1", "(no namespace)"), ("exit 0", "ok: ")],
)
def test_the_sandbox(script, words, settings_file, tmp_path, monkeypatch):
    settings_file.write_text('[completion]\nmodel = "none"\n')
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    assert words in doctor()["sandbox"]
