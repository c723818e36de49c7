"""What happens in a run. Records are kept in the trajectory, so a field here is part of a stored format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from pacenote.models.base import Thought, ToolCall
from pacenote.models.chat_model import Spent

AgentOutcome = Literal["done", "refused", "budget", "stuck", "stopped", "error"]
EntryKind = Literal["file", "link", "folder"]
TodoState = Literal["pending", "in_progress", "completed"]
Decision = Literal["yes", "always", "no", "nobody"]  # "nobody" where there is no one to ask


@dataclass(frozen=True)
class Started:
    version: int
    run: str
    root: str
    time: float


@dataclass(frozen=True)
class Prompted:
    """A message that starts the agent. With no text, it goes on with the last one."""

    text: str
    model: str
    plans: bool = False  # it may only read, and answers with a plan
    attached: str = ""  # the files that the text mentions


@dataclass(frozen=True)
class Steered:
    """What the user said while the agent was working."""

    text: str
    attached: str = ""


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
class Todo:
    text: str
    state: TodoState


@dataclass(frozen=True)
class Listed:
    todos: tuple[Todo, ...]


@dataclass(frozen=True)
class Summarised:
    text: str
    turns: int  # how many of the first ones it stands for
    spent: Spent


@dataclass(frozen=True)
class Undone:
    path: str
    message: int = 0  # counted from 1; 0 for the whole run


@dataclass(frozen=True)
class Redone:
    path: str


Exchange = Prompted | Steered | Answered | Observed | Listed | Summarised  # what a model's history is made of
Record = Started | Exchange | Decided | Ran | Changed | Noticed | Ended | Undone | Redone


@dataclass(frozen=True)
class Waiting:
    reason: str


@dataclass(frozen=True)
class Saying:
    text: str  # all of this turn's so far


@dataclass(frozen=True)
class Superseded:
    """An answer that would have ended the run, had the user not said more."""

    text: str


@dataclass(frozen=True)
class Calling:
    title: str


@dataclass(frozen=True)
class Printing:
    text: str  # the end of a running command's output


@dataclass(frozen=True)
class ProposedEdit:
    path: Path
    before: str | None
    after: str


@dataclass(frozen=True)
class Edited:
    edit: ProposedEdit


AgentEvent = Record | Waiting | Saying | Superseded | Calling | Printing | Edited


@dataclass(frozen=True)
class Question:
    text: str
    detail: str = ""
    language: str = ""  # the detail's
    always: str = ""  # what a yes for the rest of the run would cover; empty if this must be asked each time
    edit: ProposedEdit | None = None  # for a front end that draws its own diff


class Watcher(Protocol):
    """Shows a run's events and answers its questions: an editor, a terminal or an experiment."""

    def show(self, event: AgentEvent) -> None: ...

    async def ask(self, question: Question) -> Decision:
        """Words given in place of an answer are a "no", and come back from `take_messages`."""

    def take_messages(self) -> list[str]:
        """What the user has said since the last call."""
