"""How `fix` or `tests` ended, and the folder in which that travels to `publish`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from pacenote.errors import ActionError, ModelError, OutOfBudgetError, PacenoteError, trying_to
from pacenote.models.chat_model import Spent
from pacenote.pipeline.step import Step
from pacenote.workspace import disk

VERSION = 1
RESULT, PATCH, REJECTED, TRAJECTORY = "result.json", "change.patch", "rejected.patch", "trajectory.jsonl"
PatchKind = Literal["fix", "tests"]
PatchOutcome = Literal["accepted", "needless", "rejected", "inconclusive", "budget", "error"]


@dataclass
class PatchResult:
    """How `fix` or `tests` ended. A stored format."""

    kind: PatchKind
    commit: str = ""  # that the project was at
    outcome: PatchOutcome = "error"
    reason: str = "It was stopped."
    command: str = ""
    summary: str = ""  # in the model's words
    patch: str = ""  # also one that was rejected
    attempts: int = 0
    mutants: int | None = None
    killed_before: int | None = None
    killed_after: int | None = None
    trajectory: str = ""
    notices: list[str] = field(default_factory=list)
    model: str = ""
    spent: Spent = field(default_factory=Spent)

    def end(self, outcome: PatchOutcome, reason: str) -> None:
        self.outcome, self.reason = outcome, reason

    @contextmanager
    def recording(self, step: Step) -> Iterator[None]:
        """Records how the block ended and what it cost. A spent budget or a model's failure goes no further."""
        try:
            yield
        except OutOfBudgetError as error:
            self.end("budget", str(error))
        except PacenoteError as error:
            self.end("error", str(error))
            if not isinstance(error, ModelError):
                raise
        finally:
            self.notices, self.model, self.spent = step.notices, self.model or step.model_name, step.budget.spent

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        spent: dict[str, Any] = fields.pop("spent")
        return {"version": VERSION, **fields, **spent, "tokens": self.spent.tokens}


def clear(folder: Path) -> None:
    """Removes an earlier run's result. Call it first, so that its patch cannot pass for this run's."""
    with trying_to(f"write to {folder}"):
        if (folder / RESULT).exists() and b'"killed_before"' not in (folder / RESULT).read_bytes():
            raise ActionError(f"{folder / RESULT} is not Pacenote's. Give --out another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for name in (RESULT, PATCH, REJECTED):
            (folder / name).unlink(missing_ok=True)


def save(result: PatchResult, folder: Path) -> None:
    """Writes each file wholly or not at all, and last of all the one that vouches for the patch."""
    fields, root = result.as_json(), folder.resolve()
    if patch := fields.pop("patch"):
        disk.write(root, root / (PATCH if result.outcome == "accepted" else REJECTED), disk.Stored(patch.encode()))
    disk.write(root, root / RESULT, disk.Stored(f"{json.dumps(fields, indent=2)}\n".encode()))


def load(folder: Path) -> tuple[PatchResult, bytes]:
    """Reads a result and its patch. A job that ran a model's code wrote both, so neither is to be trusted."""
    root = folder.resolve()
    stored = disk.read(root, root / RESULT)
    if stored is None:
        raise ActionError(f"{folder} has no {RESULT}. Give the folder that `fix` or `tests` wrote with --out.")
    try:
        fields = json.loads(stored.content)
        if fields["version"] != VERSION:
            raise ActionError(f"{folder / RESULT} has version {fields['version']}, which needs a later Pacenote.")
        result = TypeAdapter(PatchResult).validate_python(fields | {"spent": fields})
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ActionError(f"{folder / RESULT} is damaged, or is not a result of `fix` or `tests`.") from None
    patch = disk.read(root, root / PATCH) if result.outcome == "accepted" else disk.Stored(b"")
    if patch is None:
        raise ActionError(f"{folder} has no {PATCH}.")
    return result, patch.content
