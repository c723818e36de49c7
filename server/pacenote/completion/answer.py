from dataclasses import dataclass, field
from typing import Any, Literal

from pacenote.completion.explanation import Explanation
from pacenote.completion.place import Place
from pacenote.completion.suggestion import Suggestion
from pacenote.errors import PacenoteError

TIMINGS = {
    "answerMs": "This answer: {:,.0f} ms after the request",
    "firstTokenMs": "The model's first token: {:,.0f} ms",
    "totalMs": "The model's whole answer: {:,.0f} ms",
    "promptTokensComputed": "Prompt tokens read: {:,.0f}",
    "promptTokensReused": "Prompt tokens that it had read before: {:,.0f}",
}


@dataclass(frozen=True)
class Answer:
    explanation: Explanation
    suggestion: Suggestion = field(default_factory=Suggestion)
    source: Literal["model", "draft", "none"] = "none"
    error: PacenoteError | None = None
    milliseconds: float = 0  # from the request to this answer
    place: Place | None = None  # of the request

    def as_json(self) -> dict[str, Any]:
        return self.explanation.as_json() | {"suggestion": self.suggestion.text, "source": self.source}

    def describe(self) -> str:
        """Why this suggestion, or why none, for a person to read."""
        told = self.explanation
        filters = (f"{step.name}: {f'left {step.text!r}' if step.changed else 'no change'}" for step in told.filters)
        timings = ({"answerMs": self.milliseconds} if self.milliseconds else {}) | told.timings
        sections = {
            "Reason": told.reason,
            "Suggestion": self.suggestion.text,
            "Model": told.model and f"{told.model}, format {told.format}",
            "Timings": "\n".join(TIMINGS[name].format(value) for name, value in timings.items()),
            "Other files": "\n".join(f"{path}: {reason}" for path, reason in told.sources),
            "Model's answer": told.raw and repr(told.raw),
            "Filters": "\n".join(filters),
            "Prompt": told.prompt,
            "Suffix field": told.suffix,
            "Start forced on the answer": told.forced and repr(told.forced),
        }
        return "\n\n".join(f"--- {title}\n{text}" for title, text in sections.items() if text)


def from_model(suggestion: Suggestion, explanation: Explanation) -> Answer:
    return Answer(explanation, suggestion, "model" if suggestion.text else "none")
