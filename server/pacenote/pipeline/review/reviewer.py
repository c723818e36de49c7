"""One review, from the diff to the findings that are kept."""

import asyncio
import re
import textwrap
from collections.abc import Set
from dataclasses import dataclass
from typing import Any, Literal

from pacenote import inert
from pacenote.errors import ModelError, OutOfBudgetError
from pacenote.models.chat_model import is_down
from pacenote.pipeline.parts import LONGEST_LINE, Section
from pacenote.pipeline.review.findings import Finding, Findings, Kept, keep
from pacenote.pipeline.review.subject import Subject
from pacenote.pipeline.step import Step
from pacenote.workspace.secrets import mask

Outcome = Literal["done", "down", "budget", "error"]
MOST_NAMED = 20


@dataclass(frozen=True)
class Review:
    subject: Subject
    kept: list[Kept]
    outcome: Outcome = "done"
    reason: str = ""
    proposed: int = 0  # how many findings the model gave
    has_begun: bool = False

    @property
    def verdict(self) -> str:
        """One sentence, or more if it was cut short."""
        count = len(self.kept)
        found = f"{count or 'No'} finding{'s' * (count != 1)} in {self.subject.title}."
        if self.outcome == "done":
            return found if self.has_begun else self.reason or f"There is nothing to review in {self.subject.title}."
        cause = "the model's provider is down" if self.outcome == "down" else "the review was cut short"
        return f"{f'{found} The rest was not' if self.has_begun else 'This was not'} reviewed: {cause}. {self.reason}"

    def skipped(self) -> list[tuple[str, str]]:
        """The first few, each with its reason."""
        skipped = list(self.subject.skipped.items())
        more = [(f"{len(skipped) - MOST_NAMED} more", "--json lists them")] if skipped[MOST_NAMED:] else []
        return skipped[:MOST_NAMED] + more

    def as_json(self) -> dict[str, Any]:
        findings = [each.finding.model_dump() for each in self.kept]
        ending = {"outcome": self.outcome, "reason": self.reason, "dropped": self.proposed - len(self.kept)}
        return {"findings": findings, **ending, "skipped": self.subject.skipped}

    def markdown(self) -> str:
        """Inert."""
        skipped = [f"- Skipped {inert.literal(name)}: {inert.markdown(reason)}." for name, reason in self.skipped()]
        return "\n\n".join([inert.markdown(self.verdict), *map(_drawn, self.kept), "\n".join(skipped)]).strip()


async def review(step: Step, subject: Subject, posted: Set[str] = frozenset()) -> Review:
    """`posted` holds the keys of earlier findings. What was found before a failure is kept."""
    sections = [
        *_described(subject.description),
        *await asyncio.to_thread(lambda: [diff.section() for diff in subject.files]),
    ]
    found, has_begun = list[Finding](), False
    ending: tuple[Outcome, str] = "done", ""
    try:
        async for answer, rest in step.ask_in_parts("review", Findings, sections):
            found += answer.findings
            sections, has_begun = rest, True
    except OutOfBudgetError as error:
        ending = "budget", str(error)
    except ModelError as error:
        ending = "down" if is_down(error) else "error", str(error)
    if has_begun:
        unread = {each.heading for each in sections}
        for diff in subject.files:
            if diff.heading in unread:
                subject.skipped[diff.shown_name] = "its end was not reached"
            elif diff.adds_a_long_line:
                subject.skipped[diff.shown_name] = f"its lines were read only to {LONGEST_LINE:,} characters"
    kept = keep(found, subject, posted)
    await asyncio.to_thread(lambda: [each.replacement for each in kept])  # now, or an editor would stall on it later
    return Review(subject, kept, *ending, len(found), has_begun)


def _described(description: str) -> list[Section]:
    """Wrapped and not cut, since an injection may stand anywhere in it. The bar keeps it from posing as a diff."""
    lines = re.split(r"\r\n|[\r\n]", mask(description.strip()))
    wrapped = [f"| {inert.plain(piece)}" for line in lines for piece in textwrap.wrap(line, LONGEST_LINE) or [""]]
    return [Section("Description:", wrapped)] if description.strip() else []


def _drawn(kept: Kept) -> str:
    finding, replacement = kept.finding, kept.replacement
    place = inert.literal(f"{finding.file}:{finding.line}") if kept.diff else "Outside the added lines"
    title = inert.markdown(" ".join(finding.title.split()))
    suggestion = inert.code("\n".join(replacement)) if replacement else inert.markdown(finding.suggestion)
    heading = f"{place}: **{finding.severity} {finding.category}**: {title}"
    return "\n\n".join(filter(None, [heading, inert.markdown(finding.explanation), suggestion]))
