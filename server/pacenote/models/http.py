"""What all of Pacenote's HTTP clients share: proxies, certificates, and a bound on what is read."""

import asyncio
import ipaddress
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import urlsplit

import httpx
import truststore

from pacenote.errors import ModelError

NETWORK_ERRORS = (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError)


class RefusedError(ModelError):
    def __init__(self, message: str, status: int, retry_after: float = 0, may_pass: bool | None = None) -> None:
        """`may_pass` is what the server says about trying again. If it says nothing, the status decides."""
        super().__init__(message, retry_after=retry_after)
        self.status = status
        self.may_pass = (status in (408, 409, 429) or status >= 500) if may_pass is None else may_pass


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def client_for(url: str, **options: Any) -> httpx.AsyncClient:
    """With the system's certificates, and its proxy unless the address is on this machine."""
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


async def start_of(response: httpx.Response, most_bytes: int) -> bytes:
    """The body, or if it is longer than that, one byte more."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > most_bytes:
            break
    return bytes(body[: most_bytes + 1])
