"""The rows of the usage file. Their fields are the columns of its tables."""

import random
import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Feature = Literal["completion", "next edit", "chat", "agent", "steps", "experiments", "doctor"]


def new_id() -> int:
    """An id that rises with time, which keeps the file compact, and that differs from any other editor's."""
    return time.time_ns() // 10**6 << 20 | random.getrandbits(20)


class Spending(NamedTuple):
    """What one request to a model used and cost."""

    model: str
    prompt_tokens: int
    answer_tokens: int
    dollars: float | None  # None at an unknown price


@dataclass
class SuggestionRow:
    model: str  # empty for a draft
    language: str
    source: str
    milliseconds: int  # from the request to the ghost text
    outcome: Literal["accepted", "partial", "rejected"] = "rejected"
    accepted_characters: int = 0
    kept_characters: int | None = None  # None until it has been measured
    id: int = field(default_factory=new_id)
    at: int = field(default_factory=lambda: int(time.time()))


@dataclass
class NextEditRow:
    rule: str
    language: str
    milliseconds: int
    outcome: Literal["accepted", "dismissed", "ignored"] = "ignored"
    id: int = field(default_factory=new_id)
    at: int = field(default_factory=lambda: int(time.time()))


@dataclass
class RequestsRow:
    """A few seconds' requests to one model, for ghost text in an editor."""

    model: str
    language: str
    requests: int = 0
    prompt_tokens: int = 0
    answer_tokens: int = 0
    dollars: float | None = 0
    id: int = field(default_factory=new_id)
    at: int = field(default_factory=lambda: int(time.time()))

    def add(self, spent: Spending) -> None:
        self.requests += 1
        self.prompt_tokens += spent.prompt_tokens
        self.answer_tokens += spent.answer_tokens
        self.dollars = None if self.dollars is None or spent.dollars is None else self.dollars + spent.dollars


@dataclass
class SpendingRow:
    """One request to a model for anything but ghost text in an editor."""

    feature: Feature
    model: str
    prompt_tokens: int
    answer_tokens: int
    dollars: float | None
    id: int = field(default_factory=new_id)
    at: int = field(default_factory=lambda: int(time.time()))


UsageRow = SuggestionRow | RequestsRow | SpendingRow
