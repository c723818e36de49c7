"""Published worked examples, and simulations in which the truth is known."""

import json
import math
import random
from typing import get_args

import pytest
from pytest import approx
from scipy import stats

from pacenote.lab.metrics import Metric
from pacenote.lab.reporting import words
from pacenote.lab.reporting.page import Dashboard
from pacenote.lab.runs import RunOutcome, RunResult
from pacenote.lab.statistics import classic, power
from pacenote.lab.statistics.analysis import ExperimentResults, analyse
from pacenote.lab.statistics.verdict import decide
from verdicts import simulated


def outcomes(successes, of):
    return [1] * successes + [0] * (of - successes)


def runs_of(arm, values, metric="seconds", scenarios=None, **fields):
    """A scenario for each value, by default."""
    names = scenarios or range(len(values))
    given = ({"outcome": ("failure", "success")[value]} if metric == "success" else {metric: value} for value in values)
    rows = enumerate(zip(names, given, strict=True))
    return [
        RunResult(**{"scenario": name, "arm": arm, "repetition": n, "outcome": "success"} | own | fields)
        for n, (name, own) in rows
    ]


def test_fishers_test_on_the_lady_tasting_tea():
    assert classic.fisher(outcomes(3, 4), outcomes(1, 4)).p == approx(34 / 70)


def test_intervals_on_newcombes_examples_of_1998():
    assert classic.share(outcomes(81, 263)).interval == approx((0.2553, 0.3662), abs=5e-5)
    assert classic.fisher(outcomes(56, 70), outcomes(48, 80)).interval == approx((0.0524, 0.3339), abs=5e-5)


def test_welchs_and_the_paired_test_on_students_sleep_data_as_r_prints_them():
    first, second = (
        [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2],
        [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
    )
    pooled = classic.welch(first, second)
    assert (pooled.p, *pooled.interval) == approx((0.07939, -3.3654832, 0.2054832), abs=5e-6)
    paired = decide(runs_of("a", [x + 9 for x in first]) + runs_of("b", [x + 9 for x in second]), "b", "seconds")["a"]
    assert (paired.holm_p, *paired.estimate.interval) == approx((0.002833, -2.4598858, -0.7001142), abs=5e-7)
    assert paired.conclusion == "better"


def test_mann_whitney_on_the_ages_at_diagnosis_in_scipys_manual():
    found = classic.mann_whitney([19, 22, 16, 29, 24], [20, 11, 17, 12])
    assert (found.value, found.p) == (17, approx(1 / 9))
    assert classic.mann_whitney([1, 1], [0] * 10).p == approx(2 / 66)  # of the 66 ways to choose two


def test_spearman_on_wikipedias_iq_and_television():
    found = classic.spearman([106, 100, 86, 101, 99, 103, 97, 113, 112, 110], [7, 27, 2, 50, 28, 29, 20, 12, 6, 17])
    assert (found.value, found.p) == (approx(-29 / 165), approx(0.627188, abs=1e-6))
    assert classic.spearman([1, 2, 3], [4, 5, 6]).p == approx(1 / 3)  # two of the six orders are perfect


def test_holm_on_wikipedias_four_hypotheses():
    assert classic.holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])
    assert classic.holm([0.02, None]) == [0.04, None]


def test_sizes_match_cohens_and_give_fishers_test_its_power():
    assert (power.for_means(0.5, 2, 0.05), power.scenarios(0.5, 1, 0.05)) == (64, 34)
    size, rng = power.for_shares(0.6, 0.8, 0.05), random.Random(1)
    trials = [[[rng.random() < share for _ in range(size)] for share in (0.8, 0.6)] for _ in range(300)]
    assert size == 91 and 0.74 < sum(classic.fisher(*trial).p < 0.05 for trial in trials) / 300 < 0.86


@pytest.mark.parametrize(
    ("world", "low", "high"),
    [
        ((8, 5, 1, 0, 0), 0.03, 0.07),
        ((8, 5, 1, 0, 0.3), 0.03, 0.07),
        ((8, 5, 3, 0, 0), 0.02, 0.07),
        ((20, 10, 1, 0.2, 0), 0.9, 1),
    ],
)
def test_how_often_a_difference_is_declared(world, low, high, monkeypatch):
    monkeypatch.setattr("pacenote.lab.statistics.follow_up.needed", lambda *_: None)  # slow, and not at issue
    rng, trials = random.Random(1), 100 if world[3] else 600
    said = [
        {each.conclusion for each in decide(simulated(rng, *world), "control", "success").values()}
        for _ in range(trials)
    ]
    assert low <= sum(each != {"inconclusive"} for each in said) / trials <= high
    assert not (world[3] and any("worse" in each for each in said))


def test_a_gain_in_one_scenario_of_six_fools_the_pooled_test_but_not_the_verdict():
    scenarios = [name for name in "abcdef" for _ in range(30)]
    control, arm = outcomes(0, 30) + outcomes(15, 30) * 5, outcomes(30, 30) + outcomes(15, 30) * 5
    found = decide(
        runs_of("control", control, "success", scenarios) + runs_of("arm", arm, "success", scenarios),
        "control",
        "success",
    )
    assert classic.fisher(arm, control).p < 0.01 and found["arm"].conclusion == "inconclusive"


