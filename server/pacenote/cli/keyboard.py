"""Reads an answer from a terminal, where no line editor is running."""

import asyncio
import os
import select
import sys
import threading
from contextlib import suppress

PASTE_SECONDS = 0.02


async def read_line() -> str:
    loop, typed = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def wait() -> None:  # in a daemon, so that Ctrl+C need not wait for Enter
        with suppress(OSError, RuntimeError):
            loop.call_soon_threadsafe(typed.put_nowait, _typed())

    threading.Thread(target=wait, daemon=True).start()
    return (await typed.get()).decode(errors="replace").strip()


def drop_typed() -> None:
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _typed() -> bytes:
    """Reads one line, or a whole paste: lines that come in a burst, up to the next Enter."""
    if sys.platform == "win32":  # `os.read` would give the console's code page, where this gives UTF-8
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as console:
            return console.read(2**16)

    def has_more() -> bool:
        return bool(select.select([sys.stdin], [], [], PASTE_SECONDS)[0])

    text, is_pasting = os.read(sys.stdin.fileno(), 2**16), False
    while text and ((is_burst := has_more()) or is_pasting) and (line := os.read(sys.stdin.fileno(), 2**16)):
        text, is_pasting = text + line, is_burst
    return text
