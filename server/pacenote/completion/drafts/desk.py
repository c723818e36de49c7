"""Makes drafts for the places that are asked about, and weighs them against the model's answers."""

from dataclasses import replace

import numpy as np

from pacenote.completion.answer import Answer
from pacenote.completion.drafts.drafter import Draft, Drafter, Surroundings
from pacenote.completion.drafts.nearby import ROWS_ABOVE, ROWS_BELOW
from pacenote.completion.drafts.network import Network
from pacenote.completion.place import Place
from pacenote.completion.suggestion import Suggestion
from pacenote.context.closeness import closeness
from pacenote.context.index.project import EMPTY

UNRATED_MODEL = 0.85  # a model that gives no probabilities yields only to a draft that is surer than this
SHORTEST_EDIT = 8  # a shorter line, such as a brace, is found all over the file


class Desk:
    def __init__(self) -> None:
        self._drafter = Drafter(Network.load())
        self._files: tuple[str, ...] = ()  # the current one, then the other open ones
        self._corpus, self._closeness = EMPTY, np.ones(0)

    def prepare(self, place: Place) -> None:
        corpus, document, files = place.corpus, place.document, (place.cursor.name, *place.tabs)
        if corpus is not self._corpus or files != self._files:
            self._corpus, self._files, self._closeness = corpus, files, closeness(corpus, files[0], files[1:])
        above, below = place.workspace.lines_near(document, place.cursor.row, ROWS_ABOVE, ROWS_BELOW)
        edited = {line for row in document.edited_rows if len((line := document.lines[row]).strip()) > SHORTEST_EDIT}
        self._drafter.prepare(Surroundings(above, below, corpus, self._closeness, edited))

    def draft(self, place: Place, standing: Draft | None) -> Draft | None:
        """`standing` is the rest of the draft on screen. It stays, and is only carried on when it runs out."""
        if standing and len(standing.text) > 1:
            return standing
        self.prepare(place)
        fresh = self._drafter.draft(place.cursor)
        return fresh if standing is None or (fresh and fresh.text.startswith(standing.text)) else standing


def better_of(draft: Draft | None, model: Answer) -> Answer:
    """The model's answer replaces a draft if it carries the draft on, or contradicts it and is surer."""
    said = model.suggestion.text
    if draft is None or said.startswith(draft.text):
        return model
    if said and not draft.text.startswith(said):
        confidence = model.explanation.chances.of(said, len(draft.text))
        if (UNRATED_MODEL if confidence is None else confidence) >= draft.confidence:
            return model
    reason = f"Drafted from the project's own code, and {draft.confidence:.0%} sure. {model.explanation.reason}"
    told = replace(model.explanation, reason=reason, confidence=draft.confidence)
    return Answer(told, Suggestion(draft.text, final=model.suggestion.final), "draft", model.error)
