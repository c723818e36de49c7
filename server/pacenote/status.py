"""What Pacenote is doing, as one state and one line."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

State = Literal["ready", "manual", "thinking", "loading", "downloading", "paused", "excluded", "off", "error"]
# The most pressing first.
StatusSource = Literal["settings", "pause", "file", "engine", "answer", "work", "mode", "index"]


class Progress(str):
    """A message about a download, which also holds as a number how far that has got."""

    percent: int

    def __new__(cls, text: str, percent: int) -> Self:
        message = super().__new__(cls, text)
        message.percent = percent
        return message


def percent_of(message: str) -> int | None:
    return message.percent if isinstance(message, Progress) else None


@dataclass(frozen=True)
class Status:
    state: State = "ready"
    message: str = ""
    model: str = ""
    indexing: bool = False
    percent: int | None = None  # of a download

    @property
    def label(self) -> str:
        """The state in a word or two, for a status line."""
        if self.state == "downloading" and self.percent is not None:
            return f"downloading {self.percent}%"
        return "indexing" if self.state == "ready" and self.indexing else self.state

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("state", "message", "model", "indexing", "label")}


class StatusBoard:
    """Each part reports its own condition; the most pressing one is the status."""

    def __init__(self, on_change: Callable[[Status], None], on_notice: Callable[[str], None]) -> None:
        self.status = Status(indexing=True)  # until the indexer has seen what there is to do
        self._on_change = on_change
        self._on_notice = on_notice
        self._conditions: dict[str, tuple[State, str]] = {}
        self._noticed: set[str] = set()

    def report(self, part: StatusSource, state: State, message: str = "") -> None:
        if self._conditions.get(part) == (state, message):
            return
        self._conditions[part] = state, message
        conditions = [self._conditions[part] for part in get_args(StatusSource) if part in self._conditions]
        state, message = min(conditions, key=lambda condition: (condition[0] == "ready", not condition[1]))
        percent, (_, ignored) = percent_of(message), self._conditions.get("settings", ("ready", ""))
        if ignored and ignored != message:  # settings that do not count may be the very cause of the state
            message = f"{message} {ignored}".lstrip()
        self._set(replace(self.status, state=state, message=str(message), percent=percent))

    def name_model(self, model: str) -> None:
        self._set(replace(self.status, model=model))

    def report_indexing(self, indexing: bool) -> None:
        self._set(replace(self.status, indexing=indexing))

    def notice(self, message: str) -> None:
        """Tells the user the message, unless it has been told before."""
        if message and message not in self._noticed:
            self._noticed.add(message)
            self._on_notice(message)

    def _set(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._on_change(status)
