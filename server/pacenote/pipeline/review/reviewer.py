"""One review, from the diff to the findings that are kept."""

import asyncio
import re
import textwrap
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from typing import Any, Literal

from pacenote import inert
from pacenote.errors import ActionError, ModelError, OutOfBudgetError
from pacenote.models.chat_model import is_down
from pacenote.pipeline.parts import LONGEST_LINE, Section, section
from pacenote.pipeline.review.callers import callers
from pacenote.pipeline.review.change_set import ChangeSet
from pacenote.pipeline.review.diffs import FileDiff
from pacenote.pipeline.review.findings import MOST_FINDINGS, Finding, ReviewComment, SelectedComments, select
from pacenote.pipeline.review.looking import Looker, ReviewAnswer
from pacenote.pipeline.review.texts import GivenTexts
from pacenote.pipeline.step import Step
from pacenote.workspace.secrets import PROSE, mask

ReviewOutcome = Literal["done", "down", "budget", "error"]
MOST_NAMED = 20


@dataclass(frozen=True)
class Review:
    changes: ChangeSet
    found: SelectedComments = field(default_factory=SelectedComments)
    outcome: ReviewOutcome = "done"
    reason: str = ""
    proposed: int = 0  # how many findings the model gave
    has_begun: bool = False
    unread: list[FileDiff] = field(default_factory=list)  # because it was cut short

    @property
    def is_cut_short(self) -> bool:
        return self.outcome != "done"

    @property
    def warning(self) -> str:
        """Says that the review was cut short, or is empty. It omits `reason`, which may name the provider's address."""
        cause = "the model's provider is down" if self.outcome == "down" else "the review was cut short"
        return f"{'Part of this' if self.has_begun else 'This'} was not reviewed: {cause}." * self.is_cut_short

    def tally(self, noun: str = "finding") -> str:
        """A sentence that counts the findings. A review that was cut short never says that there are none."""
        count, title = len(self.found), self.changes.title
        if self.is_cut_short and not count:
            return ""
        if not self.has_begun:
            return self.reason or f"There is nothing to review in {title}."
        return f"{count or 'No'} {noun}{'s' * (count != 1)} in {title}."

    def lists(self) -> list[tuple[str, list[ReviewComment]]]:
        """The findings that are not shown in full, under their headings."""
        more, unplaced = self.found.more, self.found.unplaced
        lists = (
            (f"{len(more)} more, beyond the first {MOST_FINDINGS}", more),
            (f"{len(unplaced)} that the model placed on no changed line", unplaced),
        )
        return [(heading, listed) for heading, listed in lists if listed]

    def skipped(self) -> list[tuple[str, str]]:
        """The first few files that were skipped, each with its reason."""
        skipped = list(self.changes.skipped.items())
        more = [(f"{len(skipped) - MOST_NAMED} more", "--json lists them")] if skipped[MOST_NAMED:] else []
        return skipped[:MOST_NAMED] + more

    def as_json(self) -> dict[str, Any]:
        found = self.found
        lists = {"findings": found.first, "more_findings": found.more, "unplaced_findings": found.unplaced}
        return {
            "not_reviewed": self.warning or None,
            **{name: [each.as_json() for each in listed] for name, listed in lists.items()},
            **{"outcome": self.outcome, "reason": self.reason, "dropped": self.proposed - len(found)},
            "skipped": self.changes.skipped,
        }

    def markdown(self) -> str:
        """The review as inert Markdown."""
        dropped = self.proposed - len(self.found)
        parts = [
            self.warning and f"**{self.warning}** {inert.markdown(self.reason)}",
            inert.markdown(self.tally()),
            *map(_in_full, self.found.first),
            *(f"**{heading}:**\n\n" + "\n".join(map(_listed, listed)) for heading, listed in self.lists()),
            f"Left out as nits, repeats, doubtful, or minor and outside the change: {dropped}." * bool(dropped),
            "\n".join(f"- Skipped {inert.literal(name)}: {inert.markdown(why)}." for name, why in self.skipped()),
        ]
        return "\n\n".join(filter(None, parts))


async def review(step: Step, changes: ChangeSet, posted: Set[str] = frozenset()) -> Review:
    """Reviews the changes, and keeps what was found before any failure. `posted` holds the keys of earlier findings."""
    sections = _prose("Description:", changes.description)
    sections += _prose("Commit messages:", "\n\n".join(changes.commits) * bool(changes.files))
    sections += await asyncio.to_thread(_file_sections, changes, step.notice)
    found, has_begun, looker = list[Finding](), False, Looker(changes.texts or GivenTexts({}))
    ending: tuple[ReviewOutcome, str] = "done", ""
    outline = section("All of the change:", [diff.heading for diff in changes.files])
    try:
        async for answer, rest in step.ask_in_parts("review", ReviewAnswer, sections, outline, looker):
            found += answer.findings
            sections, has_begun = rest, True
            looker.next_part()
    except OutOfBudgetError as error:
        ending = "budget", str(error)
    except ModelError as error:
        ending = "down" if is_down(error) else "error", str(error)
    found, has_begun = found + looker.pending, has_begun or bool(looker.pending)
    headings = {each.heading for each in sections}
    unread = [diff for diff in changes.files if diff.heading in headings]
    for diff in changes.files if has_begun else ():
        if why := "its end was not reached" if diff.heading in headings else diff.why_not_whole:
            changes.skipped[diff.shown_name] = why
    selected = select(found, changes, posted)
    await asyncio.to_thread(lambda: [each.replacement for each in selected.first])  # fills the cache off the loop
    return Review(changes, selected, *ending, len(found), has_begun, unread)


def _file_sections(changes: ChangeSet, notice: Callable[[str], None]) -> list[Section]:
    uses = {}
    try:
        uses = callers(changes.files, changes.texts) if changes.texts else {}
    except ActionError as error:
        notice(f"The callers of what changed were not looked up. {error.for_user}")
    return [diff.section(uses.get(diff, ())) for diff in changes.files]


def _prose(heading: str, description: str) -> list[Section]:
    """The author's words, wrapped and not cut, as an injection may be anywhere. The bar stops it posing as a diff."""
    lines = re.split(r"\r\n|[\r\n]", mask(description.strip(), PROSE))
    wrapped = [f"| {inert.plain(piece)}" for line in lines for piece in textwrap.wrap(line, LONGEST_LINE) or [""]]
    return [Section(heading, wrapped)] if description.strip() else []


def _in_full(comment: ReviewComment) -> str:
    finding, replacement = comment.finding, comment.replacement
    suggestion = inert.code("\n".join(replacement)) if replacement else inert.markdown(finding.suggestion)
    return "\n\n".join(filter(None, [_heading(comment), inert.markdown(finding.explanation), suggestion]))


def _listed(comment: ReviewComment) -> str:
    """A finding as an item of a list. One that is on no line also gets its explanation."""
    explanation = "" if comment.diff else " ".join(comment.finding.explanation.split())
    return f"- {_heading(comment)}" + inert.markdown(f". {explanation}") * bool(explanation)


def _heading(comment: ReviewComment) -> str:
    finding = comment.finding
    place = inert.literal(comment.place) if comment.place else "Outside the changed lines"
    title = inert.markdown(" ".join([":", *finding.title.split()]))  # after the colon, no title can open a fence
    return f"{place}: **{finding.severity} {finding.category}**{title}"
