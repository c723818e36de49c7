"""Why this suggestion, or why none."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pacenote.completion.chances import Chances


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
    sources: list[tuple[str, str]] = field(default_factory=list)  # the other files in the prompt, and why
    confidence: float | None = None  # of a draft
    chances: Chances = field(default_factory=Chances)

    def as_json(self) -> dict[str, Any]:
        sources = [{"path": path, "reason": reason} for path, reason in self.sources]
        return asdict(self) | {"sources": sources, "chances": self.chances.tokens}
