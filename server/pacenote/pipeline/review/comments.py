"""What a review says on GitHub: its body, its comments on lines, and the summary."""

from pacenote.models.base import Json
from pacenote.models.chat_model import Spent
from pacenote.pipeline.github import posted
from pacenote.pipeline.review.findings import Kept
from pacenote.pipeline.review.reviewer import Review
from pacenote.pipeline.step import Step


def review_body(kept: list[Kept], on_lines: list[Kept], facts: Json) -> str:
    apart = [each for each in kept if each not in on_lines]
    heading = f"Pacenote has {len(kept)} finding{'s' * (len(kept) > 1)}. A model wrote this, so check it."
    body = "\n\n---\n\n".join([heading, *(_finding(each, is_inline=False) for each in apart)])
    return posted.with_marker("review", facts | {"keys": [each.keys for each in apart]}, body)


def inline(kept: Kept) -> Json:
    assert kept.diff
    facts = {"keys": [kept.keys], "severity": kept.finding.severity, "category": kept.finding.category}
    body = posted.with_marker("finding", facts, _finding(kept, is_inline=True))
    return {"path": kept.diff.name, "line": kept.finding.line, "side": "RIGHT", "body": body}


def summary(result: Review, step: Step, earlier: int, total: Spent) -> str:
    findings = [
        f"- **{each.finding.severity.capitalize()} {each.finding.category}**"
        + f" at {posted.literal(f'{each.finding.file}:{each.finding.line}')}" * bool(each.diff)
        + f": {posted.line(each.finding.title)}"
        for each in result.kept
    ]
    skipped = [f"- Skipped {posted.literal(name)}: {posted.line(reason)}." for name, reason in result.skipped()]
    # Not the provider's own error, which names its address.
    verdict = result.verdict.removesuffix(result.reason).strip() or result.reason
    verdict = verdict.replace(" finding", " new finding", 1) if earlier else verdict
    parts = [
        "### Pacenote's review",
        posted.line(verdict)
        + f" {earlier} posted earlier {'are' if earlier > 1 else 'is'} not repeated." * bool(earlier),
        "\n".join(findings),
        "\n".join([*skipped, *(f"- {posted.line(notice)}" for notice in step.notices)]),
        f"<sub>{posted.cost(step.model_name, step.budget.spent)} This pull request in all: {total}.</sub>",
    ]
    return "\n\n".join(filter(None, parts))


def _finding(kept: Kept, *, is_inline: bool) -> str:
    finding, replacement = kept.finding, "\n".join(kept.replacement or ())
    place = posted.literal(f"{finding.file}:{finding.line}") if kept.diff else "In the description, or in no added line"
    can_be_committed = is_inline and not posted.LOOKS_LIKE_A_MARKER.search(replacement)
    parts = [
        place * (not is_inline),
        f"**{finding.severity.capitalize()} {finding.category}:** {posted.line(finding.title)}",
        posted.prose(finding.explanation),
        posted.code(replacement, "suggestion" * can_be_committed) if replacement else posted.prose(finding.suggestion),
        "<sub>Right or wrong? React with 👍 or 👎.</sub>" * is_inline,
    ]
    return "\n\n".join(filter(None, parts))
