"""What a finding is, and the plain rules that decide which of a model's findings a person sees."""

import hashlib
import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from pacenote.pipeline.answers import Answer, AnyCase, Text, at_most
from pacenote.pipeline.review.diffs import FileDiff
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

    @property
    def key(self) -> str:
        """It goes by the line's text, so it outlasts both a model's rewording and an edit further up."""
        place: list[object] = []
        if self.diff:
            lines, number = self.diff.seen, self.finding.line
            text = lines[number - 1].strip()
            place = [self.diff.name, text, sum(lines[n - 1].strip() == text for n in self.diff.added if n < number)]
        return hashlib.sha256(json.dumps([self.finding.category, *place]).encode()).hexdigest()[:16]

    def replacement(self) -> list[str] | None:
        """The lines to put in place of the finding's own, if its suggestion is fit for that."""
        return replacement(self.diff, self.finding.line, self.finding.suggestion) if self.diff else None


def keep(found: Iterable[Finding], diffs: list[FileDiff], posted: Collection[str] = ()) -> list[Kept]:
    """The most severe first. An injection is never crowded out, as that may be just what it is after."""
    by_name = {prefix + diff.shown_name: diff for prefix in ("b/", "./", "") for diff in diffs}
    kept, seen = [], set[object]()
    for finding in sorted(found, key=_weight, reverse=True):
        diff = by_name.get(finding.file) or by_name.get(finding.file.strip().replace("\\", "/"))
        if diff and finding.line in diff.added:
            each = Kept(finding.model_copy(update={"file": diff.shown_name}), diff)
        else:
            each = Kept(finding.model_copy(update={"file": "", "line": 0, "suggestion": ""}), None)
        is_worth_it = finding.severity != "nit" and finding.confidence != "low" and bool(finding.title.strip())
        if is_worth_it and (each.diff or finding.category == INJECTION):
            identities = {each.key, (each.diff, each.finding.line, " ".join(finding.title.lower().split()))}
            kept += [each] * (seen.isdisjoint(identities) and each.key not in posted)
            seen |= identities
    injection = next((each for each in kept if each.finding.category == INJECTION), None)
    first = kept[:MOST_FINDINGS]
    return [*first[:-1], injection] if injection and injection not in first else first


def _weight(finding: Finding) -> tuple[int, int]:
    return get_args(Severity).index(finding.severity), get_args(Confidence).index(finding.confidence)
