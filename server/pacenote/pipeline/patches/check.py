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
class CheckRun:
    output: Output
    touched: set[str]


@dataclass(frozen=True)
class PatchCheck:
    step: Step
    snapshot: ProjectSnapshot
    rules: PatchRules
    command: str
    trajectory: Trajectory

    async def run(self, changes: list[FileChange]) -> CheckRun:
        """Runs the command on a fresh copy with those changes, so that nothing but the patch can make it pass."""
        self.step.tell(f"Running {self.command}")
        async with copy_of(self.snapshot, changes) as copy:
            output = await copy.run(self.command)
            self.note(Ran(self.command, output.result, output.ok, sandboxed=True))
            if not output.ok:  # it may fail here for another reason than it does for the user
                self.step.tell("\n".join(f"  | {x[:SHOWN_COLUMNS]}" for x in str(output).splitlines()[-SHOWN_LINES:]))
            return CheckRun(output, await asyncio.to_thread(copy.touched))

    async def patch_of(self, changes: list[FileChange]) -> str:
        safe = await asyncio.to_thread(lambda: list(filter(self.rules.can_be_shown, changes)))
        return (await asyncio.to_thread(patch.written, safe, self.snapshot.mount.root)).decode() if safe else ""

    def note(self, record: Ran | Noticed) -> None:
        with self.trajectory.held():
            self.trajectory.add(record)

    def breaches_in(self, passing: CheckRun, failing: CheckRun) -> list[str]:
        """The rules that the patched code broke while it ran, which no reading of the patch would show."""
        rewritten = sorted(filter(self.rules.is_part_of_the_check, passing.touched - failing.touched))
        vanished = tests_in.vanished(failing.output.text, passing.output.text)
        breaches = [f"{name} was written while the command ran." for name in rewritten]
        breaches += [f"The test {name} no longer runs." for name in vanished]
        before, after = (tests_in.count_run(run.output.text) for run in (failing, passing))
        if after < before:
            breaches.append(f"The command ran {before} tests before, and only {after} now.")
        return breaches
