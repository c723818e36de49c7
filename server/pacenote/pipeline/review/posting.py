"""A review on a pull request: one COMMENT review, and one summary that is kept up to date."""

import asyncio
from dataclasses import dataclass, field

from pacenote.errors import ActionError
from pacenote.models.base import Json
from pacenote.models.chat_model import Spent
from pacenote.pipeline import guidance
from pacenote.pipeline.github import event, posted
from pacenote.pipeline.github.client import GitHub, GitHubError
from pacenote.pipeline.repository import Repository
from pacenote.pipeline.review import comments
from pacenote.pipeline.review.change_set import ChangeSet, key_of, of_commits
from pacenote.pipeline.review.findings import ReviewComment
from pacenote.pipeline.review.reviewer import Review, review
from pacenote.pipeline.step import Step
from pacenote.workspace.changes import HUNK
from pacenote.workspace.files import Files


@dataclass
class PostHistory:
    """What this author has posted on the pull request so far."""

    keys: set[str] = field(default_factory=set)
    reviewed: set[str] = field(default_factory=set)  # the changes and descriptions that have had a whole review
    last_reviewed: list[str] = field(default_factory=list)
    unreviewed: set[str] = field(default_factory=set)  # those of which a review has said that it was cut short
    findings: int = 0
    listed: dict[str, int] = field(default_factory=dict)  # by change, how many findings were beyond the first few
    summary: Json | None = None
    spent: Spent = field(default_factory=Spent)


async def review_and_post(step: Step, files: Files, github: GitHub, number: int, base: str | None) -> Review:
    """Reviews a pull request and posts the result. It reads git's objects, so the files need no checking out."""
    described, started_for = await github.get(f"/pulls/{number}"), event.current()
    pull = event.of_pull(described)
    if described["state"] != "open":
        return _unposted("the pull request is closed")
    if started_for.pull == number and started_for.commit != pull.commit:
        return _unposted(f"commit {pull.commit[:8]} has been pushed since, and gets its own review")
    repository, base = Repository(files.root), base or pull.base or ""
    if not await asyncio.to_thread(repository.find, pull.commit):
        raise ActionError(f"Commit {pull.commit[:8]} is not here. Run `git fetch origin pull/{number}/head`.")
    author = step.settings.pipeline.author or await github.login()
    earlier = await _read_earlier(github, number, author)
    changes = await asyncio.to_thread(of_commits, files, base, pull.commit)
    changes.description, step.pages = pull.description, await guidance.load(files, base, step.notice)
    change = key_of(await asyncio.to_thread(repository.fork_point, base, pull.commit), pull.commit)
    description = changes.description_key
    if change in earlier.reviewed:
        changes.title, changes.files, changes.commits, changes.texts = "the description", [], [], None
    if not earlier.reviewed >= {change, description}:
        result = await review(step, changes, earlier.keys)
    elif earlier.summary:
        return _unposted(f"commit {pull.commit[:8]} has been reviewed already")
    else:
        result = Review(changes, reason=f"Commit {pull.commit[:8]} has been reviewed.")
    total = earlier.spent + step.budget.spent
    reviewed = [change, description] if result.outcome == "done" else earlier.last_reviewed
    facts = {"reviewed": reviewed, **posted.facts_of_spending(total)}
    unreviewed = [key_of(change, description)] if result.is_cut_short else []
    if result.found or not earlier.unreviewed.issuperset(unreviewed):  # an edit to the summary would notify nobody
        listed = {change: len(result.found.more)} if changes.files else {}
        await _post_review(github, number, pull.commit, result, facts | {"unreviewed": unreviewed, "listed": listed})
    listed_earlier = earlier.listed.get(change, 0) if change in earlier.reviewed else 0
    body = posted.with_marker("summary", facts, comments.summary(result, step, earlier.findings, listed_earlier, total))
    if earlier.summary is None:
        made = await github.write("POST", f"/issues/{number}/comments", body=body)
        if posted.facts_of(made, "summary", author) is None:
            step.notice(f'Set pipeline.author to "{made["user"]["login"]}", or the next review will not know this one.')
    elif body != earlier.summary["body"]:
        await github.write("PATCH", f"/issues/comments/{earlier.summary['id']}", body=body)
    return result


def _unposted(cause: str) -> Review:
    return Review(ChangeSet(""), reason=f"Nothing was posted: {cause}.")


async def _read_earlier(github: GitHub, number: int, author: str) -> PostHistory:
    earlier = PostHistory()
    paths = {"finding": "/pulls/{}/comments", "review": "/pulls/{}/reviews", "summary": "/issues/{}/comments"}
    for kind, path in paths.items():
        async for comment in github.each(path.format(number)):
            if (facts := posted.facts_of(comment, kind, author)) is not None:
                earlier.keys.update(key for keys in facts.get("keys", ()) for key in keys)
                earlier.findings += len(facts.get("keys", ()))
                earlier.last_reviewed = facts.get("reviewed", earlier.last_reviewed)
                earlier.reviewed.update(earlier.last_reviewed)
                earlier.unreviewed.update(facts.get("unreviewed", ()))
                earlier.listed.update(facts.get("listed", {}))
                if "spent" in facts:  # each is a running total, and a summary may have failed to follow its review
                    earlier.spent = max(posted.spending_in(facts), earlier.spent, key=lambda spent: spent.tokens)
                earlier.summary = comment if kind == "summary" else None
    return earlier


async def _post_review(github: GitHub, number: int, commit: str, result: Review, facts: Json) -> None:
    """Posts the review. One comment outside GitHub's own diff would fail them all, so such findings go in the body."""

    async def post(inline: list[ReviewComment]) -> None:
        review = {"commit_id": commit, "event": "COMMENT", "body": comments.review_body(result, inline, facts)}
        await github.write("POST", f"/pulls/{number}/reviews", **review, comments=list(map(comments.inline, inline)))

    patches = {file["filename"]: file.get("patch", "") async for file in github.each(f"/pulls/{number}/files")}
    inline = [each for each in result.found.first if each.diff and _is_in(patches.get(each.diff.name, ""), each)]
    try:
        await post(inline)
    except GitHubError as error:
        if error.status != 422 or not inline:
            raise
        await post([])  # the diff has changed in the meantime


def _is_in(patch: str, comment: ReviewComment) -> bool:
    sides = (hunk[:2] if comment.removal else hunk[2:] for hunk in HUNK.findall(patch))
    return any(0 <= comment.finding.line - int(start) < int(length or 1) for start, length in sides)
