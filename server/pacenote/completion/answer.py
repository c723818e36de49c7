from dataclasses import dataclass, field
from typing import Literal

from pacenote.completion.explanation import Explanation
from pacenote.completion.suggestion import Suggestion
from pacenote.errors import PacenoteError


@dataclass(frozen=True)
class Answer:
    explanation: Explanation
    suggestion: Suggestion = field(default_factory=Suggestion)
    source: Literal["model", "draft", "none"] = "none"
    error: PacenoteError | None = None


def from_model(suggestion: Suggestion, explanation: Explanation) -> Answer:
    return Answer(explanation, suggestion, "model" if suggestion.text else "none")
