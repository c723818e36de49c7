"""Asks for tests, and feeds back compile errors, then failures, then surviving mutants, until they earn their place."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from pacenote import extras, inert
from pacenote.agent.history import shortened
from pacenote.agent.model_caller import too_long
from pacenote.errors import ActionError, ModelError
from pacenote.models.tokens import count_tokens
from pacenote.pipeline.answers import AnswerSchema, Text
from pacenote.pipeline.patches import patch
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.result import PatchResult
from pacenote.pipeline.patches.rules import PatchRules
from pacenote.pipeline.patches.snapshot import ProjectSnapshot, take_snapshot
from pacenote.pipeline.patches.workcopy import copy_of
from pacenote.pipeline.step import LARGEST_PART, Step
from pacenote.pipeline.testing import python
from pacenote.pipeline.testing.adapter import GAIN, Score, TestAdapter
from pacenote.pipeline.testing.java import JavaAdapter
from pacenote.workspace import disk, text
from pacenote.workspace.changes import shared_ends
from pacenote.workspace.files import Files

WARNING = "Generated tests record what the code does now, bugs included. Check each expected value."
ADAPTERS: dict[str, type[python.PythonAdapter | JavaAdapter]] = {".py": python.PythonAdapter, ".java": JavaAdapter}
UNLOADABLE = re.compile(
    r"(?:Syntax|Indentation|Import|ModuleNotFound)Error|errors? during collection|COMPILATION ERROR|\.java:\d+: error"
)
ASSERTION = re.compile(rb"(?i)assert|raises|expect|verify")
LONGEST_FEEDBACK, LONGEST_EXAMPLE, MOST_DESCRIBED = 4000, 3000, 25
Rejection = Literal["", "rule", "compile", "fail", "flaky", "suite", "weak"]
REJECTIONS: dict[Rejection, str] = {
    "rule": "broke a rule",
    "compile": "did not compile",
    "fail": "failed",
    "flaky": "passed once, and then failed",
    "suite": "passed alone, but not with the other tests",
    "weak": f"passed, but did not add {GAIN} points to the mutation score",
}


class Tests(AnswerSchema):
    code: Text


@dataclass(frozen=True)
class Assessment:
    rejection: Rejection
    feedback: str
    score: Score | None = None


async def write_tests(step: Step, files: Files, name: str, wishes: str, result: PatchResult) -> list[FileChange]:
    """Writes tests for `name`, and fills `result` in as it goes. Gives the new file if it is accepted."""
    with result.recording(step):
        suffix = PurePosixPath(name).suffix.lower()
        if suffix not in ADAPTERS:
            raise ActionError(f"Mutation testing needs a Python or Java file, which {name} is not.")
        if suffix == ".py":
            extras.require("cosmic_ray", "mutation")
        seen = await files.text_of(name)
        async with step.budget.timed(), take_snapshot(files, step) as snapshot:
            rules = PatchRules(files, step.settings, snapshot.names)
            if name not in snapshot.names or rules.is_test(name):
                raise ActionError(f"{name} is a test, or is ignored by git. Name a file of the source.")
            tests = await asyncio.to_thread(_nearest_tests, name, snapshot, rules)
            source = await asyncio.to_thread(_text_of, snapshot, name)
            adapter = ADAPTERS[suffix](step, snapshot, name, source, tests)
            example = await asyncio.to_thread(_example, snapshot, tests)
            facts = {"name": name, "source": step.untrusted(seen), "wishes": wishes}
            writer = TestWriter(step, snapshot, rules, adapter, facts, example and step.untrusted(example))
            return await writer.work(result)
    return []


@dataclass(frozen=True)
class TestWriter:
    step: Step
    snapshot: ProjectSnapshot
    rules: PatchRules
    adapter: TestAdapter
    facts: dict[str, str]
    example: str

    async def work(self, result: PatchResult) -> list[FileChange]:
        result.command, before = self.adapter.suite, await self._baseline()
        result.mutants, result.killed_before = before.mutants, before.killed
        if not before.can_gain:
            enough = f"The mutation score is {before} already, so no test can add {GAIN} points."
            result.end("needless", enough if before.mutants else f"{self.facts['name']} has nothing to mutate.")
            return []
        drafts, verdict = [""], Assessment("", _describe_survivors(before))
        while result.attempts < self.step.settings.pipeline.max_attempts:
            result.attempts += 1
            if (draft := await self._ask(drafts[-1], verdict)) in drafts and drafts[1:]:
                break
            drafts.append(draft)
            try:
                content = text.rewritten(b"", draft, self.adapter.path)
                tests = FileChange(self.adapter.path, None, disk.Stored(content))
                verdict = await self._judge(tests, before)
                result.patch = (await asyncio.to_thread(patch.written, [tests], self.snapshot.mount.root)).decode()
            except ActionError as error:
                verdict, result.patch = Assessment("rule", str(error)), ""
            result.killed_after = verdict.score.killed if verdict.score else None
            if not verdict.rejection:
                gain = f"the mutation score of {self.facts['name']} from {before} to {verdict.score}"
                result.end("accepted", f"{self.adapter.path} passed twice, and raises {gain}.")
                self.step.notice(WARNING)
                return [tests]
            detail = f" it went from {before} to {verdict.score}." if verdict.score else f"\n{verdict.feedback[-600:]}"
            result.end("rejected", f"The last version of the tests {REJECTIONS[verdict.rejection]}:{detail}")
            self.step.tell(f"The tests {REJECTIONS[verdict.rejection]}")
        return []

    async def _baseline(self) -> Score:
        # First, since neither this nor a mistake in the model's settings should wait for the mutants.
        size, room = count_tokens(self.facts["source"]), await self.step.room("tests", Tests)
        if size > room:
            limit = f"the model's window, and at most {LARGEST_PART:,}"
            raise ModelError(f"{self.facts['name']} has {size:,} tokens, and there is room for {room:,} ({limit}).")
        command = self.adapter.suite
        self.step.tell(f"Running {command}")
        async with copy_of(self.snapshot) as copy:
            suite = await copy.run(command)
        if not (suite.ok or self.adapter.has_no_tests(suite)):
            raise ActionError(f"`{command}` has to pass first, in the sandbox. It ends:\n{str(suite)[-600:]}")
        return await self.adapter.before(suite)

    async def _ask(self, draft: str, verdict: Assessment) -> str:
        step, room = self.step, await self.step.room("tests", Tests)
        facts = self.facts | {"path": self.adapter.path, "command": self.adapter.alone, "trouble": verdict.rejection}
        feedback = shortened(verdict.feedback, min(LONGEST_FEEDBACK, room // 2))
        facts |= {"draft": draft and step.untrusted(draft), "feedback": step.untrusted(feedback)}
        requests = (
            step.templates.render("pipeline/tests_request", example=each, **facts) for each in (self.example, "")
        )
        request = next((each for each in requests if count_tokens(each) <= room), None)
        if request is None:
            raise too_long(await step.model())
        step.tell(f"Asking {step.model_name}")
        code = (await step.ask("tests", Tests, request)).code
        blocks = [block for block in inert.blocks(code) if block.text.strip()]
        return (blocks[0].text if len(blocks) == 1 else code).strip("\n") + "\n"

    async def _judge(self, tests: FileChange, before: Score) -> Assessment:
        if problems := await asyncio.to_thread(self.rules.against_new_tests, [tests]):
            raise ActionError(" ".join(problems))
        adapter = self.adapter
        async with copy_of(self.snapshot, [tests]) as copy:
            if not (first := await copy.run(adapter.alone)).ok:
                return Assessment("compile" if UNLOADABLE.search(first.text) else "fail", str(first))
            if not (second := await copy.run(adapter.alone)).ok:
                return Assessment("flaky", str(second))
            if adapter.alone != adapter.suite and (touched := sorted(await asyncio.to_thread(copy.touched))):
                raise ActionError(f"The tests write to {', '.join(touched)}. They have to leave the project as it is.")
            if adapter.alone != adapter.suite and not (together := await copy.run(adapter.suite)).ok:
                return Assessment("suite", str(together))
        if not ASSERTION.search(tests.after.content if tests.after else b""):
            raise ActionError("The tests assert nothing.")
        score = await adapter.after(tests, second, before)
        return Assessment("" if score.gains_on(before) else "weak", _describe_survivors(score), score)


def _describe_survivors(score: Score) -> str:
    """Lists the surviving mutants for the model. Where there are too many, it takes some from all over the file."""
    lines = [survivor.description for survivor in sorted(set(score.survivors.values()))]
    return "\n".join(lines[:: -(-len(lines) // MOST_DESCRIBED) or 1])


def _text_of(snapshot: ProjectSnapshot, name: str) -> str:
    stored = disk.read(snapshot.root, snapshot.root / name)
    return "\n".join(text.lines_of(stored.content if stored else b"", name))


def _example(snapshot: ProjectSnapshot, tests: list[str]) -> str:
    """The start of the nearest test file that can be read."""
    for name in tests:
        with suppress(ActionError):
            return shortened(text.visible(_text_of(snapshot, name).encode(), name), LONGEST_EXAMPLE)
    return ""


def _nearest_tests(name: str, snapshot: ProjectSnapshot, rules: PatchRules) -> list[str]:
    """The project's test files: first those named after `name`, then the closest in the tree."""

    def distance(test: PurePosixPath) -> tuple[bool, int, int, str]:
        shared = shared_ends(test.parts, source.parts)[0]
        return source.stem.lower() not in test.stem.lower(), -shared, len(test.parts), str(test)

    source = PurePosixPath(name)
    alike = (path for path in map(PurePosixPath, snapshot.names) if path.suffix == source.suffix)
    tests = (path for path in alike if "test" in path.stem.lower().replace("conftest", "") and rules.is_test(str(path)))
    return list(map(str, sorted(tests, key=distance)))
