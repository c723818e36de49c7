"""The check on a fix. It runs outside the agent, on a copy that has the patch and nothing else of the agent's."""

import asyncio
from dataclasses import dataclass

from pacenote.agent.command_runner import Output
from pacenote.agent.events import Noticed, Ran
from pacenote.agent.trajectory import Trajectory
from pacenote.pipeline.patches import patch, tests_in
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.rules import PatchRules
from pacenote.pipeline.patches.snapshot import ProjectSnapshot
from pacenote.pipeline.patches.workcopy import copy_of
from pacenote.pipeline.step import Step

SHOWN_LINES, SHOWN_COLUMNS = 5, 200


@dataclass(frozen=True)
class Trial:
    output: Output
    touched: set[str]


@dataclass(frozen=True)
class Ruling:
    """With neither, the fix is accepted."""

    breaches: list[str]  # of the rules, which get no second chance
    failure: Output | None = None


@dataclass(frozen=True)
class PatchCheck:
    step: Step
    taken: ProjectSnapshot
    rules: PatchRules
    command: str
    trajectory: Trajectory

    async def run(self, changes: list[FileChange]) -> Trial:
        """On a fresh copy each time, so that nothing but the patch can make the command pass."""
        self.step.tell(f"Running {self.command}")
        async with copy_of(self.taken, changes) as copy:
            output = await copy.run(self.command)
            self.note(Ran(self.command, output.result, output.ok, sandboxed=True))
            if not output.ok:  # it may fail here for another reason than it does for the user
                self.step.tell("\n".join(f"  | {x[:SHOWN_COLUMNS]}" for x in str(output).splitlines()[-SHOWN_LINES:]))
            return Trial(output, await asyncio.to_thread(copy.touched))

    async def judge(self, changes: list[FileChange], failing: Trial) -> Ruling:
        if breaches := self.rules.against_a_fix(changes):
            return Ruling(breaches)
        trial = await self.run(changes)
        return Ruling(self._against(trial, failing)) if trial.output.ok else Ruling([], trial.output)

    async def patch_of(self, changes: list[FileChange]) -> str:
        safe = [change for change in changes if self.rules.can_be_shown(change)]
        return (await asyncio.to_thread(patch.written, safe, self.taken.guise.root)).decode() if safe else ""

    def note(self, record: Ran | Noticed) -> None:
        with self.trajectory.held():
            self.trajectory.add(record)

    def _against(self, passing: Trial, failing: Trial) -> list[str]:
        """What the patched code did while it ran, which no reading of the patch would show."""
        rewritten = sorted(filter(self.rules.is_part_of_the_check, passing.touched - failing.touched))
        vanished = tests_in.vanished(failing.output.text, passing.output.text)
        breaches = [f"{name} was written while the command ran." for name in rewritten]
        breaches += [f"The test {name} no longer runs." for name in vanished]
        before, after = (tests_in.count_run(trial.output.text) for trial in (failing, passing))
        if after < before:
            breaches.append(f"The command ran {before} tests before, and only {after} now.")
        return breaches
