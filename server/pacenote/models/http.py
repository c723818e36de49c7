"""What all of Pacenote's HTTP clients share: proxies, certificates, and a bound on what is read."""

import ipaddress
import ssl
from contextlib import suppress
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


async def start_of(response: httpx.Response, most_bytes: int) -> bytes:
    """The body, or if it is longer than that, one byte more."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > most_bytes:
            break
    return bytes(body[: most_bytes + 1])
