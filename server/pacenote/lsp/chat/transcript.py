"""What a chat shows: entries of inert Markdown, each with the actions that it offers."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pacenote import inert
from pacenote.chat.stored import ASSISTANT, new_key
from pacenote.errors import ActionError

REDRAW_SECONDS = 0.08


@dataclass(frozen=True)
class Action:
    name: str  # one of a fixed few, by which a client can bind a key
    title: str
    run: Callable[[str], None]  # with the draft, as the user left it
    id: str = field(default_factory=lambda: secrets.token_hex(8))  # unguessable, so that no text can forge a link to it


@dataclass(eq=False)
class TranscriptEntry:
    author: str
    markdown: str | Callable[[], str]  # a function where it changes far more often than it is drawn
    actions: list[Action] = field(default_factory=list)
    draft: str | None = None  # text for the user to edit
    comparison: dict[str, str] | None = None  # name, before and after
    key: str = field(default_factory=new_key)  # under which it is stored

    @property
    def text(self) -> str:
        return self.markdown if isinstance(self.markdown, str) else self.markdown()

    def as_json(self) -> dict[str, Any]:
        actions = [{"id": action.id, "name": action.name, "title": action.title} for action in self.actions]
        extras = {"draft": self.draft, "comparison": self.comparison}
        shown = {"author": self.author, "markdown": self.text, "actions": actions}
        return shown | {key: value for key, value in extras.items() if value is not None}


class Transcript:
    def __init__(self, draw: Callable[["Transcript", list[int]], None]) -> None:
        """`draw` is told which entries have changed."""
        self.entries: list[TranscriptEntry] = []
        self.status = ""  # what it is doing; empty when it is idle
        self.is_waiting = False  # for an answer from the user
        self._draw = draw
        self._changed: set[int] = set()
        self._drawing: asyncio.TimerHandle | None = None

    @property
    def actions(self) -> list[Action]:
        return [action for entry in self.entries for action in entry.actions]

    def action(self, action_id: str) -> Action:
        if action := next((action for action in self.actions if action.id == action_id), None):
            return action
        raise ActionError("That has been settled already.")

    def add(self, markdown: str | Callable[[], str], *actions: Action, author: str = ASSISTANT) -> TranscriptEntry:
        self.entries.append(entry := TranscriptEntry(author, markdown, list(actions)))
        self.touch(entry)
        return entry

    def warn(self, *notices: str) -> None:
        for notice in notices:
            self.add(f"⚠ {inert.markdown(notice)}")

    def set(self, entry: TranscriptEntry, markdown: str | Callable[[], str] | None = None, *actions: Action) -> None:
        entry.markdown, entry.actions = entry.markdown if markdown is None else markdown, list(actions)
        self.touch(entry)

    def set_status(self, status: str) -> None:
        self.status = status
        self.touch()

    def touch(self, *entries: TranscriptEntry) -> None:
        self._changed.update(map(self.entries.index, entries))
        self._drawing = self._drawing or asyncio.get_running_loop().call_later(REDRAW_SECONDS, self._redraw)

    def touch_all(self) -> None:
        """Starts the delay anew, so that the reply to the request in hand goes out first."""
        if self._drawing:
            self._drawing.cancel()
        self._changed, self._drawing = set(range(len(self.entries))), None
        self.touch()

    def _redraw(self) -> None:
        changed, self._changed, self._drawing = sorted(self._changed), set(), None
        self._draw(self, changed)
