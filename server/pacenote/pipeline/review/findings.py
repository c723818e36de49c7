"""What a finding is, and the plain rules that decide which of a model's findings a person sees."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from pacenote.pipeline.answers import Answer, AnyCase, Text, at_most
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.subject import Subject, key_of
from pacenote.pipeline.review.suggestions import LONGEST_SUGGESTION, replacement

Severity = Literal["nit", "minor", "major", "critical"]
Confidence = Literal["low", "medium", "high"]
Category = Literal["bug", "security", "performance", "convention", "prompt-injection"]
INJECTION = "prompt-injection"
MOST_FINDINGS = 6


class Finding(Answer):
    file: Annotated[Text, at_most(300)] = ""
    line: Annotated[int, BeforeValidator(lambda line: line or 0)] = 0
    severity: Annotated[Severity, AnyCase]
    category: Annotated[Category, AnyCase]
    confidence: Annotated[Confidence, AnyCase]
    title: Annotated[Text, at_most(120)]
    explanation: Annotated[Text, at_most(600)]
    suggestion: Annotated[Text, at_most(LONGEST_SUGGESTION)] = ""


class Findings(Answer):
    findings: Annotated[list[Finding], at_most(MOST_FINDINGS)]


@dataclass(frozen=True)
class Kept:
    finding: Finding
    diff: FileDiff | None  # None for an injection that is on no added line
    keys: tuple[str, ...]  # by either of which a later review knows it again

    @cached_property
    def replacement(self) -> list[str] | None:
        """The lines to put in place of the finding's own, if its suggestion is fit for that. It parses the file."""
        return replacement(self.diff, self.finding.line, self.finding.suggestion) if self.diff else None


def keep(found: Iterable[Finding], subject: Subject, posted: Set[str] = frozenset()) -> list[Kept]:
    """The most severe first. An injection is never crowded out, as that may be just what it is after."""
    by_name = {prefix + diff.shown_name: diff for prefix in ("b/", "./", "") for diff in subject.files}
    kept, seen = [], set[tuple[int, str]]()
    for finding in sorted(found, key=_weight, reverse=True):
        diff = by_name.get(finding.file) or by_name.get(finding.file.strip().replace("\\", "/"))
        each = _placed(finding, diff if diff and finding.line in diff.added else None, subject)
        is_worth_it = finding.severity != "nit" and finding.confidence != "low" and bool(finding.title.strip())
        if is_worth_it and (each.diff or finding.category == INJECTION):
            identities = {(each.finding.line, key) for key in each.keys}
            kept += [each] * (seen.isdisjoint(identities) and posted.isdisjoint(each.keys))
            seen |= identities
    injection = next((each for each in kept if each.finding.category == INJECTION), None)
    first = kept[:MOST_FINDINGS]
    return [*first[:-1], injection] if injection and injection not in first else first


def _placed(finding: Finding, diff: FileDiff | None, subject: Subject) -> Kept:
    """The keys go by the line's text, so they outlast both a model's rewording and an edit further up."""
    place = [diff.name, diff.seen[finding.line - 1].strip()] if diff else [subject.description_key]
    keys = tuple(key_of(*place, kind) for kind in (finding.category, " ".join(finding.title.lower().split())))
    update = {"file": diff.shown_name} if diff else {"file": "", "line": 0, "suggestion": ""}
    return Kept(finding.model_copy(update=update), diff, keys)


def _weight(finding: Finding) -> tuple[int, int]:
    return get_args(Severity).index(finding.severity), get_args(Confidence).index(finding.confidence)
