"""Opens a draft pull request for a patch, in a job that has the write token and so runs none of the patch."""

import asyncio
import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pacenote.config.schema import Settings
from pacenote.errors import ActionError
from pacenote.models.base import Json
from pacenote.models.chat_model import Spent
from pacenote.pipeline.github import posted
from pacenote.pipeline.github.client import GitHub
from pacenote.pipeline.github.event import WorkflowEvent
from pacenote.pipeline.patches import patch, result
from pacenote.pipeline.patches.patch import FileChange, git_mode
from pacenote.pipeline.patches.result import PatchKind, PatchResult
from pacenote.pipeline.patches.rules import PatchRules
from pacenote.pipeline.repository import Repository
from pacenote.workspace.files import Files

PREFIXES: dict[PatchKind, str] = {"fix": "ai-fix/", "tests": "ai-tests/"}
TITLES: dict[PatchKind, str] = {"fix": "Fix the failure at {}", "tests": "Add tests for {}"}
MOST_DESCRIBED = 10


@dataclass(frozen=True)
class PublishResult:
    outcome: Literal["opened", "exists", "skipped", "rejected"]
    reason: str
    branch: str = ""
    url: str = ""


def why_not_for(event: WorkflowEvent) -> str:
    """Why this event gets no patch, or "". A fork must not use a writer's token, and a fix of a fix would never end."""
    if event.is_from_a_fork:
        return "The branch is in a fork."
    return f"{event.branch} is a branch that Pacenote made." * event.branch.startswith(tuple(PREFIXES.values()))


async def publish(
    files: Files, settings: Settings, folders: list[Path], event: WorkflowEvent, only: PatchKind | None
) -> PublishResult:
    """Checks the folders' patches and opens a pull request. Only `event` says which commit and branch it is for."""
    if reason := why_not_for(event):
        return PublishResult("skipped", reason)
    accepted = [(each, content) for each, content in map(result.load, folders) if each.outcome == "accepted"]
    if not accepted:
        return PublishResult("skipped", "There is no accepted patch.")
    results, kind = [each for each, _ in accepted], only or accepted[0][0].kind
    repository = Repository(files.root)
    commit = await asyncio.to_thread(repository.commit, event.commit)
    if other := next((each for each in results if (each.kind, each.commit) != (kind, commit)), None):
        return PublishResult("rejected", f"This is for {kind} at {commit[:8]}, not {other.kind} at {other.commit[:8]}.")
    try:
        applied = [await asyncio.to_thread(patch.applied, repository, commit, content) for _, content in accepted]
    except ActionError as error:
        return PublishResult("rejected", str(error))
    changes = [change for own in applied for change in own]
    if len({change.name for change in changes}) < len(changes):
        return PublishResult("rejected", "Two of the patches write the same file.")
    rules = PatchRules(files, settings, await asyncio.to_thread(repository.files_at, commit), results[0].command)
    if problems := await asyncio.to_thread(rules.against_a_fix if kind == "fix" else rules.against_new_tests, changes):
        return PublishResult("rejected", " ".join(problems))
    base_tree = await asyncio.to_thread(repository.text, "rev-parse", f"{commit}^{{tree}}")
    async with GitHub() as github:
        return await _open(github, kind, commit, base_tree, event.branch, changes, _body(results))


async def _open(
    github: GitHub, kind: PatchKind, commit: str, base_tree: str, base: str, changes: list[FileChange], body: str
) -> PublishResult:
    branch, title = PREFIXES[kind] + commit[:8], TITLES[kind].format(commit[:8])
    async for pull in github.each("/pulls", state="all", head=f"{github.repository.partition('/')[0]}:{branch}"):
        return PublishResult("exists", f"{branch} has a pull request already.", branch, pull["html_url"])
    if await github.target_of(f"heads/{base}") is None:
        return PublishResult("skipped", f"There is no branch {base} for it to go into.")
    entries = [await _entry(github, change) for change in changes]
    tree = await github.write("POST", "/git/trees", base_tree=base_tree, tree=entries)
    if (tip := await github.target_of(f"heads/{branch}")) is None:
        made = await github.write("POST", "/git/commits", message=title, tree=tree["sha"], parents=[commit])
        await github.write("POST", "/git/refs", ref=f"refs/heads/{branch}", sha=made["sha"])
    elif (await github.get(f"/git/commits/{tip}"))["tree"]["sha"] != tree["sha"]:  # or an earlier try got this far
        return PublishResult("rejected", f"{branch} exists, and holds something else. Delete it first.", branch)
    pull = await github.write("POST", "/pulls", title=title, head=branch, base=base, body=body, draft=True)
    return PublishResult("opened", f"Opened a draft pull request from {branch} into {base}.", branch, pull["html_url"])


async def _entry(github: GitHub, change: FileChange) -> Json:
    stored, blob = change.after or change.before, None
    assert stored
    if change.after:
        content = base64.b64encode(stored.content).decode()
        blob = (await github.write("POST", "/git/blobs", content=content, encoding="base64"))["sha"]
    return {"path": change.name, "mode": git_mode(stored), "type": "blob", "sha": blob}


def _body(results: list[PatchResult]) -> str:
    spent = sum((each.spent for each in results), Spent())
    said = [text for each in results[:MOST_DESCRIBED] for text in (each.reason, each.summary)]
    notices = list(dict.fromkeys(notice for each in results for notice in each.notices))[:MOST_DESCRIBED]
    parts = [
        "A model wrote this. Read it before you merge it. The job that made it reports:",
        *(posted.prose(text, 2000) for text in said),
        "\n".join(f"- ⚠ {posted.line(notice)}" for notice in notices),
        "A workflow's own token starts no workflow. To have CI run on this, close and reopen it.",
        f"<sub>{posted.cost(results[0].model, spent)}</sub>",
    ]
    return posted.with_marker("patch", posted.facts_of_spending(spent), "\n\n".join(filter(None, parts)))
