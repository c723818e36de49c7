"""Draws the agent's events as they happen, and puts its questions to the user."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from pacenote import inert
from pacenote.agent.events import (
    AgentEvent,
    Answered,
    Calling,
    Decision,
    Listed,
    Noticed,
    Observed,
    Printing,
    Question,
    Saying,
    Summarised,
    Superseded,
)
from pacenote.agent.steps import DECISIONS, SUMMARISED, is_todo, line_of, tail_of
from pacenote.agent.todos import checklist
from pacenote.chat.stored import USER
from pacenote.lsp.chat.transcript import Action, Transcript, TranscriptEntry

ACTIONS = {"y": "allow", "e": "askEach", "n": "refuse"}
INSTEAD = "\n\n*Or reply with what it should do instead.*"
T = TypeVar("T")


class Option(NamedTuple):
    action: str
    title: str
    outcome: str  # shown in place of the options once this one is picked


class RunView:
    def __init__(self, transcript: Transcript, take_queued: Callable[[], list[str]]) -> None:
        self._transcript = transcript
        self._take_queued = take_queued
        self._entry: TranscriptEntry | None = None  # events share one, until something else is put after it
        self._parts: list[str] = []
        self._todos = ""
        self._latest: Saying | Calling | None = None
        self._output = ""  # of the command that is running
        self._refusal: Callable[[], None] | None = None  # answers the agent's open question

    def show(self, event: AgentEvent) -> None:
        match event:
            case Saying() | Calling():
                self._latest, self._output = event, ""
            case Printing():
                self._output = _tail(event)
            case Answered(text, calls):
                self._latest = None
                self._parts += [f"\n{inert.markdown(text)}\n"] if text and calls else []
            case Superseded(text):
                self._parts.append(f"\n{inert.markdown(text)}\n")
            case Listed(todos):
                self._todos = f"\n{inert.code(checklist(todos))}" * bool(todos)
            case Observed():
                self._latest = None
                self._parts += [] if is_todo(event) else [line_of(event) + _tail(event)]
            case Summarised():
                self._parts.append(f"\n*{SUMMARISED}*\n")
            case Noticed(text):
                self._parts.append(f"\n⚠ {inert.markdown(text)}\n")
            case _:
                return
        self._redraw()

    async def ask(self, question: Question) -> Decision:
        options: dict[Decision, Option] = {"yes": Option("allow", "Allow", DECISIONS["yes"])}
        if question.always:
            options["always"] = Option("allowAll", f"Allow {question.always} in this run", DECISIONS["always"])
        options["no"] = Option("refuse", "Refuse", DECISIONS["no"])
        call, decision = self._latest, await self._pick(_asked(question), options, by_words="no")
        if isinstance(call, Calling):  # again, below the question, for its output to go under
            self.show(call)
        return decision

    def refuse(self) -> None:
        """The user has sent a message in place of an answer."""
        if self._refusal:
            self._refusal()

    def take_messages(self) -> list[str]:
        taken = self._take_queued()
        for text in taken:
            self.finish()
            self._transcript.add(inert.markdown(text), author=USER)
        return taken

    async def confirm(self, offer: str, yes: str, no: str) -> bool:
        options = {True: Option("allow", yes, DECISIONS["yes"]), False: Option("refuse", no, DECISIONS["no"])}
        return await self._pick(inert.markdown(offer), options)

    async def choose(self, question: str, choices: dict[str, str]) -> str:
        """Asks one of undo's questions."""
        options = {key: Option(ACTIONS[key], title.capitalize(), title.capitalize()) for key, title in choices.items()}
        return await self._pick(inert.markdown(question), options)

    async def _pick(self, text: str, options: dict[T, Option], by_words: T | None = None) -> T:
        def settle(key: T, _: str) -> None:
            if not answer.done():
                answer.set_result(key)

        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.finish()
        actions = [Action(option.action, option.title, partial(settle, key)) for key, option in options.items()]
        entry = self._transcript.add(text + INSTEAD * bool(by_words), *actions)
        self._refusal = partial(settle, by_words, "") if by_words else None
        self._transcript.is_waiting, outcome = True, "Stopped"
        try:
            outcome = options[key := await answer].outcome
            return key
        finally:
            self._transcript.is_waiting, self._refusal = False, None
            self._transcript.set(entry, f"{text}\n\n*{outcome}.*")

    def finish(self) -> None:
        self._latest = None
        self._redraw()
        self._entry, self._parts, self._todos = None, [], ""

    def _redraw(self) -> None:
        draw = partial(_drawn, list(self._parts), self._latest, self._output, self._todos)
        if self._entry:
            self._transcript.set(self._entry, draw)
        elif self._parts or self._latest or self._todos:
            self._entry = self._transcript.add(draw)


def _asked(question: Question) -> str:
    is_diff = question.language == "diff"
    detail = question.detail if is_diff else inert.unpadded(question.detail)
    parts = [inert.markdown(question.text), detail and inert.code(detail, question.language)]
    return "\n\n".join(filter(None, [*parts, "" if is_diff else inert.size_note(detail)]))


def _tail(event: Printing | Observed) -> str:
    lines = tail_of(event)
    return "\n\n" + inert.code("\n".join(lines)) + "\n" if lines else ""


def _drawn(parts: list[str], latest: Saying | Calling | None, output: str, todos: str) -> str:
    if latest:
        parts = [
            *parts,
            line_of(latest) + output if isinstance(latest, Calling) else f"\n{inert.markdown(latest.text)}",
        ]
    return "\n".join([*parts, todos]).strip()
