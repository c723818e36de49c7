"""A streamed answer as it is put together: its text, tool calls, thoughts and counts."""

import json
import secrets
from collections import defaultdict
from contextlib import suppress
from dataclasses import astuple

from pacenote.models.base import CallPiece, Counted, Finish, Piece, StreamEvent, Thought, ToolCall
from pacenote.models.failures import past_limit

MOST_CHARACTERS = 1_000_000  # of text, thoughts and calls together
MOST_CALLS = 200
REPEATED_FIELDS = ("type", "id", "format")  # each piece of a thought has these whole


class Answer:
    def __init__(self) -> None:
        self.counted = Counted(0, 0)
        self.truncated = False
        self.length = 0
        self._pieces: list[str] = []
        self._calls: list[list[CallPiece]] = []
        self._latest_calls: dict[int | None, list[CallPiece]] = {}
        self._thoughts: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def add(self, event: StreamEvent) -> None:
        match event:
            case Piece():
                self._pieces.append(event.text)
                self.length += len(event.text)
            case CallPiece():
                self._call_of(event).append(event)
                self.length += len(event.id + event.name + event.arguments + event.signature)
            case Thought():
                for field, text in event.fields.items():
                    texts = self._thoughts[event.index][field]
                    texts[0 if field in REPEATED_FIELDS else len(texts) :] = [text]
                    self.length += len(text)
            case Counted():
                self.counted = Counted(*map(max, astuple(self.counted), astuple(event)))
            case Finish():
                self.truncated = event.truncated
        if self.length > MOST_CHARACTERS:
            raise past_limit("The answer", f"{MOST_CHARACTERS:,} characters")
        if len(self._calls) > MOST_CALLS:
            raise past_limit("The answer", f"{MOST_CALLS} tool calls")

    def text(self) -> str:
        return "".join(self._pieces)

    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(new_call(own[0].name, "".join(each.arguments for each in own), own[0].id) for own in self._calls)

    def thoughts(self) -> tuple[Thought, ...]:
        """Returns the thoughts, without any lone surrogate, which could not be sent back."""
        signed = [
            (at, {"thought_signature": [each.signature]})
            for at, own in enumerate(self._calls)
            for each in own
            if each.signature
        ]
        return tuple(
            Thought(index, {field: "".join(texts).encode(errors="replace").decode() for field, texts in fields.items()})
            for index, fields in (*self._thoughts.items(), *signed)
        )

    def everything(self) -> str:
        """All that the model wrote, for an estimate of its tokens."""
        arguments = (piece.arguments for own in self._calls for piece in own)
        thoughts = (text for thought in self.thoughts() for text in thought.fields.values())
        return "".join([*self._pieces, *arguments, *thoughts])

    def _call_of(self, piece: CallPiece) -> list[CallPiece]:
        """Finds or starts the piece's call. Some servers number every call 0, so a new id starts a new call too."""
        begun = self._latest_calls.get(piece.index)
        if begun is None or (piece.name and (piece.index is None or piece.id not in ("", begun[0].id))):
            begun = self._latest_calls[piece.index] = []
            self._calls.append(begun)
        return begun


def new_call(name: str, arguments: object, call_id: str = "") -> ToolCall:
    """Makes a call, parsing JSON arguments. They stay text unless they are an object that can be sent back."""
    call_id = call_id or secrets.token_hex(5)[:9]
    with suppress(ValueError, RecursionError):
        # Small models leave line breaks unescaped.
        parsed = json.loads(arguments or "{}", strict=False) if isinstance(arguments, str) else arguments
        if isinstance(parsed, dict):
            json.dumps(parsed, allow_nan=False)  # Python reads NaN and 1e999, which no request can hold
            return ToolCall(call_id, name, parsed)
    return ToolCall(call_id, name, arguments if isinstance(arguments, str) else json.dumps(arguments))
