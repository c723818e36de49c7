"""The line that a session keeps at the bottom of the terminal. It takes keys all the time, also during a turn."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import StdoutProxy

from pacenote import inert
from pacenote.chat.agent_commands import is_command
from pacenote.cli.activity import FRAMES_A_SECOND
from pacenote.cli.completer import MessageCompleter
from pacenote.cli.terminal import Terminal
from pacenote.models.embedded.engine import ProgressKind
from pacenote.workspace.files import Files

WRITING_SECONDS = 0.02
LONGEST_QUEUED = 70


class PromptTerminal(Terminal):
    def __init__(self, history: list[str]) -> None:
        super().__init__()
        self._prompt: PromptSession[str] = PromptSession(
            self._drawn,
            history=InMemoryHistory(history),
            key_bindings=self._keys(),
            complete_in_thread=True,
            complete_while_typing=Condition(lambda: MessageCompleter.applies(self._prompt.default_buffer.document)),
            erase_when_done=True,
        )
        self._sign: Callable[[], str] = str
        self._messages = asyncio.Queue[str]()
        self._turn: asyncio.Task[None] | None = None
        self._question: tuple[str, asyncio.Future[str]] | None = None
        self._is_begun = False  # the line was begun before the question came, so it is no answer to that
        self._prompt.default_buffer.on_text_changed += lambda buffer: self._note_line(buffer.text)

    @asynccontextmanager
    async def opened(self, files: Files, sign: Callable[[], str]) -> AsyncIterator[None]:
        """Meanwhile, whatever is printed goes above the prompt."""
        self._sign, self._prompt.completer = sign, MessageCompleter(files)
        with StdoutProxy(WRITING_SECONDS, raw=True) as proxy:
            stream = cast(TextIO, proxy)
            with redirect_stdout(stream), redirect_stderr(stream):
                reading = asyncio.create_task(self._read_keys())
                try:
                    yield
                finally:
                    reading.cancel()
                    await asyncio.wait([reading])

    async def next_message(self) -> str:
        """Empty once the user leaves."""
        if text := await self._messages.get():
            self.write(f"{self._sign()}{text}", "bold")
        return text

    async def take_turn(self, work: Coroutine[Any, Any, None]) -> None:
        """What was typed too late for the turn is the next message. After a stop, it goes back to be edited."""
        turn = self._turn = asyncio.create_task(work)
        try:
            while not turn.done():
                self._prompt.app.invalidate()
                await asyncio.wait([turn], timeout=1 / FRAMES_A_SECOND)
        finally:
            self._stop()
            await asyncio.wait([turn])
            self._turn = None
            self.activity.begin("")
        buffer, left = self._prompt.default_buffer, self.take_messages()
        if turn.cancelled():
            buffer.document = Document("\n".join(filter(None, [*left, buffer.text])))
        else:
            turn.result()
            if left:
                self._messages.put_nowait("\n\n".join(left))
        self._prompt.app.invalidate()

    async def read(self, prompt: str) -> str:
        answer = asyncio.Future[str]()
        self._question, self._is_begun = (inert.plain(prompt), answer), bool(self._prompt.default_buffer.text)
        try:
            text = await answer
        finally:
            self._question = None
        self.write(prompt + text, "bold")
        return text

    def report(self, kind: ProgressKind, message: str, percent: int | None) -> None:
        if kind == "notice":
            self.warn(message)
        else:
            self.activity.begin(message.rstrip(".") if kind in ("downloading", "loading") else "")

    def _animate(self, is_on: bool) -> None:
        """The prompt draws the activity."""

    async def _read_keys(self) -> None:
        with suppress(EOFError, OSError):
            await self._prompt.prompt_async(set_exception_handler=False)
        self._stop()
        self._messages.put_nowait("")

    def _drawn(self) -> StyleAndTextTuples:
        if self._question:
            note = "\nEnter sends the line that you had begun. Answer after that.\n> " * self._is_begun
            return [("bold", self._question[0]), ("", note)]
        queued = [f"Queued: {inert.plain(' '.join(text.split()))[:LONGEST_QUEUED]}" for text in self._said]
        above = [*self.activity.lines(*shutil.get_terminal_size()), *queued]
        return [*(("ansibrightblack", f"{line}\n") for line in above), ("bold", self._sign())]

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        keys.add("enter", filter=~is_searching)(self._enter)
        keys.add("escape", "enter")(lambda event: event.current_buffer.newline(copy_margin=False))
        for key in ("c-c", "<sigint>"):
            keys.add(key, filter=~is_searching)(self._interrupt)
        return keys

    def _enter(self, event: KeyPressEvent) -> None:
        buffer, text = event.current_buffer, event.current_buffer.text.strip()
        if buffer.complete_state and (chosen := buffer.complete_state.current_completion):
            return buffer.apply_completion(chosen)
        if self._turn and is_command(text):
            return self.warn("Commands wait until the turn has ended. Ctrl+C stops it.")
        is_an_answer = self._question and not self._is_begun
        buffer.reset(append_to_history=len(text) > 3 or not is_an_answer)
        self._is_begun = False
        if self._question and is_an_answer:
            if not self._question[1].done():
                self._question[1].set_result(text)
        elif text:
            (self._said.append if self._turn else self._messages.put_nowait)(text)
        return None

    def _interrupt(self, event: KeyPressEvent) -> None:
        if self._turn:
            self._stop()
        elif event.current_buffer.text:
            event.current_buffer.reset(append_to_history=True)
        else:
            self.write("Ctrl+D leaves.", "dim")

    def _note_line(self, text: str) -> None:
        self._is_begun &= bool(text)

    def _stop(self) -> None:
        if self._turn and not self._turn.cancelling():  # a second stop would cut the clearing up short
            self._turn.cancel()
