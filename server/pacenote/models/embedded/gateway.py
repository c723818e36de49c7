"""Passes requests on to llama.cpp, and drops work in advance whenever something else should run.

A dropped request's connection is closed, which stops llama.cpp too. It keeps what it has read so far.
"""

import asyncio
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from pacenote.models.embedded.allowance import SAMPLE_SECONDS, Allowance
from pacenote.models.embedded.options import HOST, IN_ADVANCE

BLOCK = 2**16
CLOSING_SECONDS = 0.05  # in which the request that the same editor has just closed is seen to end


@dataclass(frozen=True)
class Head:
    """The start of an HTTP request."""

    method: str
    path: str
    headers: dict[str, str]

    @classmethod
    def parse(cls, head: bytes) -> Self:
        """Raises ValueError."""
        first, *lines = head.decode("latin-1").strip().split("\r\n")
        method, path, _ = first.split(" ")
        fields = (line.partition(":") for line in lines)
        return cls(method, path, {name.lower(): value.strip() for name, _, value in fields})

    def forwarded(self) -> bytes:
        """One request a connection, so that none gets past the gateway."""
        fields = (f"{name}: {value}" for name, value in (self.headers | {"connection": "close"}).items())
        return "\r\n".join([f"{self.method} {self.path.removeprefix(IN_ADVANCE)} HTTP/1.1", *fields, "", ""]).encode(
            "latin-1"
        )


class Gateway:
    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._awaited: set[asyncio.Task[None]] = set()  # answers that a user is waiting for
        self._in_advance: asyncio.Task[None] | None = None

    async def serve(self, head: Head, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, port: int) -> None:
        """Returns once either side has closed, or the request has been dropped."""
        runs_the_model, is_in_advance = "/completion" in head.path, head.path.startswith(IN_ADVANCE)
        if runs_the_model and is_in_advance and not await self._has_room():
            return
        exchange = asyncio.create_task(_exchange(head, reader, writer, port))
        if runs_the_model:
            if self._in_advance:
                self._in_advance.cancel()
            if is_in_advance:
                self._in_advance = exchange
            else:
                self._awaited.add(exchange)
                exchange.add_done_callback(self._awaited.discard)
        try:
            while not (await asyncio.wait([exchange], timeout=SAMPLE_SECONDS))[0]:
                if exchange is self._in_advance:
                    self._allowance.update(was_working=True)
                    if not self._allowance.is_granted:
                        return
        finally:
            exchange.cancel()
            if runs_the_model and is_in_advance:
                self._allowance.update(was_working=True)

    async def _has_room(self) -> bool:
        if self._awaited:
            await asyncio.wait(self._awaited, timeout=CLOSING_SECONDS)
        self._allowance.update(was_working=False)
        return not self._awaited and self._allowance.is_granted


async def _exchange(head: Head, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, port: int) -> None:
    try:
        answer, request = await asyncio.open_connection(HOST, port)
    except OSError:  # it has crashed, which the daemon is about to see
        return
    with closing(request):
        request.write(head.forwarded())
        copying = [asyncio.create_task(_copy(reader, request)), asyncio.create_task(_copy(answer, writer))]
        try:
            await asyncio.wait(copying, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in copying:
                task.cancel()


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    try:
        while block := await source.read(BLOCK):
            target.write(block)
            await target.drain()
    except OSError:
        return
