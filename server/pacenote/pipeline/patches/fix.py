"""From a failing command to a patch. An agent edits a copy, and a check that it cannot reach decides."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from pacenote.agent import external
from pacenote.agent.batch import Output
from pacenote.agent.events import Noticed, Ran, Watcher
from pacenote.agent.history import shortened
from pacenote.agent.trajectory import FILE, Trajectory
from pacenote.pipeline.patches import patch, snapshot, tests_in
from pacenote.pipeline.patches.fixers import ExternalAgent, Fixer, OwnAgent, SourceFiles
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.result import Result
from pacenote.pipeline.patches.rules import Rules
from pacenote.pipeline.patches.snapshot import Snapshot
from pacenote.pipeline.patches.workcopy import copy_of
from pacenote.pipeline.step import Step
from pacenote.workspace.files import Files

# What an external agent, or a build that it ran, leaves behind. A new one stays out of the patch.
LITTER = (".aider*", "/.claude/", "/.codex/", "*.lock", "package-lock.json", "*.egg-info/")
LONGEST_OUTPUT = 12_000  # characters; a small window gets less


@dataclass(frozen=True)
class Order:
    verify: str
    log: str = ""
    agent: str = ""  # an external one's command
    trajectory: Path | None = None  # for a copy of it


@dataclass(frozen=True)
class Trial:
    output: Output
    touched: set[str]


async def fix(step: Step, files: Files, order: Order, watcher: Watcher, result: Result) -> list[FileChange]:
    """Fills `result` in as it goes. Gives the changes if they are accepted."""
    result.command, is_litter = order.verify, GitIgnoreSpec.from_lines(LITTER).match_file
    with result.kept_up_by(step):
        async with step.budget.timed(), snapshot.taken(files, step) as taken, copy_of(taken) as copy:
            rules = Rules(files, step.settings, taken.names, order.verify)
            trajectory = Trajectory.begin(copy.root, order.trajectory)
            result.trajectory = str(order.trajectory or trajectory.folder / FILE)
            check = Check(step, taken, rules, order.verify, trajectory)
            failing = last = await check.run([])
            if failing.output.ok or failing.output.could_not_start:
                _end_at_once(result, failing.output, order)
                return []
            fixer: Fixer = OwnAgent(step, SourceFiles(copy, taken, rules), trajectory, watcher)
            if order.agent:
                fixer, result.model = ExternalAgent(step, copy, trajectory, order.agent), external.NAME
            room = LONGEST_OUTPUT if order.agent else min(LONGEST_OUTPUT, (await step.model()).window // 3)
            tried: list[list[FileChange]] = []
            while result.attempts < step.settings.pipeline.max_attempts:
                result.attempts += 1
                is_first = not tried or bool(order.agent)  # an external agent remembers nothing
                result.summary = await fixer.work(_task(step, order, rules, last.output, room, is_first))
                changes = [
                    each for each in await asyncio.to_thread(copy.changes) if each.before or not is_litter(each.name)
                ]
                if changes in tried:
                    break
                tried.append(changes)
                result.patch = await check.patch_of(changes)
                if not (problems := rules.against_a_fix(changes)):
                    last = await check.run(changes)
                    problems = check.against(last, failing) if last.output.ok else []
                    if last.output.ok and not problems:
                        result.end("accepted", f"Only source files changed, no test did, and `{order.verify}` passes.")
                        return changes
                result.end("rejected", " ".join(problems) or f"`{order.verify}` still fails ({last.output.result}).")
                check.note(Noticed(f"The check rejected this. {result.reason}"))
                if problems:
                    break
    return []


@dataclass(frozen=True)
class Check:
    step: Step
    taken: Snapshot
    rules: Rules
    command: str
    trajectory: Trajectory

    async def run(self, changes: list[FileChange]) -> Trial:
        """On a fresh copy each time, so that nothing but the patch can make the command pass."""
        self.step.tell(f"Running {self.command}")
        async with copy_of(self.taken, changes) as copy:
            output = await copy.run(self.command)
            self.note(Ran(self.command, output.result, output.ok, sandboxed=True))
            return Trial(output, await asyncio.to_thread(copy.touched))

    def against(self, passing: Trial, failing: Trial) -> list[str]:
        """What the patched code did while it ran, which no reading of the patch would show."""
        before, after = (tests_in.count_run(trial.output.text) for trial in (failing, passing))
        rewritten = sorted(filter(self.rules.is_part_of_the_check, passing.touched - failing.touched))
        problems = [f"{name} was written while the command ran." for name in rewritten]
        problems += [
            f"The test {name} no longer runs." for name in tests_in.vanished(failing.output.text, passing.output.text)
        ]
        return problems + [f"The command ran {before} tests before, and only {after} now."] * (after < before)

    async def patch_of(self, changes: list[FileChange]) -> str:
        safe = [change for change in changes if self.rules.can_be_shown(change)]
        return (await asyncio.to_thread(patch.written, safe, self.taken.guise.root)).decode() if safe else ""

    def note(self, record: Ran | Noticed) -> None:
        with self.trajectory.held():
            self.trajectory.add(record)


def _end_at_once(result: Result, output: Output, order: Order) -> None:
    if not output.ok:
        remedy = "Install what it needs first; agent.readable shows the sandbox more folders."
        result.end("error", f"`{order.verify}` cannot start in the sandbox: {output.text.strip()[-300:]} {remedy}")
    elif order.log:
        result.end("inconclusive", f"`{order.verify}` passes here, so it could not tell a fix of the logged failure.")
    else:
        result.end("needless", f"`{order.verify}` passes already.")


def _task(step: Step, order: Order, rules: Rules, output: Output, room: int, is_first: bool) -> str:
    return step.templates.render(
        "pipeline/fix",
        is_first=is_first,
        command=order.verify,
        sources=rules.sources,
        output=step.untrusted(shortened(str(output), room)),
        log=step.untrusted(order.log[-room:]) if order.log and is_first else "",
    )
