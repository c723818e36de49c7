"""`pacenote metrics`: what the steps have done for a repository on GitHub."""

import json
from typing import Annotated

import typer

from pacenote.cli.command import async_command
from pacenote.cli.output import JsonFlag, tell
from pacenote.config.projects import project_here

ROWS = {
    "pull_requests": ("Pull requests", "{:,}"),
    "reviewed": ("Reviewed", "{:,}"),
    "thumbs_up": ("Thumbs up", "{:,}"),
    "thumbs_down": ("Thumbs down", "{:,}"),
    "precision": ("Precision", "{:.0%}"),
    "comments_per_pr": ("Comments per reviewed PR", "{:.1f}"),
    "usd_per_pr": ("Dollars per PR", "{:.4f}"),
    "ci_minutes_per_pr": ("CI minutes per PR", "{:.1f}"),
    "hours_to_merge": ("Median hours to merge", "{:.1f}"),
    "hours_to_merge_reviewed": ("  with a review", "{:.1f}"),
    "hours_to_merge_unreviewed": ("  without one", "{:.1f}"),
}


@async_command
async def metrics(
    days: Annotated[int, typer.Option(min=1, max=3650, help="Count pull requests opened in this many days.")] = 30,
    limit: Annotated[int, typer.Option(min=1, help="The most of them to count.")] = 100,
    as_json: JsonFlag = False,
) -> None:
    """Show the reviewer's precision, and each pull request's comments, dollars, CI minutes and time to merge."""
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline.github.client import ACTIONS_BOT, GitHub
    from pacenote.pipeline.metrics import gather, summary

    # Not the token's own login: people run this, about what their workflows have posted.
    author = CommandContext(project_here(), {}).settings.pipeline.author or ACTIONS_BOT
    async with GitHub() as github:
        figures = summary(await gather(github, author, days, limit, tell))
    if figures["pull_requests"] and not figures["reviewed"]:
        tell(f"No review by {author} was found. If another login posts them, set pipeline.author.")
    if as_json:
        print(json.dumps(figures))
        return
    for key, (label, shape) in ROWS.items():
        print(f"{label:26}{'unknown' if figures[key] is None else shape.format(figures[key]):>9}")
