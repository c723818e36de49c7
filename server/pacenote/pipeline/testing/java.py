"""Java: the project's own build runs PIT, and the score comes from PIT's XML report."""

import asyncio
import re
import shlex
from collections.abc import Hashable
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from pacenote.agent.command_runner import Output
from pacenote.errors import ActionError
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.snapshot import ProjectSnapshot
from pacenote.pipeline.patches.workcopy import copy_of
from pacenote.pipeline.step import Step
from pacenote.pipeline.testing.adapter import Score, Survivor, unused
from pacenote.workspace import disk

MAVEN = "mvn --offline --batch-mode"
REPORT, LARGEST_REPORT = "mutations.xml", 100_000_000
IDENTITY = ("mutatedClass", "mutatedMethod", "methodDescription", "lineNumber", "mutator", "index", "indexes/index")
UNCOUNTED = ("NON_VIABLE",)  # the JVM would not load it, whatever the tests


class JavaAdapter:
    def __init__(self, step: Step, snapshot: ProjectSnapshot, name: str, source: str, tests: list[str]) -> None:
        self._step = step
        self._snapshot = snapshot
        self._file = PurePosixPath(name)
        package = re.search(r"^\s*package\s+([\w.]+)\s*;", source, re.MULTILINE)
        self._package = package[1] if package else ""
        settings, own = step.settings.pipeline, f"{self._package}.{self._file.stem}".lstrip(".")
        if "pom.xml" not in snapshot.names and not (settings.test_command and settings.pit_command):
            raise ActionError("There is no pom.xml, so give --command and --pit-command.")
        targets = shlex.quote(f"-DtargetClasses={own},{own}$*")
        pit = f"{MAVEN} test-compile org.pitest:pitest-maven:mutationCoverage -DoutputFormats=XML {targets}"
        self._pit = settings.pit_command or f"{pit} '-DtargetTests=*'"
        self.suite = self.alone = settings.test_command or f"{MAVEN} test"
        start = re.sub(r"(?<![^/])src/main/", "src/test/", name.removesuffix(self._file.suffix), count=1)
        self.path = unused(f"{start}Test.java", f"{start}\0Test.java", snapshot.names)

    def has_no_tests(self, suite: Output) -> bool:
        return False

    async def before(self, suite: Output) -> Score:
        mutants = await self._measure([])
        return Score(len(mutants), {key: survivor for key, survivor in mutants.items() if survivor})

    async def after(self, tests: FileChange, alone: Output, before: Score) -> Score:
        """Scores the same mutants with the new tests. One that this report lacks has not been caught."""
        mutants = await self._measure([tests])
        survivors = {key: now for key, old in before.survivors.items() if (now := mutants.get(key, old))}
        return Score(before.mutants, survivors)

    async def _measure(self, changes: list[FileChange]) -> dict[Hashable, Survivor | None]:
        self._step.tell("Running PIT")
        async with copy_of(self._snapshot, changes) as copy:
            for stale in await asyncio.to_thread(_reports_in, copy.root):
                disk.write(copy.root, stale, None)
            output = await copy.run(self._pit, 60 * self._step.settings.pipeline.max_minutes)
            if reports := await asyncio.to_thread(_reports_in, copy.root):
                return await asyncio.to_thread(self._read, copy.root, reports)
        # The exit code says nothing, since a project may set a threshold.
        raise ActionError(f"`{self._pit}` wrote no {REPORT}. It ends: {str(output)[-600:]}")

    def _read(self, root: Path, reports: list[Path]) -> dict[Hashable, Survivor | None]:
        stored = filter(None, (disk.read(root, path, LARGEST_REPORT) for path in reports))
        found = (read_report(report.content, self._package, self._file.name) for report in stored)
        return {key: survivor for mutants in found for key, survivor in mutants.items()}


def _reports_in(root: Path) -> list[Path]:
    return sorted(root.rglob(REPORT))


def read_report(content: bytes, package: str, file_name: str) -> dict[Hashable, Survivor | None]:
    """That file's mutants in PIT's report. Those that were caught have None."""
    try:
        mutations = ElementTree.fromstring(content).findall("mutation")
    except ElementTree.ParseError as error:
        raise ActionError(f"PIT's {REPORT} cannot be read: {error}.") from None
    mutants: dict[Hashable, Survivor | None] = {}
    for each in mutations:
        place = each.findtext("mutatedClass", "").rpartition(".")[0], each.findtext("sourceFile")
        if place == (package, file_name) and each.get("status") not in UNCOUNTED:
            key = tuple(element.text for field in IDENTITY for element in each.findall(field))
            said = "line {}, in {}: {}".format(*map(each.findtext, ("lineNumber", "mutatedMethod", "description")))
            line = int(number) if (number := each.findtext("lineNumber", "")).isdecimal() else 0
            unreached = " (no test reaches it)" * (each.get("status") == "NO_COVERAGE")
            mutants[key] = None if each.get("detected") == "true" else Survivor(line, said + unreached)
    return mutants
