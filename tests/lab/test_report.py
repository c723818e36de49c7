"""`experiment report` and `plan`."""

import json

import pytest
from pytest import approx
from scipy import stats

from support.agent import write
from support.steps import pacenote

SECONDS = {"old": [10, 12, 11, 30, 14, 9, 13, 60], "new": [8, 9, 7, 8, 12, 6, 9, 10]}
OUTCOMES = {"old": ["failure"] * 6 + ["success", "timeout"], "new": ["success"] * 7 + ["error"]}
ROWS = [
    {"scenario": "café", "arm": arm, "repetition": n, "outcome": OUTCOMES[arm][n], "seconds": seconds, "tokens": 100}
    for arm in SECONDS
    for n, seconds in enumerate(SECONDS[arm])
]
# As version 1 wrote them.
PLAN = (
    '{"version": 1, "name": "x", "fingerprint": "f", "control": "old", "primary": "success", "arms": ["old", "new"], '
)
PLAN += '"scenarios": ["café"], "repetitions": 8}'


@pytest.fixture
def report(tmp_path):
    def run(rows, *arguments, control=("--control", "old")):
        text = rows if isinstance(rows, str) else "".join(json.dumps(row) + "\n" for row in rows)
        write(tmp_path, {"runs.jsonl": text})
        return pacenote("experiment", "report", tmp_path / "runs.jsonl", *control, *arguments)

    return run


def test_the_fixed_fields_and_the_three_lenses(report):
    ran = report(ROWS, "--json")
    (arm,) = ran.json["arms"].values()
    assert (ran.code, arm["verdict"], arm["fisher_p"]) == (
        0,
        "better",
        approx(stats.fisher_exact([[7, 1], [1, 7]]).pvalue),
    )
    assert arm["welch_p"]["seconds"] == approx(stats.ttest_ind(*SECONDS.values(), equal_var=False).pvalue)
    assert arm["welch_p"]["tokens"] is None
    lenses = {name: (lens["exploratory"], lens["arms"]["old"]["runs"]) for name, lens in ran.json["lenses"].items()}
    assert lenses == {"all": (False, 8), "completed": (True, 7), "successes": (True, 1)}
    text = report(ROWS).out
    assert (
        "holds for that one scenario alone" in text
        and "100 (not testable)" in text
        and "1 of the 8 runs of new" in text
    )


def test_inconclusive_exits_with_3_and_says_how_many_runs_would_settle_it(report):
    ran = report(ROWS, "--primary", "seconds")
    assert "new: inconclusive on these scenarios only. -5 seconds" in ran.out
    assert ran.code == 3 and "runs an arm would settle" in ran.out


@pytest.mark.parametrize(("scenarios", "is_narrow"), [(1, True), (5, True), (6, False)])
def test_a_verdict_from_few_scenarios_says_so_in_its_headline(scenarios, is_narrow, report, tmp_path):
    rows, words = [row | {"scenario": row["repetition"] % scenarios} for row in ROWS], "on these scenarios only"
    arm = report(rows, "--json").json["arms"]["new"]
    assert arm["scope"] == (words if is_narrow else None)
    _, headline, verdict, *_ = report(rows, "--html", tmp_path / "a.html").out.split("\n\n")
    said = f"new: {arm['verdict']} {words}."
    assert [words in headline, said in verdict, said in (tmp_path / "a.html").read_text()] == [is_narrow] * 3


def test_scenarios_that_only_one_arm_ran_do_not_widen_a_verdict(report):
    rows = [*ROWS, *(ROWS[0] | {"scenario": n} for n in range(9))]
    assert report(rows, "--json").json["arms"]["new"]["scope"] == "on these scenarios only"


def test_tools_are_compared_within_each_arm(report):
    rows = [row | {"tools": {"run": row["seconds"]} if row["outcome"] != "success" else {}} for row in ROWS]
    tools = report(rows, "--json").json["tools"]
    calls, run = [10, 12, 11, 30, 14, 9, 0, 60], tools["arms"]["old"]["run"]
    assert (tools["exploratory"], run["adoption"], run["in_successes"]) == (True, 7 / 8, 0)
    assert run["mann_whitney_p"] == approx(2 / 8) and run["spearman"]["tokens"] == {"rho": None, "p": None}
    assert run["spearman"]["seconds"]["rho"] == approx(stats.spearmanr(calls, SECONDS["old"]).statistic)


def test_a_file_as_other_programs_save_it_gives_the_same(report):
    odd = [
        {key.title(): value for key, value in (row | {"outcome": row["outcome"].upper(), "x": 1}).items()}
        for row in ROWS
    ]
    text = "\ufeff" + "\r\n\r\n".join(json.dumps(row | {"lint": float("nan")}, ensure_ascii=False) for row in odd)
    assert report(text, "--json").json == report(ROWS, "--json").json
    assert "cut short" in report(text + '\n{"scen').out


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([*ROWS, ROWS[0] | {"outcome": "won"}], "Line 17 of"),
        ([ROWS[0] | {"seconds": -1}], "seconds"),
        ([ROWS[0] | {"version": 2}], "needs a later Pacenote"),
        ("scenario,arm\n", "is not JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param('{"seconds": ' + "9" * 5000 + "}", "is not JSON", id="long"),
        pytest.param("\n" * 200_001, "over the limit of 200,000 lines", id="many"),
        ([ROWS[0] | {"arm": number} for number in range(101)], "101 arms, which is over the limit of 100"),
        (ROWS[:8], "at least two arms"),
        ([row | {"arm": row["arm"].upper()} for row in ROWS], "OLD, NEW"),
    ],
)
def test_bad_runs_are_refused(report, rows, words):
    ran = report(rows)
    assert ran.code == 2 and words in ran.err


def test_a_plan_withholds_the_verdict_until_its_runs_are_done_and_marks_a_change_of_mind(report, tmp_path):
    write(tmp_path, {"experiment.json": PLAN})
    early = report(ROWS[:-1], "--json", control=())
    assert (early.code, early.json["arms"]["new"]["verdict"], early.json["arms"]["new"]["fisher_p"]) == (3, None, None)
    assert "15 of 16 runs" in report(ROWS[:-1]).out and "p =" not in report(ROWS[:-1]).out
    assert "new: better" in report(ROWS, control=()).out
    assert "this verdict is exploratory" in report(ROWS, "--primary", "tokens").out


def test_plan():
    def plan(*arguments):
        return tuple(pacenote("experiment", "plan", *arguments, "--json").json.values())[2:]

    assert plan("60%", "80%") == plan("0.8", "0.6") == plan("60", "80") == (91, None, None)
    assert plan("60", "80", "--alternatives", 3)[0] > 91 and plan(30, 25, "--deviation", 10)[0] == 64
    assert plan("60", "80", "--scenarios", 6) == (126, 6, 21)
    assert plan("60", "80", "--scenarios", 6, "--spread", "20%")[1] > 6
    for bad in (("60", "60"), ("60", "180"), ("0,6", "0,8"), ("60", "60.0001")):
        assert pacenote("experiment", "plan", *bad).code == 2
