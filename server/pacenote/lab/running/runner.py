"""Works through the runs that are not on record yet, and puts each on record as it ends."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from pacenote.errors import PacenoteError
from pacenote.lab.design import Design
from pacenote.lab.folder import Folder
from pacenote.lab.running.local import Launch
from pacenote.lab.running.order import Order
from pacenote.lab.runs import Key, Run
from pacenote.lab.scenarios.tasks import Task

MOST_ERRORS = 5  # in a row, in one arm


@dataclass
class Runner:
    design: Design
    folder: Folder
    finished: list[Run]
    running: set[Key] = field(default_factory=set)

    async def work(self, launch: Launch, concurrency: int, on_end: Callable[[Run], None]) -> None:
        """A provider that is down would fail every run that is left, so a string of errors stops it."""

        async def take_turns() -> None:
            for key in waiting:
                self.running.add(key)
                try:
                    run = await launch(self._order(key), partial(self.folder.note, key))
                finally:
                    self.running.remove(key)
                self.folder.append(run)
                self.finished.append(run)
                on_end(run)
                errors[run.arm] = errors[run.arm] + 1 if run.outcome == "error" else 0
                if errors[run.arm] == MOST_ERRORS:
                    remedy = "Mend that, and go on with --retry-errors."
                    raise PacenoteError(f"{MOST_ERRORS} runs of {run.arm} in a row had errors. {run.reason} {remedy}")

        done, errors = {run.key for run in self.finished}, Counter[str]()
        waiting = (key for key in self.design.schedule() if key not in done)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(concurrency):
                    group.create_task(take_turns())
        except* PacenoteError as failures:
            raise failures.exceptions[0] from None

    def _order(self, key: Key) -> Order:
        design, (scenario, arm, repetition) = self.design, key
        hidden = [self.folder.root, *(each.folder for each in design.scenarios.values() if isinstance(each, Task))]
        return Order(design.scenarios[scenario], design.arms[arm], repetition, design.spec.timeout_seconds, hidden)
