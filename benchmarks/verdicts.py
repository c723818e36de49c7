"""How often does an experiment's verdict declare a difference, in simulated worlds where the truth is known?"""

import argparse
import random

from pacenote.lab.runs import RunResult
from pacenote.lab.statistics.classic import ALPHA, fisher
from pacenote.lab.statistics.verdict import decide

# Scenarios, repetitions, alternatives, the mean gain, and how far a scenario's own gain may lie from that.
WORLDS = {
    "Identical arms, 6 scenarios x 15": (6, 15, 1, 0.0, 0.0),
    "Identical arms, 60 scenarios x 1": (60, 1, 1, 0.0, 0.0),
    "Identical arms, 3 scenarios x 3": (3, 3, 1, 0.0, 0.0),
    "Five identical alternatives, 6 x 15": (6, 15, 5, 0.0, 0.0),
    "Effects of up to 30 points that average zero, 6 x 15": (6, 15, 1, 0.0, 0.3),
    "The same, 20 x 15": (20, 15, 1, 0.0, 0.3),
    "The same, 3 x 15": (3, 15, 1, 0.0, 0.3),
    "A gain of 20 points, 6 x 15": (6, 15, 1, 0.2, 0.0),
    "A gain of 20 points, 20 x 10": (20, 10, 1, 0.2, 0.0),
}


def simulated(
    rng: random.Random, scenarios: int, repetitions: int, alternatives: int, gain: float, spread: float
) -> list[RunResult]:
    """The control succeeds in 30% to 70% of a scenario's runs."""
    runs = []
    for scenario in map(str, range(scenarios)):
        usual = rng.uniform(0.3, 0.7)
        others = {str(arm): usual + gain + rng.uniform(-spread, spread) for arm in range(alternatives)}
        runs += [
            RunResult(
                scenario=scenario, arm=arm, repetition=number, outcome="success" if rng.random() < share else "failure"
            )
            for arm, share in {"control": usual, **others}.items()
            for number in range(repetitions)
        ]
    return runs


def declared(runs: list[RunResult]) -> tuple[bool, bool]:
    """For any arm: by the verdict, and by Fisher's test on pooled runs."""
    verdicts = decide(runs, "control", "success")
    pooled = {arm: [run.outcome == "success" for run in runs if run.arm == arm] for arm in ("control", *verdicts)}
    by_pooling = any((fisher(pooled[arm], pooled["control"]).p or 0) < ALPHA for arm in verdicts)
    return any(each.conclusion != "inconclusive" for each in verdicts.values()), by_pooling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print(f"{'':56}Verdict  Pooled")
    for name, world in WORLDS.items():
        rng = random.Random(arguments.seed)
        trials = [declared(simulated(rng, *world)) for _ in range(arguments.trials)]
        print(f"{name:56}" + "".join(f"{sum(column) / len(trials):<9.1%}" for column in zip(*trials, strict=True)))


if __name__ == "__main__":
    main()
