"""What could be shown, from a draft or from the model, with the evidence for it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pacenote.completion.cursor import Cursor
from pacenote.completion.probabilities import RatedText, TokenProbabilities
from pacenote.completion.suggestion import Suggestion
from pacenote.errors import PacenoteError
from pacenote.models.base import ModelRequest, Prefill


@dataclass(frozen=True)
class ModelOutput:
    """What a model was asked, and what it has said so far."""

    model: str
    format: str
    prompt: ModelRequest
    sources: tuple[tuple[str, str], ...]  # the other files in the prompt, and why each is there
    text: str = ""
    ready: Suggestion = field(default=Suggestion(final=False))  # the part of `text` that is ready to be filtered
    probabilities: TokenProbabilities = field(default_factory=TokenProbabilities)
    prefill: Prefill | None = None
    first_token_ms: float | None = None
    elapsed_ms: float = 0


@dataclass(frozen=True)
class FilterStep:
    name: str
    changed: bool
    text: str  # what the filter left


@dataclass(frozen=True)
class Candidate:
    suggestion: Suggestion = field(default_factory=Suggestion)
    source: Literal["model", "draft"] = "model"
    confidence: float | None = None  # the chance that all of it is right, where that can be estimated
    rated: RatedText | None = None  # of an answer with probabilities, of which only a likely piece is shown
    output: ModelOutput | None = None  # of the model, before the filters
    filters: tuple[FilterStep, ...] = ()
    is_cached: bool = False
    is_loading: bool = False  # the model is being downloaded or started
    reason: str = ""  # why it is empty, where the rest does not show that
    error: PacenoteError | None = None

    @classmethod
    def pending(cls) -> Self:
        """Stands for an answer of which nothing has come yet."""
        return cls(Suggestion(final=False))

    def followed(self, origin: Cursor, cursor: Cursor) -> Self | None:
        """What is left of it at `cursor`, if the user got there by typing along it from `origin`."""
        rest = self.suggestion.followed(origin, cursor)
        if rest is None:
            return None
        rated = self.rated and self.rated.after(len(cursor.typed_since(origin) or ""))
        return replace(self, suggestion=rest, rated=rated)
