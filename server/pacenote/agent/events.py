"""What happens in a run. Records are kept in the trajectory, so a field here is part of a stored format."""

from dataclasses import dataclass
from typing import Literal, Protocol

from pacenote.models.base import Thought, ToolCall
from pacenote.models.chat_model import Spent

AgentOutcome = Literal["done", "refused", "budget", "stuck", "stopped", "error"]
EntryKind = Literal["file", "link", "folder"]
Decision = Literal["yes", "always", "no", "nobody"]  # "nobody" where there is no one to ask


@dataclass(frozen=True)
class Started:
    version: int
    run: str
    root: str
    time: float


@dataclass(frozen=True)
class Prompted:
    """The task, or what the user added on resuming."""

    text: str
    model: str


@dataclass(frozen=True)
class Answered:
    text: str
    calls: tuple[ToolCall, ...]
    spent: Spent
    thoughts: tuple[Thought, ...] = ()  # only those without which the provider would refuse a resumed run


@dataclass(frozen=True)
class Decided:
    question: str
    decision: Decision


@dataclass(frozen=True)
class Observed:
    call: str  # its id
    title: str
    output: str
    ok: bool
    for_user: str = ""  # why it was refused, where `output` says that in words meant for the model


REFUSED = "refused"  # the result of a command that was not approved


@dataclass(frozen=True)
class Ran:
    command: str
    result: str  # such as "exit 1" or "timed out"
    ok: bool
    sandboxed: bool


@dataclass(frozen=True)
class FileVersion:
    """Identifies a file's content. The content may hold secrets, so it is kept outside the trajectory."""

    sha256: str  # of a link, that of its target; empty for a folder, and if no copy was kept
    mode: int | None = None
    kind: EntryKind = "file"


NOT_KEPT = FileVersion("")


@dataclass(frozen=True)
class Changed:
    path: str
    before: FileVersion | None  # None where there is no such file
    after: FileVersion | None
    uncertain: bool = False  # it may have been the user's doing
    private: bool = False  # the file is excluded, so no report shows it

    @property
    def is_of_a_folder(self) -> bool:
        return all(version.kind == "folder" for version in (self.before, self.after) if version)


@dataclass(frozen=True)
class Noticed:
    text: str


@dataclass(frozen=True)
class Ended:
    outcome: AgentOutcome
    reason: str
    seconds: float
    spent: Spent | None = None  # on a last request that failed or was cut short


@dataclass(frozen=True)
class Undone:
    path: str


@dataclass(frozen=True)
class Redone:
    path: str


Record = Started | Prompted | Answered | Decided | Observed | Ran | Changed | Noticed | Ended | Undone | Redone


@dataclass(frozen=True)
class Saying:
    text: str  # all of this turn's so far


@dataclass(frozen=True)
class Calling:
    title: str


AgentEvent = Record | Saying | Calling


@dataclass(frozen=True)
class Question:
    text: str
    detail: str = ""
    language: str = ""  # the detail's
    always: str = ""  # what a yes for the rest of the run would cover; empty if this must be asked each time


class Watcher(Protocol):
    """Shows a run's events and answers its questions: an editor, a terminal or an experiment."""

    def show(self, event: AgentEvent) -> None: ...

    async def ask(self, question: Question) -> Decision: ...
