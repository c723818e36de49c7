"""Draws and asks in a terminal. Whatever is drawn is first made inert."""

import asyncio
import json
import signal
import sys
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from markdown_it import MarkdownIt
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.text import Text

from pacenote import inert
from pacenote.agent.events import (
    AgentEvent,
    Answered,
    Calling,
    Decision,
    Listed,
    Noticed,
    Observed,
    Question,
    Steered,
    Summarised,
    Superseded,
)
from pacenote.agent.report import RunReport
from pacenote.agent.steps import SUMMARISED, is_todo, outcome_of, tail_of
from pacenote.agent.todos import checklist
from pacenote.cli import keyboard
from pacenote.cli.activity import Activity
from pacenote.cli.output import BAD_USAGE, FAILURE, OUT_OF_BUDGET, fail, has_keyboard, show_progress, tell
from pacenote.errors import ActionError, OutOfBudgetError, PacenoteError, SettingsError
from pacenote.models.embedded.engine import ProgressKind
from pacenote.status import Status

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
DECISIONS: dict[str, Decision] = {
    **dict.fromkeys(("y", "yes"), "yes"),
    **dict.fromkeys(("a", "all", "always"), "always"),
    **dict.fromkeys(("", "n", "no"), "no"),
}
T = TypeVar("T")


def carry_out(work: Coroutine[Any, Any, T]) -> T:
    """Runs a command, and turns its errors into exit codes. SIGTERM and SIGHUP end it as tidily as Ctrl+C does."""

    async def guarded() -> T:
        task = asyncio.current_task()
        assert task
        for name in ("SIGTERM", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # Windows
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), task.cancel)
        return await work

    try:
        return asyncio.run(guarded())
    except PacenoteError as error:
        is_misuse, is_spent = isinstance(error, SettingsError | ActionError), isinstance(error, OutOfBudgetError)
        fail(inert.plain(error.for_user), BAD_USAGE if is_misuse else OUT_OF_BUDGET if is_spent else FAILURE)
    except (KeyboardInterrupt, asyncio.CancelledError):
        fail("Stopped.", FAILURE)


async def unless_interrupted(work: Coroutine[Any, Any, T]) -> T | None:
    """Runs `work`, and returns None on Ctrl+C, which then does not end the program."""
    loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
    usual = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        await asyncio.wait([task])
    finally:
        signal.signal(signal.SIGINT, usual)
        task.cancel()
    return None if task.cancelled() else task.result()


def draw(markdown: str) -> None:
    """Prints inert Markdown to standard output, rendered if that is a terminal."""
    if sys.stdout.isatty():
        Console().print(_rendered(markdown))
    else:
        print(markdown.replace(inert.JOINER, ""))


def print_report(report: RunReport, as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(report.as_json()))
    else:
        draw(report.markdown())
    if report.files:
        tell("`pacenote undo` takes back its changes to files.")
    if report.outcome != "done":
        tell(f"`pacenote agent --resume {report.run}` goes on from here.")


def exit_code(report: RunReport) -> int:
    return {"done": 0, "budget": OUT_OF_BUDGET}.get(report.outcome, FAILURE)


@contextmanager
def streaming() -> Iterator[Callable[[str], None]]:
    """Draws a model's answer as it comes. Yields a function that takes all of the text so far."""
    if sys.stdout.isatty():
        latest = deque([""], maxlen=1)
        with Live(get_renderable=lambda: _rendered(inert.markdown(latest[0])), refresh_per_second=10):
            yield latest.append
        return
    printed = ""

    def extend(latest: str) -> None:
        nonlocal printed
        latest = inert.plain(latest.removesuffix("\r"))
        if not printed.startswith(latest):
            print(latest[len(printed) :] if latest.startswith(printed) else f"\n{latest}", end="", flush=True)
            printed = latest

    try:
        yield extend
    finally:
        print(end="\n" if printed and not printed.endswith("\n") else "")


