"""Serves on standard input and output. pygls's own reader makes six trips to a thread for each keystroke."""

import asyncio
import os
import sys
import threading
from contextlib import suppress

from pygls.io_ import StdoutWriter, run_async

from pacenote.children import take_input
from pacenote.lsp.server import Server


class _YieldingReader(asyncio.StreamReader):
    async def readexactly(self, n: int) -> bytes:
        await asyncio.sleep(0)  # a request's handler must see the text as it is before the next edit
        return await super().readexactly(n)


class _Writer(StdoutWriter):
    def write(self, data: bytes) -> None:
        with suppress(OSError):  # the editor is gone, which must not cut short the clearing up
            super().write(data)


def serve_stdio(server: Server) -> None:
    server.protocol.set_writer(_Writer(sys.stdout.buffer))
    with suppress(KeyboardInterrupt, asyncio.IncompleteReadError):
        asyncio.run(_read_messages(server))
    sys.exit(server.protocol.exit_code)


async def _read_messages(server: Server) -> None:
    loop, reader, descriptor = asyncio.get_running_loop(), _YieldingReader(), take_input()

    def pump() -> None:
        with suppress(RuntimeError):  # the loop has closed
            while chunk := os.read(descriptor, 2**16):
                loop.call_soon_threadsafe(reader.feed_data, chunk)
            loop.call_soon_threadsafe(reader.feed_eof)

    threading.Thread(target=pump, daemon=True).start()
    try:
        await run_async(server.protocol.exiting, reader, server.protocol, error_handler=server.report_server_error)
    finally:
        await server.on_exit()
