"""What started this workflow. It comes from GitHub, so it outranks whatever an earlier job has passed on."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from pacenote.errors import ActionError
from pacenote.models.base import Json


@dataclass(frozen=True)
class WorkflowEvent:
    commit: str = ""
    branch: str = ""
    origin: str = ""  # the OWNER/NAME that has the branch; empty for a deleted fork
    base: str | None = None  # a revision that the change has not touched
    pull: int | None = None
    description: str = ""
    run: int | None = None  # the workflow run that has ended

    @property
    def is_from_a_fork(self) -> bool:
        return bool(self.commit) and self.origin.lower() != os.environ.get("GITHUB_REPOSITORY", "").lower()


def current() -> WorkflowEvent:
    """The event that started this workflow. Empty outside GitHub Actions, and for one that is about no branch."""
    file = os.environ.get("GITHUB_EVENT_PATH")
    try:
        event = json.loads(Path(file).read_bytes()) if file else {}
        if pull := event.get("pull_request"):
            return of_pull(pull)
        if run := event.get("workflow_run"):
            origin = (run["head_repository"] or {}).get("full_name", "")
            base = f"origin/{event['repository']['default_branch']}"
            return WorkflowEvent(run["head_sha"], run["head_branch"] or "", origin, base, run=run["id"])
        if event.get("ref", "").startswith("refs/heads/") and event.get("after"):
            branch = event["ref"].removeprefix("refs/heads/")
            return WorkflowEvent(event["after"], branch, event["repository"]["full_name"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ActionError(f"{file}, which GITHUB_EVENT_PATH names, is no event of GitHub's: {error!r}.") from None
    return WorkflowEvent()


def of_pull(pull: Json) -> WorkflowEvent:
    head, description = pull["head"], f"{pull['title']}\n\n{pull['body'] or ''}".strip()
    origin = (head["repo"] or {}).get("full_name", "")
    return WorkflowEvent(head["sha"], head["ref"], origin, pull["base"]["sha"], pull["number"], description)
