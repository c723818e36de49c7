"""Chooses what to show: a draft, the model's answer or a piece of it, or nothing. These are pure functions."""

from collections.abc import Sequence
from dataclasses import replace

from pacenote.completion.candidate import Candidate
from pacenote.completion.drafts.drafter import Draft
from pacenote.completion.feedback.dismissals import Dismissals
from pacenote.completion.request import Request
from pacenote.completion.result import Completion

UNRATED_MODEL = 0.85  # a model that gives no probabilities yields only to a draft that is surer than this
STAYS_ABOVE = 0.4  # ghost text must not flicker, so it is taken back only when its chance falls below this
DISMISSED = "You dismissed this suggestion. It stays away until you leave the line, or ask by hand."
LOADING = "The model is still on its way."


def best_piece(pieces: Sequence[Candidate], shown: Candidate | None, least: float) -> Candidate | None:
    """The piece with the best expected saving, of those with a chance of `least` or more. `shown` may only grow."""
    start = shown.suggestion.text if shown else ""
    judged = start.partition("\n")[0] if shown and shown.source == "draft" else start  # pieces may end with that line
    holds = not judged or any(
        each.suggestion.text.startswith(judged) and _chance(each) >= STAYS_ABOVE for each in pieces
    )
    likely = [piece for piece in pieces if _chance(piece) >= least and _worth(piece) > 0]
    allowed = [piece for piece in likely if piece.suggestion.text.startswith(start) or not holds]
    return max(allowed, key=_worth, default=shown if holds else None)


def choose(request: Request, piece: Candidate | None, answer: Candidate, dismissals: Dismissals) -> Completion:
    """`answer` is the model's so far, which may be empty. `piece` is a draft, or the best piece of a rated answer."""
    if piece and dismissals.cover(request.cursor, piece.suggestion.text):
        piece, answer = None, answer if answer.suggestion.text and not answer.rated else _dismissed(answer)
    if not answer.rated and dismissals.cover(request.cursor, answer.suggestion.text):
        answer = _dismissed(answer)
    if piece is None:
        return Completion(request, _emptied(answer) if answer.rated else answer, answer)
    if not answer.rated and ((request.invoked and answer.suggestion.text) or _beats(answer, piece)):
        return Completion(request, answer, answer)
    if answer.is_loading and not (request.streams or request.invoked):
        answer = Candidate(reason=LOADING)  # a client that takes only one reply must not wait for a download
    return Completion(
        request, replace(piece, suggestion=replace(piece.suggestion, final=answer.suggestion.final)), answer
    )


def _worth(piece: Candidate) -> float:
    return Draft(piece.suggestion.text, _chance(piece)).worth


def _chance(piece: Candidate) -> float:
    return piece.confidence or 0


def _beats(answer: Candidate, draft: Candidate) -> bool:
    """An answer with no probabilities wins if it continues the draft, or contradicts one that is not very sure."""
    said, drafted = answer.suggestion.text, draft.suggestion.text
    return said.startswith(drafted) or (not drafted.startswith(said) and _chance(draft) <= UNRATED_MODEL)


def _emptied(answer: Candidate) -> Candidate:
    return replace(answer, suggestion=replace(answer.suggestion, text="", replaces=0))


def _dismissed(answer: Candidate) -> Candidate:
    return replace(_emptied(answer), reason=DISMISSED)
