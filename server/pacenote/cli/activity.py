"""What the agent is doing right now, as the few lines that a terminal keeps redrawing."""

import time

from rich.cells import chop_cells

from pacenote import inert
from pacenote.agent.events import AgentEvent, Answered, Calling, Ended, Observed, Printing, Saying, Waiting
from pacenote.agent.steps import tail_of

SPINNER, FRAMES_A_SECOND = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏", 8
MOST_CHARACTERS = 4000  # of an answer's end; more would not fit a screen


class Activity:
    def __init__(self) -> None:
        self.label, self._since = "", 0.0
        self._words, self._output = "", list[str]()

    def begin(self, label: str) -> None:
        self.label, self._since, self._words, self._output = label, time.monotonic(), "", []

    def note(self, event: AgentEvent) -> None:
        match event:
            case Waiting(reason):
                self.begin(reason)
            case Calling(title):
                self.begin("Running" if title.startswith("run ") else "Working")
            case Saying(text):
                self._words = text[-MOST_CHARACTERS:]
            case Printing():
                self._output = tail_of(event)
            case Answered() | Observed():
                self.begin("Working")
            case Ended():
                self.begin("")

    def lines(self, columns: int, rows: int) -> list[str]:
        """They are inert, and take at most half of the screen. The last says what is being waited for."""

        def wrapped(line: str) -> list[str]:
            return chop_cells(line.expandtabs(4), max(columns - 1, 1)) or [""]

        seconds, words = time.monotonic() - self._since, inert.plain(self._words.strip())
        said = [part for line in words.split("\n") for part in wrapped(line)] if words else []
        status = f"{SPINNER[int(seconds * FRAMES_A_SECOND) % len(SPINNER)]} {inert.plain(self.label)}, {seconds:.0f} s"
        cut = (wrapped(line)[0] for line in (*(f"  {line}" for line in self._output), status))
        return [*said, *cut][-max(rows // 2, 1) :] if self.label else []
