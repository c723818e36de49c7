"""All that one run needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pacenote.lab.arms import Arm
from pacenote.lab.design import Scenario
from pacenote.lab.runs import Outcome, Run


@dataclass(frozen=True)
class Order:
    scenario: Scenario
    arm: Arm
    repetition: int
    seconds: float
    hidden: list[Path]  # the scenarios' folders and the results, which hold answers

    def ended(self, outcome: Outcome, **figures: Any) -> Run:
        return Run(
            scenario=self.scenario.name, arm=self.arm.name, repetition=self.repetition, outcome=outcome, **figures
        )
