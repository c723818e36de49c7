"""The process that editors and commands share. It runs one model, and exits when nobody has used it for a while.

It prints its address, with two secrets: the key that each request needs, and a proof that it is this engine and not
some other program that has got its port. A client stays attached, and gets a `Report` whenever the state changes.
"""

import asyncio
import json
import os
import secrets
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from pacenote.errors import ModelError
from pacenote.models.embedded import runtime
from pacenote.models.embedded.allowance import Allowance
from pacenote.models.embedded.cores import thread_count
from pacenote.models.embedded.gateway import Gateway, Head
from pacenote.models.embedded.options import ATTACH, HOST, EngineOptions, Report

LINGER_SECONDS = 120  # after the last client has left, for the next command or a reloaded window
PATIENCE_SECONDS = 10  # for the first client, and for the start of a request
HUNG_SECONDS = 60
REFUSAL = b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Daemon:
    def __init__(self, options: EngineOptions) -> None:
        self._options = options
        self._key, self._proof = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self._threads = options.threads or thread_count()
        self._gateway = Gateway(Allowance.for_threads(self._threads))
        self._clients: dict[asyncio.StreamWriter, float] = {}  # and how long each lets it idle
        self._linger: float = PATIENCE_SECONDS
        self._state = Report("loading", f"Starting {options.name}.")
        self._port = 0  # llama.cpp's, while it is ready
        self._has_served = False
        self._answering = 0
        self._last_used = time.monotonic()
        self._changed = asyncio.Event()
        self._check: asyncio.Task[None] | None = None
        self._running: asyncio.Task[None] | None = None

    async def live(self, address_file: Path) -> None:
        with closing(await asyncio.start_server(self._connected, HOST, 0)) as listener:
            address = {"port": listener.sockets[0].getsockname()[1], "key": self._key, "proof": self._proof}
            print(json.dumps(address), flush=True)
            while (seconds := self._seconds_left()) > 0:
                self._changed.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), seconds)
        with suppress(OSError):
            if self._proof.encode() in address_file.read_bytes():  # or another has taken its place
                address_file.unlink()
        for client in self._clients:
            client.close()
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    def _seconds_left(self) -> float:
        if self._running and (self._running.done() or not (self._clients or self._has_served)):
            return 0  # it has failed, or nobody wants the download any more
        idle_seconds = max(self._clients.values(), default=self._linger)
        is_at_work = self._answering or (self._running and not self._port)
        return idle_seconds if is_at_work else self._last_used + idle_seconds - time.monotonic()

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            head = Head.parse(await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), PATIENCE_SECONDS))
            given = head.headers.get("authorization", "").removeprefix("Bearer ")
            if not secrets.compare_digest(given.encode(), self._key.encode()):
                writer.write(REFUSAL)
            elif head.path == ATTACH:
                await self._attend(float(head.headers["idle-seconds"]), reader, writer)
            elif self._port:
                self._answering += 1
                try:
                    await self._gateway.serve(head, reader, writer, self._port)
                finally:
                    self._answering -= 1
                    if self._check is None or self._check.done():
                        self._check = asyncio.create_task(self._end_if_hung(self._port))
                    self._touch()

    async def _attend(self, idle_seconds: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(f"{self._proof}\n{json.dumps(self._state)}\n".encode())
        self._clients[writer], self._linger = idle_seconds, min(idle_seconds, LINGER_SECONDS)
        if self._running is None:
            self._running = asyncio.create_task(self._run())
            self._running.add_done_callback(lambda _: self._changed.set())
        self._touch()
        try:
            await reader.read()
        finally:
            del self._clients[writer]
            self._touch()

    async def _end_if_hung(self, port: int) -> None:
        """Or each editor that tried it would keep it alive."""
        try:
            await asyncio.wait_for(runtime.is_healthy(port), HUNG_SECONDS)
        except TimeoutError:
            if self._running:
                self._running.cancel()
        await asyncio.sleep(PATIENCE_SECONDS)  # until the next check may start

    async def _run(self) -> None:
        try:
            await runtime.run(self._options, self._key, self._threads, self._report)
        except (ModelError, OSError) as error:
            self._report(Report("error", str(error)))

    def _report(self, report: Report) -> None:
        if report.kind == "listening":
            self._port, self._has_served = int(report.text), True
            return
        if report.kind != "notice":
            self._state, self._port = report, self._port if report.kind == "ready" else 0
        for client in self._clients:
            client.write(f"{json.dumps(report)}\n".encode())
        self._touch()

    def _touch(self) -> None:
        self._last_used = time.monotonic()
        self._changed.set()


def main() -> None:
    if sys.platform != "win32" and os.fork():  # an editor may end its server's children along with it
        os._exit(0)
    options, address_file = sys.argv[1:]

    async def live() -> None:
        await Daemon(EngineOptions(**json.loads(options))).live(Path(address_file))

    asyncio.run(live())
