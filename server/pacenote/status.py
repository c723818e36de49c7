"""What Pacenote is doing, as one state and one line."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

State = Literal["ready", "manual", "thinking", "loading", "downloading", "paused", "excluded", "off", "error"]
# The most pressing first.
StatusSource = Literal["settings", "pause", "file", "engine", "answer", "work", "mode", "index"]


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
        self._conditions: dict[str, Status] = {}
        self._noticed: set[str] = set()

    def report(self, part: StatusSource, state: State, message: str = "", percent: int | None = None) -> None:
        condition = Status(state, message, percent=percent)
        if self._conditions.get(part) == condition:
            return
        self._conditions[part] = condition
        conditions = [self._conditions[part] for part in get_args(StatusSource) if part in self._conditions]
        pressing = min(conditions, key=lambda each: (each.state == "ready", not each.message))
        message, ignored = pressing.message, self._conditions.get("settings", Status()).message
        if ignored and ignored != message:  # settings that do not count may be the very cause of the state
            message = f"{message} {ignored}".lstrip()
        self._set(replace(self.status, state=pressing.state, message=message, percent=pressing.percent))

    def name_model(self, model: str) -> None:
        self._set(replace(self.status, model=model))

    def report_indexing(self, indexing: bool) -> None:
        self._set(replace(self.status, indexing=indexing))

    def announce(self) -> None:
        """Passes on the status as it is, since the first one is no change."""
        self._on_change(self.status)

    def notice(self, message: str) -> None:
        """Tells the user the message, unless it has been told before."""
        if message and message not in self._noticed:
            self._noticed.add(message)
            self._on_notice(message)

    def _set(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self._on_change(status)
