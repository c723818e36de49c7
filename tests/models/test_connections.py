"""However a request ends, its connection does not outlast it. One that did would keep the engine writing."""

import asyncio
from contextlib import aclosing, suppress

import pytest

from pacenote.config.schema import ModelSettings
from pacenote.models import endpoint
from pacenote.models.base import Piece
from pacenote.models.keys import ApiKey

HEAD = b"HTTP/1.1 200 OK\r\nSet-Cookie: replica=2\r\n"
TURNS = 30  # of the event loop; a request has its first piece in about half as many


class Listener:
    """Answers a GET whole, and never finishes the answer to a POST."""

    def __init__(self):
        self.connections, self.requests = [], []

    async def serve(self, reader, writer):
        self.connections.append(asyncio.current_task())
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                self.requests.append(await reader.readuntil(b"\r\n\r\n"))
                is_whole = self.requests[-1].startswith(b"GET")
                writer.write(HEAD + (b"Content-Length: 2\r\n\r\n{}" if is_whole else b"\r\ndata: {}\n\n"))
        writer.close()

    async def count_open(self):
        return len((await asyncio.wait(self.connections, timeout=5))[1])


@pytest.fixture
async def listener():
    listener = Listener()
    server = await asyncio.start_server(listener.serve, "127.0.0.1", 0)
    listener.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    yield listener
    server.close()


@pytest.fixture
async def hosted(listener, monkeypatch):
    """Its connections are kept between requests, as a distant server's are."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(endpoint, "is_loopback", lambda _: False)
    settings = ModelSettings(provider="openai", name="m", url=listener.url)
    made = endpoint.Endpoint(listener.url, settings, ApiKey(settings))
    yield made
    await made.close()


async def read(hosted, *, has_enough):
    async with aclosing(hosted.stream("/", {}, lambda _: [Piece("a")])) as events:
        async for _ in events:
            if has_enough:
                break


@pytest.mark.parametrize("has_enough", [False, True])
@pytest.mark.parametrize("cancels", [1, 2, 3])
async def test_a_cancel_at_any_moment_closes_the_connection(has_enough, cancels, listener, hosted):
    for turns in range(TURNS):
        task = asyncio.create_task(read(hosted, has_enough=has_enough))
        for turn in range(turns + cancels):
            if turn >= turns:
                task.cancel()
            await asyncio.sleep(0)
        await asyncio.wait([task])
    assert listener.requests
    assert await listener.count_open() == 0


async def test_whole_requests_share_a_connection_until_the_end(listener, hosted):
    for _ in range(3):
        await hosted.ask("/", None, dict)
    assert len(listener.connections) == 1
    await hosted.close()
    assert await listener.count_open() == 0


async def test_a_load_balancers_cookie_outlasts_a_request_that_was_cut_short(listener, hosted):
    await read(hosted, has_enough=True)
    await hosted.ask("/", None, dict)
    assert b"replica=2" in listener.requests[-1]
