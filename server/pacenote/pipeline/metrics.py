"""Measures the steps' worth from what is on GitHub: reactions, costs, CI minutes and time to merge."""

import math
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from statistics import mean, median
from typing import Any

from pacenote.models.base import Json
from pacenote.models.chat_model import Spent
from pacenote.pipeline.github import posted
from pacenote.pipeline.github.client import GitHub


@dataclass(frozen=True)
class PullFigures:
    number: int
    reviewed: bool
    comments: int
    up: int
    down: int
    usd: float | None  # None at an unknown price
    ci_minutes: int
    hours_to_merge: float | None


async def gather(github: GitHub, author: str, days: int, most: int, tell: Callable[[str], None]) -> list[PullFigures]:
    """Measures the latest pull requests that were opened in those days."""
    since, pulls = datetime.now(UTC) - timedelta(days=days), list[PullFigures]()
    async with aclosing(github.each("/pulls", state="all", sort="created", direction="desc")) as listed:
        async for pull in listed:
            if datetime.fromisoformat(pull["created_at"]) < since:
                break
            if len(pulls) == most:
                tell(f"Only the latest {most} pull requests are counted. --limit takes more.")
                break
            pulls.append(await _measured(github, pull, author))
    return pulls


def summary(pulls: list[PullFigures]) -> dict[str, Any]:
    """The figures over all those pull requests. None stands for one with no data behind it."""

    def hours(chosen: list[PullFigures]) -> float | None:
        merged = [pull.hours_to_merge for pull in chosen if pull.hours_to_merge is not None]
        return median(merged) if merged else None

    reviewed, up, down = [pull for pull in pulls if pull.reviewed], sum(p.up for p in pulls), sum(p.down for p in pulls)
    costs = [pull.usd for pull in pulls if pull.reviewed or pull.usd != 0]
    known = [usd for usd in costs if usd is not None]
    return {
        "pull_requests": len(pulls),
        "reviewed": len(reviewed),
        "thumbs_up": up,
        "thumbs_down": down,
        "precision": up / (up + down) if up + down else None,
        "comments_per_pr": mean(pull.comments for pull in reviewed) if reviewed else None,
        "usd_per_pr": mean(known) if known and len(known) == len(costs) else None,
        "ci_minutes_per_pr": mean(pull.ci_minutes for pull in pulls) if pulls else None,
        "hours_to_merge": hours(pulls),
        "hours_to_merge_reviewed": hours(reviewed),
        "hours_to_merge_unreviewed": hours([pull for pull in pulls if not pull.reviewed]),
        "pulls": list(map(asdict, pulls)),
    }


async def _measured(github: GitHub, pull: Json, author: str) -> PullFigures:
    number = pull["number"]
    said = [posted.facts_of(each, "summary", author) async for each in github.each(f"/issues/{number}/comments")]
    summaries = [facts for facts in said if facts is not None]
    inline = [each async for each in github.each(f"/pulls/{number}/comments")] if summaries else []
    findings = [each for each in inline if posted.facts_of(each, "finding", author) is not None]
    up, down = (sum(each.get("reactions", {}).get(thumb, 0) for each in findings) for thumb in ("+1", "-1"))
    spent = sum(map(posted.spending_in, filter(None, [*summaries, posted.facts_of(pull, "patch", author)])), Spent())
    is_reviewed = bool(findings) or any(facts.get("reviewed") for facts in summaries)  # the provider may have been down
    hours = _seconds(pull["created_at"], pull["merged_at"]) / 3600 if pull["merged_at"] else None
    return PullFigures(number, is_reviewed, len(findings), up, down, spent.usd, await _ci_minutes(github, pull), hours)


async def _ci_minutes(github: GitHub, pull: Json) -> int:
    """The minutes of every workflow on its branch while it was open, reruns too. GitHub rounds each job up."""
    minutes, head = 0, pull["head"]
    created = f"{pull['created_at']}..{pull['closed_at']}" if pull["closed_at"] else f">={pull['created_at']}"
    async for run in github.each("/actions/runs", "workflow_runs", branch=head["ref"], created=created):
        if (run["head_repository"] or {}).get("id") == (head["repo"] or {}).get("id"):  # forks reuse branch names
            jobs = [job async for job in github.each(f"/actions/runs/{run['id']}/jobs", "jobs", filter="all")]
            ran = (job for job in jobs if job["completed_at"] and job["conclusion"] != "skipped")
            # A rerun lists again the jobs that it did not repeat.
            spans = {(job["name"], job["started_at"], job["completed_at"]) for job in ran}
            minutes += sum(math.ceil(max(_seconds(start, end), 0) / 60) for _, start, end in spans)
    return minutes


def _seconds(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
