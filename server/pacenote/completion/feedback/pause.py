"""The user's pause or snooze."""

import asyncio
import math
import time
from collections.abc import Callable

from pacenote.status import StatusBoard


class Pause:
    def __init__(self, status: StatusBoard, on_end: Callable[[], None]) -> None:
        self._status = status
        self._on_end = on_end
        self._until = 0.0  # by the wall clock, which goes on while a laptop sleeps
        self._timer: asyncio.TimerHandle | None = None

    def start(self, seconds: float) -> None:
        """0 resumes, and infinity lasts until then."""
        self._until = time.time() + seconds
        if self._timer:
            self._timer.cancel()
        if 0 < seconds < math.inf:
            self._timer = asyncio.get_running_loop().call_later(seconds + 0.1, self._on_end)

    def report(self) -> str:
        """Updates the status, and gives its message. That is empty if there is no pause."""
        if self._until == math.inf:
            message = "Paused until you resume."
        elif self._until > time.time():
            message = time.strftime("Paused until %H:%M.", time.localtime(self._until))
        else:
            message = ""
        self._status.report("pause", "paused" if message else "ready", message)
        return message
