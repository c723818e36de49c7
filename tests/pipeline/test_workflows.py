"""The workflows in examples/, and our own: the linters, our own rules for them, and their scripts, run here."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from pacenote.config.layers import Configuration
from support import shop
from support.agent import git
from support.programs import ROOT, require
from support.steps import commit, findings

EXAMPLES = ROOT / "examples/github"
FILES = sorted(EXAMPLES.glob("workflows/*.yml"))
OWN = ROOT / ".github/workflows/tests.yml"
WORKFLOWS = {file.stem.removeprefix("pacenote-"): yaml.safe_load(file.read_text()) for file in FILES}


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", "--persona", "pedantic"]])
def test_the_linters_pass(linter):
    require("shellcheck")  # actionlint checks the scripts with it
    result = subprocess.run([require(linter[0]), *linter[1:], *FILES, OWN], capture_output=True, text=True)
    assert (result.returncode, len(FILES)) == (0, 6), result.stdout + result.stderr


@pytest.mark.parametrize("name", WORKFLOWS)
def test_no_job_that_can_write_runs_a_branchs_code_and_no_script_holds_event_text(name):
    workflow = WORKFLOWS[name]
    assert workflow["permissions"] == {} and "sha" in workflow["concurrency"]["group"]
    assert "pull_request_target" not in workflow[True]  # YAML reads `on` so
    for job in workflow["jobs"].values():
        refs = [step["with"].get("ref", "") for step in job["steps"] if "checkout" in step.get("uses", "")]
        scripts = "\n".join(step.get("run", "") for step in job["steps"])
        is_hosting_code = any("head" in ref for ref in refs) or re.search("pacenote (?:fix|tests)", scripts)
        assert not (is_hosting_code and "write" in job["permissions"].values()) and "${{" not in scripts
        assert all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", step["uses"]) for step in job["steps"] if "uses" in step)


def test_the_settings_are_valid(monkeypatch):
    monkeypatch.setenv("PACENOTE_CONFIG", str(EXAMPLES / "pacenote/config.toml"))
    assert Configuration().load(None).settings.models["hosted"].api_key_env == "MODEL_API_KEY"


def test_the_scripts_from_a_label_to_a_draft_pull_request(repo, model, github, event, settings_file, tmp_path):
    def run(name, title, **env):
        (script,) = (
            s["run"] for job in WORKFLOWS[name]["jobs"].values() for s in job["steps"] if s.get("name") == title
        )
        env |= {"RUNNER_TEMP": str(tmp_path), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
        result = subprocess.run(["bash", "-e", "-c", script], env=os.environ | env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    require("bwrap")
    command = "PYTHONPATH=src python3 -S run.py"
    settings_file.write_text(model.chat_settings(more=f'[pipeline]\nmax_mutants = 2\ntest_command = "{command}"'))
    base = commit(repo, {"run.py": "import runpy, sys\nfor file in sys.argv[1:]: runpy.run_path(file)"})
    git(repo, "switch", "--quiet", "--create", "work")
    commit(repo, {"src/shop/price.py": shop.MENDED})
    git(repo, "push", "--quiet", "--all")
    event(pull_request=github.open_pull("work"))
    model.says([json.dumps({"code": "from shop.price import total\nassert total(7, 3) == 21"})], findings())
    run("tests", "Write tests", BASE=base)
    git(repo, "switch", "--quiet", "main")
    run("tests", "Publish")
    run("review", "Review")
    assert "tests/test_price.py passed twice" in github.pulls[1]["body"] and len(github.comments[1]) == 1
