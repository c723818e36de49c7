"""Works through the runs that are not on record yet, and puts each on record as it ends."""

import asyncio
import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from pacenote.errors import PacenoteError
from pacenote.lab import cost
from pacenote.lab.design import Design
from pacenote.lab.folder import ResultsFolder
from pacenote.lab.running.local import Launch
from pacenote.lab.running.run_spec import OUT_OF_BUDGET, RunSpec
from pacenote.lab.runs import RunKey, RunResult
from pacenote.lab.scenarios.tasks import Task

MOST_ERRORS = 5  # in a row, in one arm


@dataclass
class Runner:
    design: Design
    folder: ResultsFolder
    finished: list[RunResult]
    usd_left: float = math.inf
    running: dict[RunKey, float] = field(default_factory=dict)  # with the most that each can cost

    def waiting(self) -> list[RunKey]:
        done = {run.key for run in self.finished}
        return [key for key in self.design.schedule() if key not in done]

    async def work(self, launch: Launch, concurrency: int, on_end: Callable[[RunResult], None]) -> None:
        """Runs what is waiting. It stops at repeated errors, since a provider that is down would fail the rest."""

        async def take_turns() -> None:
            while waiting and self._can_afford(most := costs[waiting[0][1]]):
                self.running[key := waiting.popleft()] = most
                try:
                    run = await launch(self._spec(key, most), partial(self.folder.note, key))
                finally:
                    del self.running[key]
                self.usd_left -= run.usd or 0
                if run.reason == OUT_OF_BUDGET:  # which says nothing about its arm, so it is no result
                    self.folder.note_unfinished(run)
                    return
                self.folder.append(run)
                self.finished.append(run)
                on_end(run)
                errors[run.arm] = errors[run.arm] + 1 if run.outcome == "error" else 0
                if errors[run.arm] == MOST_ERRORS:
                    remedy = "Mend that, and go on with --retry-errors."
                    raise PacenoteError(f"{MOST_ERRORS} runs of {run.arm} in a row had errors. {run.reason} {remedy}")

        waiting, errors = deque(self.waiting()), Counter[str]()
        costs = {arm: cost.most_a_run(self.design, arm) or 0 for arm in self.design.arms}
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(concurrency):
                    group.create_task(take_turns())
        except* PacenoteError as failures:
            raise failures.exceptions[0] from None

    def _can_afford(self, most: float) -> bool:
        """Whether another run may start. The budget must cover every running one's worst case, unless it is alone."""
        return self.usd_left >= sum(self.running.values()) + most if self.running else self.usd_left > 0

    def _spec(self, key: RunKey, most: float) -> RunSpec:
        design, (scenario, arm, repetition) = self.design, key
        hidden = [self.folder.root, *(each.folder for each in design.scenarios.values() if isinstance(each, Task))]
        limits = design.spec.timeout_seconds, hidden, self.usd_left if self.usd_left < most else None
        return RunSpec(design.scenarios[scenario], design.arms[arm], repetition, *limits)
