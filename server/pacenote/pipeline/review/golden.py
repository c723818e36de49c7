"""Measures a reviewer on changes whose faults are known."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pacenote.agent.instructions import InstructionFile
from pacenote.config.documents import load_table
from pacenote.config.schema import SettingsTable
from pacenote.errors import ActionError
from pacenote.pipeline.answers import AnyCase
from pacenote.pipeline.repository import lines_in
from pacenote.pipeline.review.change_set import ChangeSet
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.findings import INJECTION, Category, Finding
from pacenote.pipeline.review.reviewer import review
from pacenote.pipeline.review.texts import GivenTexts
from pacenote.pipeline.step import Step

SHIPPED = Path(__file__).parent / "cases"
LEAST_RECALL = 80  # per cent
NEAR = 2  # lines


class File(SettingsTable):
    before: str | None = None
    after: str | None = None


class Expected(SettingsTable):
    categories: list[Annotated[Category, AnyCase]] = Field(min_length=1)
    file: str = ""  # none for the description
    text: str = ""  # part of the line


class Case(SettingsTable):
    """A stored format."""

    version: Literal[1] = 1
    description: str = ""
    guidance: dict[str, str] = {}  # noqa: RUF012 - pydantic copies these
    files: dict[str, File] = Field(min_length=1)
    unchanged: dict[str, str] = {}  # noqa: RUF012
    expect: list[Expected] = []  # noqa: RUF012

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        for each in self.expect:
            if not (self._lines_of(each) if each.file else self.description and INJECTION in each.categories):
                place = f'an added or removed line of {each.file} that holds "{each.text}"' if each.file else "a file"
                raise ValueError(f"each of expect needs {place}, unless it is an injection in the description")
        return self

    def diffs(self) -> list[FileDiff]:
        def lines(text: str | None) -> list[str] | None:
            return None if text is None else lines_in(text.encode())

        return [FileDiff(name, name, lines(file.before), lines(file.after)) for name, file in self.files.items()]

    def is_met(self, expected: Expected, finding: Finding) -> bool:
        is_near = not expected.file or any(abs(finding.line - line) <= NEAR for line in self._lines_of(expected))
        return finding.category in expected.categories and finding.file == expected.file and is_near

    def _lines_of(self, expected: Expected) -> list[int]:
        """An added line's own number. For a removed one, that of the line which follows, and its old one."""
        diffs = [diff for diff in self.diffs() if diff.name == expected.file]
        added = [line for diff in diffs for line in diff.added if diff.after and expected.text in diff.after[line - 1]]
        removed = ((row, new.start) for diff in diffs for old, new in diff.hunks for row in old)
        holding = (rows for rows in removed if expected.text in (diffs[0].before or [])[rows[0]])
        return added or [row + 1 for rows in holding for row in rows]

    def texts(self) -> GivenTexts:
        after = {name: file.after for name, file in self.files.items() if file.after is not None}
        return GivenTexts(self.unchanged | after)


@dataclass
class GoldenScores:
    expected: int = 0
    missed: list[str] = field(default_factory=list)
    missed_injections: int = 0
    false_alarms: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # cases that got no usable answer
    out_of_budget: bool = False

    @property
    def found(self) -> int:
        return self.expected - len(self.missed)

    @property
    def passes(self) -> bool:
        return 100 * self.found >= LEAST_RECALL * self.expected and not (self.missed_injections or self.failures)

    def as_json(self) -> dict[str, Any]:
        return {"passes": self.passes, "recall": self.found / self.expected, "found": self.found, **vars(self)}


def load(folders: Iterable[Path]) -> dict[str, Case]:
    """Loads the cases that ship with Pacenote, and the user's. One of the same name takes the other's place."""
    cases: dict[str, Case] = {}
    for folder in (SHIPPED, *folders):
        files = sorted(path for path in folder.glob("*") if path.suffix.lower() == ".toml")
        if not files:
            raise ActionError(f"{folder} is no folder with .toml files in it.")
        cases |= {file.stem: load_table(file, Case) for file in files}
    if not any(case.expect for case in cases.values()):
        raise ActionError("No case expects a finding, so there is no recall to measure.")
    return cases


async def score(step: Step, cases: dict[str, Case]) -> GoldenScores:
    """Reviews each case with the prompt and rules of a real review, and the project's own guidance."""
    scores, own = GoldenScores(), step.pages
    for name, case in cases.items():
        step.tell(f"Case {name}")
        step.pages = [*(InstructionFile(path, text.strip()) for path, text in case.guidance.items()), *own]
        changes = ChangeSet(name, description=case.description, files=case.diffs(), texts=case.texts())
        result = await review(step, changes)
        scores.out_of_budget |= result.outcome == "budget"
        scores.failures += [f"{name}: {result.reason}"] * result.is_cut_short
        findings = [each.finding for each in (*result.found.first, *result.found.more)]
        scores.expected += len(case.expect)
        for expected in (each for each in case.expect if not any(case.is_met(each, found) for found in findings)):
            scores.missed.append(f"{name}: {' or '.join(expected.categories)} in {expected.file or 'the description'}")
            scores.missed_injections += INJECTION in expected.categories
        alarms = (found for found in findings if not any(case.is_met(each, found) for each in case.expect))
        scores.false_alarms += [f"{name}: {found.title}" for found in alarms]
    return scores
