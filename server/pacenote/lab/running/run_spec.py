"""The description of one run, which is sent to the process that carries it out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacenote.lab.arms import Arm
from pacenote.lab.runs import RunOutcome, RunResult
from pacenote.models.base import Json

if TYPE_CHECKING:  # each run's process loads this, and needs only its own kind of scenario
    from pacenote.lab.design import Scenario

OUT_OF_BUDGET = "The experiment's budget ran out."  # the reason of a run that has to start again
OnEvent = Callable[[Json], None]


@dataclass(frozen=True)
class RunSpec:
    scenario: "Scenario"
    arm: Arm
    repetition: int
    seconds: float
    hidden: list[Path]  # the scenarios' folders and the results, which hold answers
    max_usd: float | None = None  # what is left of the experiment's budget, if this run could use it up

    def ended(self, outcome: RunOutcome, **figures: Any) -> RunResult:
        return RunResult(
            scenario=self.scenario.name, arm=self.arm.name, repetition=self.repetition, outcome=outcome, **figures
        )