class Terminal:
    def __init__(self) -> None:
        self.is_attended = has_keyboard() and sys.stderr.isatty()
        self.activity = Activity()
        self._console = Console(stderr=True, soft_wrap=True)
        self._said: list[str] = []
        self._live: Live | None = None

    def write(self, text: str, style: str = "", language: str = "") -> None:
        for line in inert.plain(text).removesuffix("\n").split("\n"):
            self._console.print(Text(line, DIFF_STYLES.get(line[:1], "") if language == "diff" else style))

    def warn(self, *notices: str) -> None:
        for notice in notices:
            self.write(notice, "yellow")

    def report(self, kind: ProgressKind, message: str, percent: int | None) -> None:
        if kind == "notice":
            tell(message)
        else:
            show_progress(Status(kind, message))

    def show(self, event: AgentEvent) -> None:
        self.activity.note(event)
        self._animate(bool(self.activity.label))
        match event:
            case Answered(text, calls) if text and calls:
                self.write(text)
            case Superseded(text):
                self.write(text)
            case Steered(text):
                self.write(f"> {text}", "bold")
            case Listed(todos):
                self.write(checklist(todos), "cyan")
            case Summarised():
                self.write(SUMMARISED, "dim")
            case Calling(title) if not is_todo(event):
                self.write(f"→ {title}", "bold")
            case Observed(ok=ok) if not is_todo(event):
                for line in tail_of(event) if self.is_attended else ():
                    self.write(f"  {line}", "dim")
                self.write(f"  {'✓' if ok else '✗'} {outcome_of(event)}", "dim" if ok else "red")
            case Noticed(text):
                self.warn(text)

    async def ask(self, question: Question) -> Decision:
        if not self.is_attended:
            return "nobody"
        self._animate(False)
        if question.language == "diff":
            self.write(question.detail, language="diff")
        elif detail := inert.unpadded(question.detail):
            self.write(detail, "cyan")
            if note := inert.size_note(detail):
                self.warn(note)
        decision = await self._decide(question)
        self.activity.begin(self.activity.label)  # the time that it shows is the agent's, not the user's
        self._animate(bool(self.activity.label))
        return decision

    async def _decide(self, question: Question) -> Decision:
        """Only a whole answer approves, so that "add a test first" is not taken for its first letter."""
        always = f"[a] allow {question.always} in this run, " * bool(question.always)
        while True:
            answer = await self.read(f"{question.text} [y] yes, {always}[n] no, or say what to do instead: ")
            decision = DECISIONS.get(answer.lower().rstrip(".!"))
            if decision and (always or decision != "always"):
                return decision
            if len(answer) > 1 and not decision:  # one letter is a slip
                self._said.append(answer)
                return "no"

    def take_messages(self) -> list[str]:
        said, self._said = self._said, []
        return said

    async def confirm_download(self, offer: str) -> bool:
        return self.is_attended and await self.choose(f"{offer} Download it?", {"y": "yes", "n": "no"}) == "y"

    async def choose(self, question: str, choices: dict[str, str]) -> str:
        """Asks for one of the keys, or its whole label. An empty answer picks the last, which is the safe one."""
        prompt = f"{question} {', '.join(f'[{key}] {label}' for key, label in choices.items())}: "
        answers = {"": list(choices)[-1]} | {each: key for key, label in choices.items() for each in (key, label)}
        while (answer := (await self.read(prompt)).lower()) not in answers:
            pass
        return answers[answer]

    async def read(self, prompt: str) -> str:
        """Reads a line. What was typed before the prompt is dropped, or a stray key could approve something unseen."""
        keyboard.drop_typed()
        self._console.print(Text(inert.plain(prompt), "bold"), end="")
        return await keyboard.read_line()

    def _animate(self, is_on: bool) -> None:
        """Keeps the activity below all that is written."""

        def drawn() -> Text:
            return Text("\n".join(self.activity.lines(*self._console.size)), "dim")

        if is_on and self.is_attended and not self._live:
            self._live = Live(console=self._console, get_renderable=drawn, transient=True, redirect_stdout=False)
            self._live.start()
        elif self._live and not is_on:
            self._live.stop()
            self._live = None


def _rendered(markdown: str) -> Markdown:
    drawn = Markdown("", hyperlinks=False)
    # Rich's own parser would take List<String> for HTML, and drop it.
    drawn.parsed = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(markdown)
    return drawn
