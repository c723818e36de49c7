"""Chooses what to show: the draft, the model's answer, or nothing. It is a pure function."""

from dataclasses import replace

from pacenote.completion.candidate import Candidate
from pacenote.completion.feedback.dismissals import Dismissals
from pacenote.completion.request import Request
from pacenote.completion.result import Completion

UNRATED_MODEL = 0.85  # a model that gives no probabilities yields only to a draft that is surer than this
DISMISSED = "You dismissed this suggestion. It stays away until you leave the line, or ask by hand."
LOADING = "The model is still on its way."


def choose(request: Request, draft: Candidate | None, answer: Candidate, dismissals: Dismissals) -> Completion:
    """`answer` is the model's so far, which may be empty."""
    if draft and dismissals.cover(request.cursor, draft.suggestion.text):
        draft, answer = None, answer if answer.suggestion.text else _dismissed(answer)
    if dismissals.cover(request.cursor, answer.suggestion.text):
        answer = _dismissed(answer)
    if draft is None or (request.invoked and answer.suggestion.text) or _beats(answer, draft):
        return Completion(request, answer, answer)
    if answer.is_loading and not (request.streams or request.invoked):
        answer = Candidate(reason=LOADING)  # a client that takes only one reply must not wait for a download
    return Completion(
        request, replace(draft, suggestion=replace(draft.suggestion, final=answer.suggestion.final)), answer
    )


def _beats(answer: Candidate, draft: Candidate) -> bool:
    """The model's answer wins if it continues the draft, or contradicts it and is at least as sure."""
    said, drafted = answer.suggestion.text, draft.suggestion.text
    if said.startswith(drafted):
        return True
    if drafted.startswith(said):
        return False
    confidence = answer.output.probabilities.of(said, len(drafted)) if answer.output else None
    return (UNRATED_MODEL if confidence is None else confidence) >= (draft.confidence or 0)


def _dismissed(answer: Candidate) -> Candidate:
    return replace(answer, suggestion=replace(answer.suggestion, text="", replaces=0), reason=DISMISSED)
