"""Specs and scenarios."""

import gzip
import json
import random
from itertools import groupby

import pytest

from pacenote.errors import PacenoteError
from pacenote.lab import design
from pacenote.lab.scenarios import scoring
from pacenote.lab.scenarios.gaps import in_humaneval
from support.agent import write
from support.lab import SCENARIO, spec_in
from support.programs import ROOT, require
from support.steps import pacenote

ARMS = "[arms.a]\n[arms.b]\n"


pytestmark = pytest.mark.usefixtures("model")


def test_each_example_scenario_fails_untouched_and_passes_with_its_solution():
    require("bwrap"), require("javac"), require("node")
    ran = pacenote("experiment", "check", ROOT / "examples/experiments/agent.toml", "--json")
    assert (ran.code, list(ran.json["faults"].values())) == (0, [""] * 6)


def test_the_proof_finds_a_scenario_that_cannot_fail_and_one_that_cannot_pass(tmp_path):
    require("bwrap")
    spec = spec_in(tmp_path, ARMS, ("crashing", "easy", "linted"))
    changes = {"easy/project/answer.txt": "42", "linted/solution/answer.txt": "42 TODO\nTODO\n"}
    write(tmp_path / "scenarios", changes | {"crashing/scenario.toml": 'task = "x"\nlint = "exit 2"'})
    ran = pacenote("experiment", "check", spec, "--json")
    still = "With its solution, this still fails: lint."
    assert (ran.code, ran.json["faults"]) == (1, {"crashing": still, "easy": "It passes untouched.", "linted": still})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"repetition = 2\n{ARMS}", "repetition is not a key here; did you mean repetitions?"),
        ("[arms.a]", "1 to 10 arms beside the control"),
        ("[arms.a]\n" + "".join(f"[arms.x{n}]\n" for n in range(11)), "1 to 10 arms"),
        ("[arms.b]\n[arms.c]", "a table [arms.a]"),
        (f"version = 2\n{ARMS}", "needs a later Pacenote"),
        (f"repetitions = 10001\n{ARMS}", "over the limit of 20,000"),
        (f'primary = "similarity"\n{ARMS}', "have no similarity"),
        (f'{ARMS}tools = ["shell"]', "arms.b.tools.0 should be 'read_file'"),
        (f"{ARMS}settings.agent.max_turn = 1", "in [arms.b.settings]: agent.max_turn is not a setting"),
        (f'{ARMS}settings.chat.model = "none"', "arms.b has no model"),
        (f'{ARMS}settings.mcp.x.command = ["x"]', "list the tools in mcp.x.allow"),
        (f'{ARMS}prompts = "scenarios"', "replaces no template"),
        (f'{ARMS}instructions = "gone.md"', "There is no file"),
        (f'{ARMS}[[holes]]\nproject = "."', "either scenarios"),
    ],
)
def test_a_mistake_in_a_spec_is_named_before_anything_runs(tmp_path, text, words):
    with pytest.raises(PacenoteError) as failure:
        design.load(spec_in(tmp_path, text))
    assert words in str(failure.value)


def test_arms_are_shuffled_within_blocks_by_the_seed(tmp_path):
    def schedule(seed):
        return list(design.load(spec_in(tmp_path, f"seed = {seed}\nrepetitions = 8\n{ARMS}[arms.c]", "xyz")).schedule())

    blocks = [[arm for _, arm, _ in block] for _, block in groupby(schedule(1), lambda key: (key[0], key[2]))]
    assert len(blocks) == 24 and all(sorted(block) == list("abc") for block in blocks)
    assert {block[0] for block in blocks} == set("abc") and schedule(1) == schedule(1) != schedule(2)


def test_the_fingerprint_follows_what_could_change_a_result_and_nothing_else(tmp_path):
    def fingerprint(text=ARMS, files=None):
        spec = spec_in(tmp_path, text)
        write(tmp_path / "scenarios/one", files or {})
        return design.load(spec).fingerprint

    windows = {"scenario.toml": "\ufeff" + SCENARIO["scenario.toml"].replace("\n", "\r\n")}
    usual = [fingerprint(), fingerprint(f"repetitions = 2\n{ARMS}")]
    assert usual[0] == fingerprint(f"concurrency = 4 # more\n{ARMS}", windows)
    others = [fingerprint(f"{ARMS}settings.agent.max_turns = 2"), fingerprint(files={"hidden/hidden.sh": "true"})]
    script = f'{ARMS}agent = "sh {{spec}}/scenarios/one/agent.sh"'
    others += [fingerprint(script, {"agent.sh": text}) for text in "ab"] + [fingerprint(files={"hidden/.env": ""})]
    assert len({*usual, *others}) == 7


def test_an_arm_can_take_away_what_the_users_settings_give(tmp_path, settings_file, model):
    settings_file.write_text(
        model.settings(more='[agent]\nallow_hosts = ["a.test"]\n[mcp.x]\nurl = "http://a.test"\nallow = ["t"]')
    )
    arms = design.load(spec_in(tmp_path, f"{ARMS}settings = {{ mcp = {{}}, agent = {{ allow_hosts = [] }} }}")).arms
    assert [(list(arm.settings.mcp), arm.settings.agent.allow_hosts) for arm in arms.values()] == [
        (["x"], ["a.test"]),
        ([], []),
    ]


def test_a_humaneval_file_gives_one_hole_a_problem(tmp_path):
    def row(problem, line):
        name = f"SingleLineInfilling/HumanEval/{problem}/L{line}"
        return {
            "task_id": name,
            "prompt": "def f():\r\n",
            "canonical_solution": "    a = 1\r\n",
            "suffix": "    return a\n",
        }

    text = "\ufeff" + "\n".join(json.dumps(row(problem, line)) for problem in (1, 10) for line in range(5))
    write(tmp_path, {"h.jsonl": text, "h.jsonl.gz": gzip.compress(text.encode()), "bad.jsonl": "{}"})
    first, _ = gaps = in_humaneval(tmp_path / "h.jsonl.gz", 99, 1)
    assert (first.before, first.truth, first.after) == ("def f():\n    ", "a = 1", "\n    return a\n")
    assert gaps == in_humaneval(tmp_path / "h.jsonl", 99, 1)
    with pytest.raises(PacenoteError, match="each with task_id"):
        in_humaneval(tmp_path / "bad.jsonl", 1, 1)


def test_scoring():
    assert scoring.similarity("kitten", "sitting") == pytest.approx(4 / 7) and scoring.similarity("", "a") == 0
    assert scoring.is_exact("a()  \nb()", "a()") and not scoring.is_exact("a()", "a()\nb()")
    rng = random.Random(1)
    for first, second in (["".join(rng.choices("abé", k=rng.randint(0, 5))) for _ in range(2)] for _ in range(300)):
        assert 0 <= scoring.similarity(first, second) == scoring.similarity(second, first) <= 1
        assert (scoring.similarity(first, second) == 1) == (first == second)
