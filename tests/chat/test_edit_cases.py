"""Answers that would damage a file, beside honest ones that look like them."""

import json
import random
import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pacenote.cli.main import app
from support.agent import write

DATA = tomllib.loads(Path(__file__).with_name("edit_cases.toml").read_text("utf-8"))


@pytest.fixture
def apply(project, model, monkeypatch):
    def run(name, marked, message, answer):
        """The file afterwards, and the notices."""
        above, selected, below = re.split("[«»]", marked)
        write(project, {name: above + selected + below})
        model.says([answer])
        first, last = (text.count("\n") + 1 for text in (above, above + selected))
        result = CliRunner().invoke(app, ["chat", message, "--file", f"{name}:{first}-{last}", "--apply", "--json"])
        return (project / name).read_bytes().decode(), " ".join(json.loads(result.stdout)["notices"])

    monkeypatch.chdir(project)
    return run


@pytest.mark.parametrize("case", DATA["cases"].values(), ids=DATA["cases"])
def test_an_answer_is_applied_right_or_refused(case, apply):
    marked = DATA["files"][case["file"]]
    above, selected, below = re.split("[«»]", marked)
    answer = case.get("answer") or f"```edit\n{case['code']}\n```"
    content, notices = apply(case["file"], marked, case.get("say", "/fix"), answer)
    if "refused" in case:
        assert content == above + selected + below and notices and case["refused"] in notices
    else:
        written = case.get("gives", case.get("code"))
        assert (content, notices) == (above + written + below[not written :], "")


@pytest.mark.parametrize("seed", range(10))
def test_a_changed_line_comes_out_right_at_any_margin_and_no_part_deletes_the_rest(seed, apply):
    rng, ending = random.Random(seed), ["\n", "\r\n"][seed % 2]
    lines = [f"{verb}(é, {n})" for n, verb in enumerate(["open", "read", "sort", "join", "send", "stop"])]
    marked = "\ufeffdef f(é):\n    if é:\n«" + "\n".join(f"        {line}" for line in lines) + "»\n"
    top, row, last = sorted(rng.choices(range(6), k=3))
    old, new, margin = lines[row], lines[row].replace(")", ", True)"), rng.choice(["", "  ", "\t", " " * 12])
    lines[row], marked = new, marked.replace("\n", ending)
    before = re.sub("[«»]", "", marked)
    for part in (lines, lines[top : last + 1]):
        code = "\n".join(margin + line for line in part)
        content, _ = apply("a.py", marked, "/fix", f"```python\n{code}\n```")
        assert content == (before.replace(old, new) if part == lines else before)
