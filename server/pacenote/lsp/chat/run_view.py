"""Draws the agent's events as they happen, and puts its questions to the user."""

import asyncio
from functools import partial
from typing import NamedTuple, TypeVar

from pacenote import inert
from pacenote.agent.events import AgentEvent, Answered, Calling, Decision, Noticed, Observed, Question, Saying
from pacenote.agent.steps import DECISIONS, line_of
from pacenote.lsp.chat.transcript import Action, Transcript, TranscriptEntry

ACTIONS = {"y": "allow", "e": "askEach", "n": "refuse"}
T = TypeVar("T")


class Option(NamedTuple):
    action: str
    title: str
    outcome: str  # shown in place of the options once this one is picked


class RunView:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._entry: TranscriptEntry | None = None  # events share one, until something else is put after it
        self._parts: list[str] = []
        self._latest: Saying | Calling | None = None

    def show(self, event: AgentEvent) -> None:
        match event:
            case Saying() | Calling():
                self._latest = event
            case Answered(text, calls):
                self._latest = None
                self._parts += [f"\n{inert.markdown(text)}\n"] if text and calls else []
            case Observed():
                self._latest = None
                self._parts.append(line_of(event))
            case Noticed(text):
                self._parts.append(f"\n⚠ {inert.markdown(text)}\n")
            case _:
                return
        self._redraw()

    async def ask(self, question: Question, yes: str = "Allow", no: str = "Refuse") -> Decision:
        options: dict[Decision, Option] = {"yes": Option("allow", yes, DECISIONS["yes"])}
        if question.always:
            options["always"] = Option("allowAll", f"Allow {question.always} in this run", DECISIONS["always"])
        options["no"] = Option("refuse", no, DECISIONS["no"])
        return await self._pick(_asked(question), options)

    async def choose(self, question: str, choices: dict[str, str]) -> str:
        """Asks one of undo's questions."""
        options = {key: Option(ACTIONS[key], title.capitalize(), title.capitalize()) for key, title in choices.items()}
        return await self._pick(inert.markdown(question), options)

    async def _pick(self, text: str, options: dict[T, Option]) -> T:
        def settle(key: T, _: str) -> None:
            if not answer.done():
                answer.set_result(key)

        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.finish()
        actions = [Action(option.action, option.title, partial(settle, key)) for key, option in options.items()]
        entry = self._transcript.add(text, *actions)
        self._transcript.is_waiting, outcome = True, "Stopped"
        try:
            outcome = options[key := await answer].outcome
            return key
        finally:
            self._transcript.is_waiting = False
            self._transcript.set(entry, f"{text}\n\n*{outcome}.*")

    def finish(self) -> None:
        self._latest = None
        self._redraw()
        self._entry, self._parts = None, []

    def _redraw(self) -> None:
        draw = partial(_drawn, list(self._parts), self._latest)
        if self._entry:
            self._transcript.set(self._entry, draw)
        elif self._parts or self._latest:
            self._entry = self._transcript.add(draw)


def _asked(question: Question) -> str:
    is_diff = question.language == "diff"
    detail = question.detail if is_diff else inert.unpadded(question.detail)
    parts = [inert.markdown(question.text), detail and inert.code(detail, question.language)]
    return "\n\n".join(filter(None, [*parts, "" if is_diff else inert.size_note(detail)]))


def _drawn(parts: list[str], latest: Saying | Calling | None) -> str:
    if latest:
        parts = [*parts, line_of(latest) if isinstance(latest, Calling) else f"\n{inert.markdown(latest.text)}"]
    return "\n".join(parts).strip()
