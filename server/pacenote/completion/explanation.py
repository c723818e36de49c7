"""Why this suggestion, or why none."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class FilterStep:
    name: str
    changed: bool
    text: str  # what it left


@dataclass
class Explanation:
    reason: str
    model: str = ""
    format: str = ""
    prompt: str = ""
    suffix: str | None = None  # where it travels in a field of its own
    forced: str = ""
    raw: str = ""
    filters: list[FilterStep] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
