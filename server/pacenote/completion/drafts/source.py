"""Proposes a draft for a request."""

import numpy as np

from pacenote.completion.candidate import Candidate
from pacenote.completion.drafts.drafter import Drafter
from pacenote.completion.drafts.nearby import ROWS_ABOVE, ROWS_BELOW
from pacenote.completion.drafts.network import Network
from pacenote.completion.request import Request
from pacenote.completion.result import Completion
from pacenote.completion.suggestion import Suggestion
from pacenote.context.closeness import closeness
from pacenote.context.index.corpus import EMPTY

SHORTEST_EDIT = 8  # a shorter line, such as a brace, is found all over the file


class DraftSource:
    def __init__(self) -> None:
        self.drafter = Drafter(Network.load())
        self._files: tuple[str, ...] = ()  # the current one, then the other open ones
        self._corpus, self._closeness = EMPTY, np.ones(0)

    def propose(
        self, request: Request, shown: Completion | None = None, *, only_kept: bool = False
    ) -> Candidate | None:
        """A `shown` draft or piece is kept while the user types along it. With `only_kept`, no other is begun."""
        rest = shown.continued(request) if shown and shown.chosen.confidence else None
        kept = rest.chosen if rest and not (rest.suggestion.replaces and rest.source == "draft") else None
        if not request.settings.completion.drafts or (len(kept.suggestion.text) > 1 if kept else only_kept):
            return kept
        self.prepare(request)
        fresh = self.drafter.draft(request.cursor)
        if fresh and (kept is None or fresh.text.startswith(kept.suggestion.text)):
            return Candidate(Suggestion(fresh.text), "draft", fresh.confidence)
        return kept

    def prepare(self, request: Request) -> None:
        corpus, document, files = request.corpus, request.document, (request.cursor.name, *request.tabs)
        if corpus is not self._corpus or files != self._files:
            self._corpus, self._files, self._closeness = corpus, files, closeness(corpus, files[0], files[1:])
        lines = request.workspace.lines_near(document, request.cursor.row, ROWS_ABOVE, ROWS_BELOW)
        edited = {line for row in document.edited_rows if len((line := document.lines[row]).strip()) > SHORTEST_EDIT}
        self.drafter.prepare(files[0], lines, corpus, self._closeness, edited)
