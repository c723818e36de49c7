"""What all of Pacenote's HTTP clients share: proxies, certificates, and bounds on the size and time of a reply."""

import asyncio
import codecs
import ipaddress
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import urlsplit

import httpx
import truststore

from pacenote.errors import ModelError

NETWORK_ERRORS = (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, TimeoutError)
SLOWEST_DOWNLOAD = 50_000  # bytes a second
UNKNOWN_MODEL = re.compile(
    r"^model: |(?:invalid|unknown|not a valid|no such) model|supported (?:API )?model names|no endpoints found"
    r"|(?:model|deployment)\b.{0,100}(?:not found|(?:not|n't) exist"
    r"|(?:been|is|was) (?:deprecated|retired|shut)|no longer)",
    re.IGNORECASE,
)
WEB_PAGE = "a web page (HTML), such as a sign-in page or a proxy's"


class RefusedError(ModelError):
    def __init__(
        self, message: str, status: int, retry_after: float = 0, may_pass: bool | None = None, detail: str = ""
    ) -> None:
        """`may_pass` is what the server says about trying again. If it says nothing, the status decides."""
        super().__init__(message, retry_after=retry_after)
        self.status = status
        self.detail = detail  # the server's own words
        self.may_pass = (status in (408, 409, 429) or status >= 500) if may_pass is None else may_pass

    @property
    def is_about_the_model(self) -> bool:
        """The server does not know it, or no longer does."""
        return self.status in (400, 404, 410) and bool(UNKNOWN_MODEL.search(self.detail))


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def client_for(url: str, **options: Any) -> httpx.AsyncClient:
    """Makes a client with the system's certificates, and its proxy unless the address is on this machine."""
    try:
        verify = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx.AsyncClient(verify=verify, trust_env=not is_loopback(url), **options)
    except (ValueError, httpx.InvalidURL):  # their text may hold the proxy's password
        raise ModelError("The proxy's address is not valid. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.") from None


class Clients:
    """Lends each request a client of its own, and closes that if the request is cut short.

    A client that is cancelled while it connects or hangs up forgets to close the socket, and the model writes on.
    """

    def __init__(self, url: str, **options: Any) -> None:
        self._make = partial(client_for, url, cookies=CookieJar(), **options)  # a load balancer may route by cookie
        self._idle = [self._make()]
        self._lent: set[httpx.AsyncClient] = set()

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[httpx.AsyncClient]:
        self._lent.add(client := self._idle.pop() if self._idle else self._make())
        try:
            yield client
        except BaseException:
            await asyncio.shield(client.aclose())
            raise
        finally:
            self._lent.remove(client)
        if not client.is_closed:
            self._idle.append(client)

    async def close(self) -> None:
        clients, self._idle = [*self._idle, *self._lent], []
        for client in clients:
            await client.aclose()


@asynccontextmanager
async def opened(client: httpx.AsyncClient, request: httpx.Request, seconds: float) -> AsyncIterator[httpx.Response]:
    """Yields the response once its headers are in. httpx's own timeout restarts at each byte, so it is not used."""
    async with asyncio.timeout(seconds):
        response = await client.send(request, stream=True)
    async with aclosing(response):
        yield response


async def start_of(response: httpx.Response, most_bytes: int, seconds: float) -> bytes:
    """Reads the body, up to one byte past `most_bytes`. A large one gets more time as it comes."""
    body, deadline = bytearray(), asyncio.get_running_loop().time() + seconds
    async with asyncio.timeout_at(deadline) as clock:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > most_bytes:
                break
            clock.reschedule(deadline + len(body) / SLOWEST_DOWNLOAD)
    return bytes(body[: most_bytes + 1])


def is_web_page(response: httpx.Response, body: bytes) -> bool:
    """Whether the body is HTML. Some servers label everything so, so the label does not count for JSON."""
    first = body.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    return first == b"<" or (first not in (b"{", b"[") and "html" in response.headers.get("content-type", "").lower())
