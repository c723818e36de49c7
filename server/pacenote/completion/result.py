"""The outcome of a request."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from pacenote.completion.candidate import Candidate
from pacenote.completion.explanation import Explanation, explain
from pacenote.completion.request import Request
from pacenote.completion.suggestion import Suggestion
from pacenote.errors import PacenoteError


@dataclass(frozen=True)
class Completion:
    request: Request | None  # None if it was refused or overtaken
    chosen: Candidate
    answer: Candidate  # the model's, whether or not it was chosen
    milliseconds: float = 0  # since the request

    @classmethod
    def empty(cls, reason: str, error: PacenoteError | None = None) -> Self:
        nothing = Candidate(reason=reason, error=error)
        return cls(None, nothing, nothing)

    @property
    def suggestion(self) -> Suggestion:
        return self.chosen.suggestion

    @property
    def source(self) -> Literal["model", "draft", "none"]:
        return self.chosen.source if self.suggestion.text else "none"

    @property
    def error(self) -> PacenoteError | None:
        return self.answer.error

    @property
    def explanation(self) -> Explanation:
        return explain(self.chosen, self.answer, self.milliseconds)

    def continued(self, request: Request) -> Self | None:
        """What is left of it for a later request, if the user has typed along it since."""
        rest = self.request and self.chosen.followed(self.request.cursor, request.cursor)
        return replace(self, request=request, chosen=rest) if rest and rest.suggestion.text else None
