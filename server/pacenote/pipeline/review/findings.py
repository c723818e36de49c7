"""What a finding is, and the plain rules that decide which of a model's findings a person sees."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

from pacenote.pipeline.answers import AnswerSchema, AnyCase, Text, at_most
from pacenote.pipeline.repository import shown
from pacenote.pipeline.review.change_set import ChangeSet, key_of
from pacenote.pipeline.review.diffs import FileDiff, Hunk
from pacenote.pipeline.review.suggestions import LONGEST_SUGGESTION, replacement

Severity = Literal["nit", "minor", "major", "critical"]
Confidence = Literal["low", "medium", "high"]
Category = Literal["bug", "security", "performance", "convention", "prompt-injection"]
INJECTION = "prompt-injection"
GRAVE = ("major", "critical")
MOST_FINDINGS = 6
MOST_AN_ANSWER = 20  # where the provider can hold a model to it
LONGEST_NAME = 300


class Finding(AnswerSchema):
    file: Annotated[Text, at_most(LONGEST_NAME)] = ""
    line: Annotated[int, BeforeValidator(lambda line: line or 0)] = 0
    severity: Annotated[Severity, AnyCase]
    category: Annotated[Category, AnyCase]
    confidence: Annotated[Confidence, AnyCase]
    title: Annotated[Text, at_most(120)]
    explanation: Annotated[Text, at_most(600)]
    suggestion: Annotated[Text, at_most(LONGEST_SUGGESTION)] = ""


class Findings(AnswerSchema):
    findings: Annotated[list[Finding], at_most(MOST_AN_ANSWER)]


@dataclass(frozen=True)
class ReviewComment:
    """A finding that a person will see, with its place in the diff."""

    finding: Finding
    diff: FileDiff | None  # None if it is on no line of the change
    keys: tuple[str, ...]  # by either of which a later review knows it again
    removal: Hunk | None = None  # if it is on a removed line, which the finding numbers as the old file did

    @property
    def place(self) -> str:
        """Where it is, as in `a.py:12`. Empty if the model named no file."""
        file, line = self.finding.file, self.finding.line
        return file and file + f":{line}" * (line > 0) + " (removed)" * bool(self.removal)

    @cached_property
    def replacement(self) -> list[str] | None:
        """The lines to put in place of the finding's own, if its suggestion is fit for that. It parses the file."""
        finding = self.finding
        if self.diff is None or self.removal:
            return None
        return replacement(self.diff, finding.line, finding.suggestion, f"{finding.title} {finding.explanation}")

    def as_json(self) -> dict[str, Any]:
        return self.finding.model_dump() | ({"removed": True} if self.removal else {})


@dataclass(frozen=True)
class SelectedComments:
    """The findings that are shown. Each list has the most severe first."""

    first: list[ReviewComment] = field(default_factory=list)  # shown in full, and on their lines
    more: list[ReviewComment] = field(default_factory=list)  # for which that left no room
    unplaced: list[ReviewComment] = field(default_factory=list)  # grave, but on no line of the change

    def __len__(self) -> int:
        return len(self.first) + len(self.more) + len(self.unplaced)


def select(found: Iterable[Finding], changes: ChangeSet, posted: Set[str] = frozenset()) -> SelectedComments:
    """Drops nits, doubts and repeats, and sorts the rest. An injection is never crowded out, which may be its aim."""
    by_name = {prefix + diff.shown_name: diff for prefix in ("b/", "./", "") for diff in changes.files}
    kept, unplaced, seen = list[ReviewComment](), list[ReviewComment](), set[tuple[int, str]]()
    for finding in filter(_is_worth_it, sorted(found, key=_weight, reverse=True)):
        diff = by_name.get(finding.file) or by_name.get(finding.file.strip().replace("\\", "/"))
        each = (diff and _placed(finding, diff)) or _unplaced(finding, changes)
        # One line can stand for many that were removed, so there only the same title makes a repeat.
        is_shared = each.diff and (each.removal or finding.line not in each.diff.added)
        identities = {(each.finding.line, key) for key in (each.keys[-1:] if is_shared else each.keys)}
        if seen.isdisjoint(identities) and posted.isdisjoint(each.keys):
            if each.diff or finding.category == INJECTION:
                kept.append(each)
            elif finding.severity in GRAVE:
                unplaced.append(each)
        seen |= identities
    injection = next((each for each in kept if each.finding.category == INJECTION), None)
    first = kept[:MOST_FINDINGS]
    first = [*first[:-1], injection] if injection and injection not in first else first
    return SelectedComments(first, [each for each in kept if each not in first], unplaced)


def _is_worth_it(finding: Finding) -> bool:
    return finding.severity != "nit" and finding.confidence != "low" and bool(finding.title.strip())


def _placed(finding: Finding, diff: FileDiff) -> ReviewComment | None:
    """Puts a finding on its changed line, if any. Its keys go by that text, to outlast rewording and edits above."""
    row, removal = finding.line - 1, None
    if diff.before and not diff.after and not 0 <= row < len(diff.before):
        row = 0  # the model is shown no numbers in a file that has no lines left
    if row + 1 in diff.added:
        texts = [diff.seen[row]]
    elif beside := diff.removal_beside(row):
        texts = diff.seen_before[beside.old.start : beside.old.stop]
    elif removal := diff.removal_of(row):
        texts = [diff.seen_before[row]]
    else:
        return None
    placed = finding.model_copy(update={"file": diff.shown_name, "line": row + 1})
    return ReviewComment(placed, diff, _keys(finding, diff.name, *map(str.strip, texts)), removal)


def _unplaced(finding: Finding, changes: ChangeSet) -> ReviewComment:
    if finding.category == INJECTION:
        bare = finding.model_copy(update={"file": "", "line": 0, "suggestion": ""})
        return ReviewComment(bare, None, _keys(finding, changes.description_key))
    file = shown(finding.file.strip())[:LONGEST_NAME]
    return ReviewComment(finding.model_copy(update={"file": file}), None, (key_of(file, _title_of(finding)),))


def _keys(finding: Finding, *place: str) -> tuple[str, ...]:
    return key_of(*place, finding.category), key_of(*place, _title_of(finding))


def _title_of(finding: Finding) -> str:
    return " ".join(finding.title.lower().split())


def _weight(finding: Finding) -> tuple[int, int]:
    return get_args(Severity).index(finding.severity), get_args(Confidence).index(finding.confidence)
