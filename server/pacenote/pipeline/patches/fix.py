"""From a failing command to a patch. An agent edits a copy, and a check that it cannot reach decides."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from pacenote.agent import external
from pacenote.agent.command_runner import Output
from pacenote.agent.events import Noticed, Watcher
from pacenote.agent.history import shortened
from pacenote.agent.trajectory import FILE, Trajectory
from pacenote.pipeline.patches.check import CheckRun, PatchCheck
from pacenote.pipeline.patches.fixers import ExternalAgent, OwnAgent, SourceFiles
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.result import PatchResult
from pacenote.pipeline.patches.rules import PatchRules
from pacenote.pipeline.patches.snapshot import take_snapshot
from pacenote.pipeline.patches.workcopy import Workcopy, copy_of
from pacenote.pipeline.step import Step
from pacenote.workspace.files import Files

# What an external agent, or a build that it ran, leaves behind. A new one stays out of the patch.
LITTER = (".aider*", "/.claude/", "/.codex/", "*.lock", "package-lock.json", "*.egg-info/")
LONGEST_OUTPUT = 12_000  # characters; a small window gets less


@dataclass(frozen=True)
class FixOptions:
    verify: str
    log: str = ""
    agent: str = ""  # an external one's command
    trajectory: Path | None = None  # for a copy of it


async def fix(step: Step, files: Files, options: FixOptions, watcher: Watcher, result: PatchResult) -> list[FileChange]:
    """Makes the command pass, and fills `result` in as it goes. Gives the changes if they are accepted."""
    result.command = options.verify
    with result.recording(step):
        async with step.budget.timed(), take_snapshot(files, step) as snapshot, copy_of(snapshot) as copy:
            rules = await asyncio.to_thread(PatchRules, files, step.settings, snapshot.names, options.verify)
            trajectory = Trajectory.begin(copy.root, options.trajectory)
            result.trajectory = str(options.trajectory or trajectory.folder / FILE)
            check = PatchCheck(step, snapshot, rules, options.verify, trajectory)
            failing = await check.run([])
            if failing.output.ok or failing.output.could_not_start:
                _end_at_once(result, failing.output, options)
                return []
            fixer: OwnAgent | ExternalAgent = OwnAgent(step, SourceFiles(copy, snapshot, rules), trajectory, watcher)
            if options.agent:
                fixer, result.model = ExternalAgent(step, copy, trajectory, options.agent), external.NAME
            return await FixLoop(step, options, copy, fixer, check).work(failing, result)
    return []


@dataclass(frozen=True)
class FixLoop:
    step: Step
    options: FixOptions
    copy: Workcopy
    fixer: OwnAgent | ExternalAgent
    check: PatchCheck

    async def work(self, failing: CheckRun, result: PatchResult) -> list[FileChange]:
        """Tries until the check accepts a fix, a rule is broken, the fixer repeats itself or the attempts are used."""
        tried, output, command = list[list[FileChange]](), failing.output, self.options.verify
        while result.attempts < self.step.settings.pipeline.max_attempts:
            result.attempts += 1
            is_first = not tried or bool(self.options.agent)  # an external agent remembers nothing
            result.summary = await self.fixer.work(await self._task(output, is_first=is_first))
            if (changes := await self._changes()) in tried:
                break
            tried.append(changes)
            result.patch = await self.check.patch_of(changes)
            if not (breaches := await asyncio.to_thread(self.check.rules.against_a_fix, changes)):
                run = await self.check.run(changes)
                output, breaches = run.output, self.check.breaches_in(run, failing) if run.output.ok else []
            if breaches:  # a broken rule gets no second chance
                self._reject(result, " ".join(breaches))
                break
            if output.ok:
                result.end("accepted", f"Only source files changed, no test did, and `{command}` passes.")
                return changes
            self._reject(result, f"`{command}` still fails ({output.result}).")
        return []

    async def _changes(self) -> list[FileChange]:
        is_litter = GitIgnoreSpec.from_lines(LITTER).match_file
        return [each for each in await asyncio.to_thread(self.copy.changes) if each.before or not is_litter(each.name)]

    def _reject(self, result: PatchResult, reason: str) -> None:
        result.end("rejected", reason)
        self.check.note(Noticed(f"The check rejected this. {reason}"))

    async def _task(self, output: Output, *, is_first: bool) -> str:
        step, options = self.step, self.options
        room = LONGEST_OUTPUT if options.agent else min(LONGEST_OUTPUT, (await step.model()).window // 3)
        return step.templates.render(
            "pipeline/fix",
            is_first=is_first,
            command=options.verify,
            sources=self.check.rules.sources,
            output=step.untrusted(shortened(str(output), room)),
            log=step.untrusted(options.log[-room:]) if options.log and is_first else "",
        )


def _end_at_once(result: PatchResult, output: Output, options: FixOptions) -> None:
    if not output.ok:
        remedy = "Install what it needs first; agent.readable shows the sandbox more folders."
        cause = output.text.strip().rpartition("\n")[2][-300:].rstrip(".")
        result.end("error", f"`{options.verify}` cannot start in the sandbox: {cause}. {remedy}")
    elif options.log:
        result.end("inconclusive", f"`{options.verify}` passes here, so it could not tell a fix of the logged failure.")
    else:
        result.end("needless", f"`{options.verify}` passes already.")
