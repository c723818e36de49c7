"""Mutation testing for Python. cosmic-ray makes the mutants; they are run from here, so no test can reach the score."""

import asyncio
import random
import re
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable
from contextlib import asynccontextmanager
from pathlib import PurePosixPath
from typing import Any

from pacenote import programs
from pacenote.agent.command_runner import Output
from pacenote.agent.stopping import to_the_end
from pacenote.context.syntax import is_python
from pacenote.errors import ActionError
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.snapshot import ProjectSnapshot
from pacenote.pipeline.patches.workcopy import copy_of
from pacenote.pipeline.step import Step
from pacenote.pipeline.testing.adapter import Score, Survivor, unused
from pacenote.workspace import disk
from pacenote.workspace.changes import changes_between

RunTests = Callable[[str], Awaitable[bool]]  # whether the tests pass with that text as the source
NO_TESTS = 5  # the exit code of pytest, and of unittest from Python 3.12
TRIVIAL = b"import unittest\n\n\nclass Test(unittest.TestCase):\n    def test_nothing(self):\n        pass\n"
SLOWDOWN, GRACE_SECONDS = 3, 10  # beyond that, a mutant is taken to loop for ever, and so to be caught


class PythonAdapter:
    def __init__(self, step: Step, snapshot: ProjectSnapshot, name: str, source: str, tests: list[str]) -> None:
        self._step = step
        self._snapshot = snapshot
        self._name = name
        self._source = source
        self._mutants: dict[Hashable, str] = {}  # each one's whole text
        self.suite = step.settings.pipeline.test_command or f"{_python(snapshot)} -m pytest -x -q -p no:cacheprovider"
        self.path = _new_path(PurePosixPath(name), tests, snapshot.names)
        self.alone = f"{self.suite} {shlex.quote(self.path)}"

    def has_no_tests(self, suite: Output) -> bool:
        return suite.state.code == NO_TESTS

    async def before(self, suite: Output) -> Score:
        most = self._step.settings.pipeline.max_mutants
        self._mutants, total = await asyncio.to_thread(_mutants, self._source, most)
        if total > most:
            sample = f"a sample of {most} among {total:,} mutants"
            self._step.notice(f"The score is that of {sample} (pipeline.max_mutants).")
        await self._check_alone()
        if self.has_no_tests(suite):
            return await self._score(self._mutants)
        async with self._trying([], self.suite, suite) as passes:
            return await self._score(await self._survivors(list(self._mutants), passes))

    async def after(self, tests: FileChange, alone: Output, before: Score) -> Score:
        async with self._trying([tests], self.alone, alone) as passes:
            if not await passes(f"{self._source}\npass  # The same code.\n"):
                raise ActionError("The tests fail once `pass` is added to the source, so they go by its text.")
            survivors = await self._survivors(list(before.survivors), passes)
            if len(survivors) == len(before.survivors) and await passes("raise ImportError"):
                raise ActionError(f"The tests never load {self._name}. If it is installed, make that editable.")
        return await self._score(survivors)

    async def _check_alone(self) -> None:
        """Falls back to the whole suite if one file cannot run alone, as under a threshold for coverage."""
        async with copy_of(self._snapshot, [FileChange(self.path, None, disk.Stored(TRIVIAL))]) as copy:
            if not (await copy.run(self.alone)).ok and (await copy.run(self.suite)).ok:
                self.alone = self.suite

    @asynccontextmanager
    async def _trying(self, changes: list[FileChange], command: str, usual: Output) -> AsyncIterator[RunTests]:
        async def passes(source: str) -> bool:
            stored = disk.Stored(source.encode())
            await to_the_end(asyncio.to_thread(disk.write, copy.root, copy.root / self._name, stored))
            return (await copy.run(command, SLOWDOWN * usual.seconds + GRACE_SECONDS)).ok

        async with copy_of(self._snapshot, changes) as copy:
            yield passes

    async def _survivors(self, keys: list[Hashable], passes: RunTests) -> list[Hashable]:
        survivors = []
        for number, key in enumerate(keys):
            if number % 10 == 0:
                self._step.tell(f"Trying mutant {number + 1} of {len(keys)}")
            survivors += [key] * await passes(self._mutants[key])
        # Tests that fail after their first few runs would seem to have caught all the later mutants.
        if len(survivors) < len(keys) and not await passes(self._source):
            raise ActionError("After the mutants, the tests fail on the unchanged source too.")
        return survivors

    async def _score(self, keys: Iterable[Hashable]) -> Score:
        survivors = await asyncio.to_thread(lambda: {key: _survivor(self._source, self._mutants[key]) for key in keys})
        return Score(len(self._mutants), survivors)


def _python(snapshot: ProjectSnapshot) -> str:
    for folder in snapshot.mount.borrowed:
        if (folder / "bin/python").exists():
            return shlex.quote(f"{folder.relative_to(snapshot.mount.root)}/bin/python")
    return "python" if programs.find("python") else "python3"


def _mutants(source: str, most: int) -> tuple[dict[Hashable, str], int]:
    """A fixed sample of the mutants that compile, and how many there are in all."""
    from cosmic_ray import plugins
    from cosmic_ray.ast import ast_nodes, get_ast
    from cosmic_ray.mutating import mutate_code

    kinds = {name: plugins.get_operator(name) for name in sorted(plugins.operator_names())}
    operators = {name: kind() for name, kind in kinds.items() if not kind.arguments()}
    nodes = list(ast_nodes(get_ast(source)))
    places = [
        (name, occurrence)
        for name, operator in operators.items()
        for occurrence, node in enumerate(node for node in nodes for _ in operator.mutation_positions(node))
        if not _is_in_an_annotation(node)
    ]
    sample = sorted(random.Random(0).sample(places, min(most, len(places))))
    texts = {place: mutate_code(source, operators[place[0]], place[1]) for place in sample}
    is_readable = is_python(source)
    valid = (key for key, text in texts.items() if text not in (None, source) and (is_python(text) or not is_readable))
    return {key: texts[key] for key in valid}, len(places)


def _is_in_an_annotation(node: Any) -> bool:
    """Whether the node is in an annotation, where a mutant stops the import or does nothing, whatever is tested."""
    while parent := node.parent:
        is_declared = parent.type == "annassign" and node is parent.children[1]
        if parent.type == "tfpdef" or is_declared or (parent.type == "funcdef" and node is parent.annotation):
            return True
        node = parent
    return False


def _survivor(source: str, mutant: str) -> Survivor:
    change = changes_between(source.split("\n"), mutant.split("\n"))[0]
    old, new = (" ".join(line.strip() for line in lines) for lines in (change.old, change.new))
    return Survivor(change.top + 1, f"line {change.top + 1}: `{old}` became `{new}`")


def _new_path(source: PurePosixPath, tests: list[str], taken: frozenset[str]) -> str:
    """A free path for the new tests, beside the nearest tests that the project has."""
    stem = re.sub(r"\W", "_", source.parent.name if source.stem == "__init__" else source.stem).strip("_")
    if sum(PurePosixPath(name).name == source.name for name in taken) > 1 and source.stem != "__init__":
        stem = re.sub(r"\W", "_", f"{source.parent.name}_{stem}").strip("_")  # or both would get the same file
    folder = PurePosixPath(tests[0]).parent if tests else PurePosixPath("tests")
    return unused(str(folder / f"test_{stem}.py"), str(folder / f"test_{stem}_\0.py"), taken)
