"""Tracks which suggestions are shown and accepted, for the usage figures.

A suggestion that grows, or that the user types along, is one suggestion, though it is offered again at each step.
"""

import asyncio
import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import count

from cachetools import LRUCache

from pacenote.completion.request import Request
from pacenote.completion.result import Completion
from pacenote.completion.suggestion import Suggestion
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import Spending, SuggestionRow
from pacenote.workspace.changes import Change
from pacenote.workspace.document import Dialect, Document, Point

RETENTION_SECONDS = 60
REMEMBERED_OFFERS = 64
TOKEN = re.compile(r"\w+|\s+|.")
MOST_CHARACTERS = 20_000  # looked through, if the rows have since grown into a great many


@dataclass
class Tracked:
    """One suggestion's row in the usage figures, which all its offers share."""

    row: SuggestionRow
    reached: int = 0  # how far into it accepts have got


@dataclass(eq=False)
class Offer:
    """One sending of a suggestion to the editor."""

    number: int
    request: Request
    point: Point
    suggestion: Suggestion
    tracked: Tracked
    offset: int  # how much of the suggestion was already written when this was offered
    taken: range = field(default=range(0))  # of its text


@dataclass
class Accepted:
    """Accepted text, watched to measure how much of it stays in the file."""

    document: Document
    rows: range  # kept up to date as the document changes
    written: str  # those rows, as the accept left them
    span: range  # of the accepted characters in them

    def still_there(self) -> int:
        """By whole tokens, so that another name's sharing a few letters counts for nothing."""
        now = "\n".join(self.document.lines[self.rows.start : self.rows.stop])[:MOST_CHARACTERS]
        if now.startswith(self.written[: self.span.stop]):
            return len(self.span)
        old = list(TOKEN.finditer(self.written))
        matcher = SequenceMatcher(None, [token[0] for token in old], TOKEN.findall(now), autojunk=len(old) > 1000)
        kept = (token for start, _, size in matcher.get_matching_blocks() for token in old[start : start + size])
        return sum(max(min(token.end(), self.span.stop) - max(token.start(), self.span.start), 0) for token in kept)


class AcceptanceTracker:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._numbers = count(1)
        self._offers: LRUCache[int, Offer] = LRUCache(REMEMBERED_OFFERS)
        self._latest: Offer | None = None
        self._watched: dict[Offer, tuple[Accepted, asyncio.TimerHandle]] = {}
        self._client_reports = False  # until it does, showing is assumed, and accepts are read from the edits

    def offered(self, point: Point, completion: Completion) -> int:
        """Gives the number by which the client may report on it."""
        last, request, suggestion = self._latest, completion.request, completion.suggestion
        assert request
        is_repeat = last and last.request.cursor == request.cursor and last.suggestion.text == suggestion.text
        if last and is_repeat and not last.taken:
            return last.number
        model = output.model if (output := completion.chosen.output) else ""
        tracked = Tracked(SuggestionRow(model, language_of(request), completion.source, round(completion.milliseconds)))
        offset = 0
        if last and _carries_on(last, request, suggestion):
            tracked, offset = last.tracked, last.offset + len(request.cursor.typed_since(last.request.cursor) or "")
            if tracked.row.outcome == "rejected":
                tracked.row.model, tracked.row.source = model, completion.source  # the model may have extended a draft
        offer = self._latest = Offer(next(self._numbers), request, point, suggestion, tracked, offset)
        self._offers[offer.number] = offer
        if not self._client_reports:
            self._note(offer)
        return offer.number

    def shown(self, number: int) -> None:
        self._client_reports = True
        if offer := self._offers.get(number):
            self._note(offer)

    def accepted(self, number: int, units: int | None = None) -> None:
        """The whole offer, or its first `units` of UTF-16."""
        if offer := self._offers.get(number):
            text = offer.suggestion.text
            self._take(offer, 0, len(text) if units is None else Dialect("utf-16").characters(text, units))

    def changed(self, document: Document, change: Change) -> None:
        for accepted, _ in self._watched.values():
            if accepted.document is document:
                accepted.rows = change.carry(accepted.rows)
        if self._latest and self._latest.request.document is document and not self._client_reports:
            self._infer_accept(self._latest, change)

    def spent(self, request: Request | None, spending: Spending) -> None:
        if request and request.settings.usage.enabled:
            self._recorder.spend(spending, language_of(request))

    async def close(self) -> None:
        for offer in list(self._watched):
            self._measure(offer)
        await self._recorder.close()

    def _infer_accept(self, offer: Offer, change: Change) -> None:
        """One edit that writes several of the offer's characters is an accept, unless an auto-closed pair would do."""
        cursor, text, row = offer.request.cursor, offer.suggestion.text, offer.point.row
        if not row <= change.top <= row + 1:
            return
        now = "\n".join(offer.request.document.lines[row : row + 1 + max(change.added_rows, 0)])
        added = sum(len(line) + 1 for line in change.new) - sum(len(line) + 1 for line in change.old)
        grown = len(now) - len(cursor.line_before + cursor.line_after)
        for length, replaces in ((len(text), offer.suggestion.replaces), (grown, 0)):
            start = max(length - added - replaces, 0)
            is_written = now == cursor.line_before + text[:length] + cursor.line_after[replaces:]
            if is_written and length - start > 1 and any(map(str.isalnum, text[start:length])):
                self._take(offer, start, length)

    def _take(self, offer: Offer, start: int, stop: int) -> None:
        earlier, text, row = offer.taken, offer.suggestion.text, offer.tracked.row
        # VS Code reports on the offer that it first drew, though later ones have been taken since.
        start = max(start, offer.tracked.reached - offer.offset)
        if stop <= start:
            return
        offer.tracked.reached = offer.offset + stop
        offer.taken = range(earlier.start if earlier else start, stop)
        row.accepted_characters += stop - start
        row.outcome = "accepted" if stop == len(text) else "partial"
        self._note(offer)
        if offer in self._watched:
            self._watched[offer][1].cancel()
        cursor, top = offer.request.cursor, offer.point.row
        after = cursor.line_after[offer.suggestion.replaces if stop == len(text) else 0 :]
        rows, written = range(top, top + 1 + text.count("\n", 0, stop)), cursor.line_before + text[:stop] + after
        span = range(cursor.column + offer.taken.start, cursor.column + stop)
        timer = asyncio.get_running_loop().call_later(RETENTION_SECONDS, self._measure, offer)
        self._watched[offer] = Accepted(offer.request.document, rows, written, span), timer

    def _measure(self, offer: Offer) -> None:
        accepted, timer = self._watched.pop(offer)
        timer.cancel()
        row = offer.tracked.row
        row.kept_characters = min((row.kept_characters or 0) + accepted.still_there(), row.accepted_characters)
        self._note(offer)

    def _note(self, offer: Offer) -> None:
        if offer.request.settings.usage.enabled:
            self._recorder.note(offer.tracked.row)


def language_of(request: Request) -> str:
    language = request.cursor.language
    return language.name if language.grammar else request.document.language_id or language.name


def _carries_on(last: Offer, request: Request, suggestion: Suggestion) -> bool:
    rest = last.suggestion.followed(last.request.cursor, request.cursor)
    if rest is None or not rest.text or last.tracked.row.outcome == "accepted":
        return False
    return suggestion.text.startswith(rest.text) or rest.text.startswith(suggestion.text)
