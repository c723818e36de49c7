"""Puts the notes into a draft release, and leaves alone all that a person has written there."""

import re
from contextlib import aclosing

from pacenote.errors import ActionError
from pacenote.models.base import Json
from pacenote.pipeline.github import posted
from pacenote.pipeline.github.client import GitHub
from pacenote.pipeline.notes.items import Item, markdown
from pacenote.pipeline.repository import Repository
from pacenote.pipeline.step import Step

END = "<!-- pacenote:end -->"
OURS = re.compile(rf"^<!-- pacenote:notes .*?^{END}", re.DOTALL | re.MULTILINE)
MOST_LISTED = 1000  # GitHub links to a page beyond these, and then refuses it


def tag_of(repository: Repository, end: str) -> str:
    tag = end.removeprefix("refs/tags/")
    if not repository.find(f"refs/tags/{tag}"):
        raise ActionError(f"--post needs the range to end at a tag, which {end} is not.")
    return tag


async def find(github: GitHub, tag: str) -> Json | None:
    """The tag's release, if any. It goes through the list, since only that shows drafts."""
    releases = []
    async with aclosing(github.each("/releases")) as listed:
        async for release in listed:
            releases.append(release)
            if len(releases) == MOST_LISTED:
                break
    return min((each for each in releases if each["tag_name"] == tag), key=lambda each: each["draft"], default=None)


async def post(github: GitHub, step: Step, tag: str, commit: str, items: list[Item]) -> str:
    """Creates or updates the draft, and gives its address. It looks it up afresh, as someone may have published it."""
    footer = f"<!-- {posted.cost(step.model_name, step.budget.spent).replace('--', '-')} -->"
    notes = posted.with_marker("notes", {}, f"\n{markdown(items, posted.line)}\n\n{footer}\n{END}")
    release = await find(github, tag)
    if release is None:
        # A workflow's token may not name a commit whose workflows differ from the default branch's.
        target = {} if await github.target_of(f"tags/{tag}") else {"target_commitish": commit}
        release = await github.write("POST", "/releases", tag_name=tag, name=tag, body=notes, draft=True, **target)
    elif not release["draft"]:
        step.notice(f"The release {tag} has been published, so it was left alone.")
    else:
        old = release["body"] or ""
        new = OURS.sub(lambda _: notes, old, count=1) if OURS.search(old) else f"{old}\n\n{notes}".lstrip()
        if new != old:  # an edit that does not repeat the tag takes it off the draft
            release = await github.write("PATCH", f"/releases/{release['id']}", tag_name=tag, body=new)
    return str(release["html_url"])
