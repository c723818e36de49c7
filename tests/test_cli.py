import json
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from pacenote.cli.main import app
from support.programs import PACENOTE, ROOT
from support.scripted import Plain


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "a b.py").write_bytes('\ufeffname = "é"\r\nprint()\r\n'.encode())
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_readmes_example_with_a_real_model(tiny):
    command = [*PACENOTE, "complete", "examples/Sort.java:2", "--model", "tiny"]
    assert "for (" in subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_complete_at_a_column_and_at_the_lines_end(run, model):
    model.says("name)", ".upper()")
    assert run("complete", "a b.py:2:7").stdout == "name\n"
    result = json.loads(run("complete", "a b.py:1", "--json").stdout)
    assert (result["suggestion"], result["source"]) == (".upper()", "model")
    assert "\ufeff" not in model.prompt and "\r" not in model.prompt


def test_the_prompt_that_the_architecture_shows_is_the_real_one(run, model, project, settings_file):
    blocks = MarkdownIt().parse((ROOT / "docs/architecture.md").read_text("utf-8"))
    cart, report, prompt, *_ = (block.content for block in blocks if block.type == "fence")
    (project / "a b.py").unlink()
    (project / "cart.py").write_text(cart)
    (project / "report.py").write_text(report.replace("‸", ""))
    settings_file.write_text(model.settings(provider="llamacpp"))
    model.says(" len(prices)\n\nx = 1\n")
    assert run("complete", "report.py:5").stdout == "n(prices)\n"
    assert model.prompt == prompt.rstrip("\n")


def test_explain_shows_the_prompt_and_what_each_filter_did(run, model):
    model.says("name)")
    output = run("complete", "a b.py:2:7", "--explain").stdout
    assert model.prompt in output
    assert "closers: left 'name'\n" in output and "fences: no change\n" in output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a b.py"], "names no line"),
        (["absent.py:1"], "Cannot read absent.py"),
        (["a b.py:9"], "has no line 9"),
        (["a b.py:0"], "has no line 0"),
        (["a b.py:2:30"], "has no column 30"),
        (["a b.py:1", "--model", "tinny"], '--model: completion.model cannot be "tinny"; did you mean "tiny"?'),
    ],
)
def test_bad_usage(arguments, words, run):
    result = run("complete", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_failing_model(run, model):
    model.says(Plain(500))
    result = run("complete", "a b.py:1")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)


def test_trusting_a_repository_and_revoking_it(run, model, project, settings_file):
    settings_file.write_text("[completion]\nmodel = 'none'")
    (project / ".pacenote.toml").write_text(model.settings())
    assert "pacenote trust" in run("complete", "a b.py:1").stderr
    assert not model.asked
    assert "models.scripted.url" in run("trust").stdout
    run("complete", "a b.py:1")
    assert json.loads(run("trust", "--revoke", "--json").stdout)["trusted"] is False
    run("complete", "a b.py:1")
    assert len(model.asked) == 1


@pytest.mark.parametrize(("argument", "needed", "needless"), [("--help", "typer", "pygls"), ("lsp", "pygls", "typer")])
def test_starting_imports_nothing_heavy(argument, needed, needless):
    command = [sys.executable, "-X", "importtime", *PACENOTE[1:], argument]
    log = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    loaded = {line.split()[-1].partition(".")[0] for line in log.splitlines()}
    assert needed in loaded
    assert not {needless, "httpx", "pydantic", "jinja2", "tree_sitter", "numpy", "huggingface_hub", "rich"} & loaded


def test_output_to_a_full_disk_ends_in_one_line(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*PACENOTE, "stats"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "pacenote: [Errno 28] No space left on device\n")


@pytest.mark.parametrize(("has_pip", "start"), [(True, "{} -m pip install"), (False, "uv pip install --python {}")])
def test_a_missing_extra_names_its_install_command(has_pip, start, run, monkeypatch):
    monkeypatch.setattr("pacenote.extras.find_spec", lambda name: (name == "pip" and has_pip) or None)
    monkeypatch.setattr(sys, "executable", "/my tools/python")
    result = run("experiment", "plan")
    assert result.stderr.endswith(start.format('"/my tools/python"') + ' "scipy>=1.11"\n')


def test_a_draft_and_the_other_files_are_there_for_a_single_question(run, model, project):
    (project / "b.py").write_text("def f(user):\n    audit_log.record(user, strict=True)\n" * 8)
    (project / "c.py").write_text("from b import f\ndef g(user):\n    audit_log.re\n")
    assert "\nb.py: imported" in run("complete", "c.py:3", "--explain").stdout
    (project.parent / "home/config.toml").write_text("")
    result = json.loads(run("complete", "c.py:3", "--model", "none", "--json").stdout)
    assert (result["suggestion"], result["source"]) == ("cord(user, strict=True)", "draft")
