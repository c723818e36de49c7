"""What a review says on GitHub: its body, its comments on lines, and the summary."""

from collections.abc import Iterator
from itertools import accumulate

from pacenote.models.base import Json
from pacenote.models.chat_model import Spent
from pacenote.pipeline.github import posted
from pacenote.pipeline.review.findings import ReviewComment
from pacenote.pipeline.review.reviewer import Review
from pacenote.pipeline.step import Step

LONGEST_LIST = 8000  # characters; GitHub refuses a body of over 65,536


def review_body(result: Review, on_lines: list[ReviewComment], facts: Json) -> str:
    """The review's body. Findings beyond the first few get no keys, so the next review may put them on their lines."""
    found = result.found
    apart = [each for each in found.first if each not in on_lines]
    heading = f"Pacenote has {len(found)} finding{'s' * (len(found) > 1)}. A model wrote this, so check it."
    parts = [_warning(result), heading * bool(found), *(_finding(each, is_inline=False) for each in apart)]
    body = "\n\n---\n\n".join(filter(None, [*parts, *_lists(result)]))
    return posted.with_marker("review", facts | {"keys": [each.keys for each in (*apart, *found.unplaced)]}, body)


def inline(comment: ReviewComment) -> Json:
    assert comment.diff
    facts = {"keys": [comment.keys], "severity": comment.finding.severity, "category": comment.finding.category}
    body = posted.with_marker("finding", facts, _finding(comment, is_inline=True))
    side = "LEFT" if comment.removal else "RIGHT"
    return {"path": comment.diff.name, "line": comment.finding.line, "side": side, "body": body}


def summary(result: Review, step: Step, earlier: int, listed_earlier: int, total: Spent) -> str:
    skipped = [f"- Skipped {posted.literal(name)}: {posted.line(reason)}." for name, reason in result.skipped()]
    tally = [
        posted.line(result.tally("new finding" if earlier else "finding")),
        f"{earlier} posted earlier {'are' if earlier > 1 else 'is'} not repeated." * bool(earlier),
        f"An earlier review of this commit lists {listed_earlier} more." * bool(listed_earlier),
    ]
    parts = [
        "### Pacenote's review",
        _warning(result),
        " ".join(filter(None, tally)),
        "\n".join(map(_item, result.found.first)),
        *_lists(result),
        "\n".join([*skipped, *(f"- {posted.line(notice)}" for notice in step.notices)]),
        f"<sub>{posted.cost(step.model_name, step.budget.spent)} This pull request in all: {total}.</sub>",
    ]
    return "\n\n".join(filter(None, parts))


def _warning(result: Review) -> str:
    return result.warning and f"> [!WARNING]\n> **{result.warning}** Run the review again."


def _lists(result: Review) -> Iterator[str]:
    for heading, listed in result.lists():
        items = list(map(_item, listed))
        fitting = sum(length <= LONGEST_LIST for length in accumulate(map(len, items)))
        rest = [f"- And {len(items) - fitting} more, which the command's own output lists."] * (fitting < len(items))
        yield "\n".join([f"**{heading}:**\n", *items[:fitting], *rest])


def _item(comment: ReviewComment) -> str:
    """A finding as an item of a list. One that is on no line also gets its explanation."""
    finding = comment.finding
    words = finding.title if comment.diff else f"{finding.title.rstrip('.')}. {finding.explanation}"
    place = comment.place and f" at {posted.literal(comment.place)}"
    return f"- **{finding.severity.capitalize()} {finding.category}**{place}: {posted.line(words)}"


def _finding(comment: ReviewComment, *, is_inline: bool) -> str:
    finding, replacement = comment.finding, "\n".join(comment.replacement or ())
    place = posted.literal(comment.place) if comment.diff else "In the description, or in no changed line"
    can_be_committed = is_inline and not posted.LOOKS_LIKE_A_MARKER.search(replacement)
    parts = [
        place * (not is_inline),
        f"**{finding.severity.capitalize()} {finding.category}:** {posted.line(finding.title)}",
        posted.prose(finding.explanation),
        posted.code(replacement, "suggestion" * can_be_committed) if replacement else posted.prose(finding.suggestion),
        "<sub>Right or wrong? React with 👍 or 👎.</sub>" * is_inline,
    ]
    return "\n\n".join(filter(None, parts))