@pytest.mark.parametrize(
    ("scenarios", "repetitions", "word"),
    [(1, 10, "better"), (1, 3, "inconclusive"), (3, 10, "better"), (3, 1, "inconclusive")],
)
def test_always_against_never(scenarios, repetitions, word):
    names = list(range(scenarios)) * repetitions
    runs = runs_of("control", [0] * len(names), "success", names) + runs_of("arm", [1] * len(names), "success", names)
    found = decide(runs, "control", "success")["arm"]
    assert found.conclusion == word and (word == "better" or found.needed.runs > len(names))


@pytest.mark.parametrize("outcome", ["timeout", "error"])
def test_a_timeout_or_an_error_is_a_failure_and_never_a_saving(outcome):
    runs = runs_of("control", [50, 60, 70, 80, 90, 100]) + runs_of("arm", [1] * 6, outcome=outcome)
    assert decide(runs, "control", "success")["arm"].conclusion == "worse"
    for others in ([], runs_of("third", [9000] * 6)):
        found = decide(runs + others, "control", "seconds")["arm"]
        assert (found.conclusion, found.estimate.value) == ("worse", 75)


def test_a_failure_that_leaves_the_linter_with_no_count_is_no_gain():
    runs = runs_of("control", [3, 4, 5, 6], "lint") + runs_of("arm", [0], "lint")
    runs += runs_of("arm", [None] * 3, "lint", "123", outcome="failure")
    assert decide(runs, "control", "lint")["arm"].estimate.value == (-3 + 4 + 5 + 6) / 4


def test_single_runs_are_compared_by_mcnemars_exact_test():
    runs = runs_of("control", outcomes(20, 60), "success") + runs_of("arm", outcomes(24, 60), "success")
    assert decide(runs, "control", "success")["arm"].holm_p == approx(2 / 2**4)


@pytest.mark.parametrize(
    ("values", "advice"), [([0] * 6, "easier scenarios"), ([1] * 6, "harder scenarios"), ([0, 1] * 3, "")]
)
def test_arms_that_never_differ_get_no_number_of_runs(values, advice):
    runs = runs_of("control", values, "success") + runs_of("arm", values, "success")
    report = analyse(ExperimentResults("x", runs, "control", "success", ["control", "arm"], [], len(runs)))
    assert report["arms"]["arm"]["needed"] is None
    assert [advice in notice for notice in report["notices"]] == ([True] if advice else [])


def test_a_gap_that_is_ruled_out_already_is_not_the_one_to_settle():
    runs = runs_of("control", [100] * 40) + runs_of("arm", [99, 101.2] * 20)
    needed = decide(runs, "control", "seconds")["arm"].needed
    assert needed.gap == approx(0.1) and needed.scenarios > 900


def test_the_runs_that_are_said_to_be_needed_do_settle_it():
    differences = [1.5, -1, 2, 0, 1, -0.5]
    found = decide(
        runs_of("control", [9] * 6) + runs_of("arm", [9 + each for each in differences]), "control", "seconds"
    )
    needed, rng, deviation = found["arm"].needed, random.Random(1), stats.tstd(differences)
    trials = [classic.mean([rng.gauss(needed.gap, deviation) for _ in range(needed.scenarios)]) for _ in range(400)]
    assert needed.gap == 0.5 and 0.74 < sum(trial.p < 0.05 for trial in trials) / 400 < 0.87


@pytest.mark.parametrize("seed", range(4))
def test_no_scrap_of_data_gives_a_nan_or_a_crash(seed):
    rng, page = random.Random(seed), Dashboard(None)
    for _ in range(25):
        figures, arms = rng.choice([[None], [0], [0.1 + 0.2, 0.3], [None, 0, 1, 1e9]]), ["control", "a", "b"]
        runs = [
            RunResult(
                **{"scenario": rng.randrange(rng.randint(1, 4)), "arm": rng.choice(arms), "repetition": number},
                **{metric: rng.choice(figures) for metric in ("seconds", "tokens", "lint")},
                similarity=rng.choice([None, 0, 1]),
                outcome=rng.choice(get_args(RunOutcome)[: rng.randint(1, 4)]),
                tools=rng.choice([None, {}, {"run": rng.randint(0, 2)}]),
            )
            for number in range(rng.randint(0, 14))
        ]
        study = ExperimentResults(
            "x", runs, "control", rng.choice(get_args(Metric)), arms, ["0", "1", "2", "3"], len(runs)
        )
        report = analyse(study)
        assert {arm["verdict"] for arm in report["arms"].values()} <= {"better", "worse", "inconclusive"}
        shown = (
            json.dumps(report, allow_nan=False)
            + words.as_text(report)
            + page.render(study, report).partition("</style>")[2]
        )
        assert not {"nan", "inf", "None"} & set(shown.replace(">", " ").replace("<", " ").split())
        assert all(math.isfinite(end) for arm in report["arms"].values() for end in arm["interval"] or ())
