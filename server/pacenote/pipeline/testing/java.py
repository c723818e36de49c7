"""Java: the project's own build runs PIT, and the score comes from PIT's XML report."""

import re
import shlex
from collections.abc import Hashable
from pathlib import PurePosixPath
from xml.etree import ElementTree

from pacenote.agent.command_runner import Output
from pacenote.errors import ActionError
from pacenote.pipeline.patches.patch import FileChange
from pacenote.pipeline.patches.snapshot import ProjectSnapshot
from pacenote.pipeline.patches.workcopy import copy_of
from pacenote.pipeline.step import Step
from pacenote.pipeline.testing.adapter import Score, unused
from pacenote.workspace import disk

MAVEN = "mvn --offline --batch-mode"
REPORT, LARGEST_REPORT = "mutations.xml", 100_000_000
IDENTITY = ("mutatedClass", "mutatedMethod", "methodDescription", "lineNumber", "mutator", "index", "indexes/index")
UNCOUNTED = ("NON_VIABLE",)  # the JVM would not load it, whatever the tests


class JavaAdapter:
    def __init__(self, step: Step, taken: ProjectSnapshot, name: str, source: str, tests: list[str]) -> None:
        self._step = step
        self._taken = taken
        self._file = PurePosixPath(name)
        package = re.search(r"^\s*package\s+([\w.]+)\s*;", source, re.MULTILINE)
        self._package = package[1] if package else ""
        settings, own = step.settings.pipeline, f"{self._package}.{self._file.stem}".lstrip(".")
        if "pom.xml" not in taken.names and not (settings.test_command and settings.pit_command):
            raise ActionError("There is no pom.xml, so give --command and --pit-command.")
        targets = shlex.quote(f"-DtargetClasses={own},{own}$*")
        pit = f"{MAVEN} test-compile org.pitest:pitest-maven:mutationCoverage -DoutputFormats=XML {targets}"
        self._pit = settings.pit_command or f"{pit} '-DtargetTests=*'"
        self.suite = self.alone = settings.test_command or f"{MAVEN} test"
        start = re.sub(r"(?<![^/])src/main/", "src/test/", name.removesuffix(self._file.suffix), count=1)
        self.path = unused([f"{start}Test.java"], f"{start}\0Test.java", taken.names)

    def has_no_tests(self, suite: Output) -> bool:
        return False

    async def before(self, suite: Output) -> Score:
        mutants = await self._measure([])
        return Score(len(mutants), {key: described for key, described in mutants.items() if described})

    async def after(self, tests: FileChange, alone: Output, before: Score) -> Score:
        """A mutant that this report lacks has not been caught."""
        mutants = await self._measure([tests])
        return Score(
            before.mutants, {key: now for key, old in before.survivors.items() if (now := mutants.get(key, old))}
        )

    async def _measure(self, changes: list[FileChange]) -> dict[Hashable, str]:
        self._step.tell("Running PIT")
        async with copy_of(self._taken, changes) as copy:
            for stale in copy.root.rglob(REPORT):
                disk.write(copy.root, stale, None)
            output = await copy.run(self._pit, 60 * self._step.settings.pipeline.max_minutes)
            reports = [disk.read(copy.root, path, LARGEST_REPORT) for path in sorted(copy.root.rglob(REPORT))]
        if not reports:  # its exit code says nothing: a project may set a threshold
            raise ActionError(f"`{self._pit}` wrote no {REPORT}. It ends: {str(output)[-600:]}")
        found = (read_report(report.content, self._package, self._file.name) for report in reports if report)
        return {key: described for mutants in found for key, described in mutants.items()}


def read_report(content: bytes, package: str, file_name: str) -> dict[Hashable, str]:
    """That file's mutants, each with its description if it survives, and with none if it is caught."""
    try:
        mutations = ElementTree.fromstring(content).findall("mutation")
    except ElementTree.ParseError as error:
        raise ActionError(f"PIT's {REPORT} cannot be read: {error}.") from None
    mutants: dict[Hashable, str] = {}
    for each in mutations:
        place = each.findtext("mutatedClass", "").rpartition(".")[0], each.findtext("sourceFile")
        if place == (package, file_name) and each.get("status") not in UNCOUNTED:
            key = tuple(element.text for field in IDENTITY for element in each.findall(field))
            said = "line {}, in {}: {}".format(*map(each.findtext, ("lineNumber", "mutatedMethod", "description")))
            unreached = " (no test reaches it)" * (each.get("status") == "NO_COVERAGE")
            mutants[key] = "" if each.get("detected") == "true" else said + unreached
    return mutants
