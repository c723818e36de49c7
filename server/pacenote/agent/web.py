"""Fetches from public addresses only. The address that was checked is the one connected to, at every redirect."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.request import getproxies, proxy_bypass

import httpx
import truststore

from pacenote import __version__
from pacenote.errors import ActionError
from pacenote.models.http import start_of

MOST_BYTES, MOST_REDIRECTS, SECONDS = 2_000_000, 5, 30
HEADERS = {
    "Accept": "text/markdown, text/plain;q=0.9, text/html;q=0.8, application/json;q=0.7, */*;q=0.1",
    "Accept-Encoding": "identity",
    "User-Agent": f"Pacenote/{__version__}",
}
# IPv6 addresses that end in an IPv4 one.
EMBEDDING = tuple(map(ipaddress.ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "::/96")))
Resolve = Callable[[str], Awaitable[list[str]]]


@dataclass(frozen=True)
class WebPage:
    url: httpx.URL
    status: int
    kind: str  # its media type
    text: str
    is_cut: bool


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in EMBEDDING):
            address = ipaddress.IPv4Address(address.packed[-4:])
        elif address.sixtofour or address.teredo or address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


@dataclass(frozen=True)
class Web:
    resolve: Resolve = resolve
    transport: httpx.AsyncBaseTransport | None = None

    async def get(self, address: str, approve: Callable[[httpx.URL], Awaitable[None]]) -> WebPage:
        """Fetches a page. `approve` comes before even the look-up of a host, since a name can carry data too."""
        url = _parsed(address)
        for _ in range(MOST_REDIRECTS + 1):
            with suppress(ValueError):
                _refuse_private(url, [url.host])
            await approve(url)
            try:
                addresses = await self.resolve(url.raw_host.decode())
            except (OSError, UnicodeError):
                raise ActionError(f"The host {url.host} was not found.") from None
            _refuse_private(url, addresses)
            page = await self.exchange(url, addresses[0])
            if isinstance(page, WebPage):
                return page
            url = page
        raise ActionError(f"{address} redirects more than {MOST_REDIRECTS} times.")

    async def exchange(self, url: httpx.URL, address: str = "") -> WebPage | httpx.URL:
        """Sends one unchecked request, and returns the page or its new address. A proxy resolves the host itself."""
        has_proxy = not self.transport and {url.scheme, "all"} & getproxies().keys() and not proxy_bypass(url.host)
        target = url.copy_with(host=address) if address and not has_proxy else url
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        headers, name = HEADERS | {"Host": url.netloc.decode()}, {"sni_hostname": url.raw_host.decode()}
        try:
            async with (
                asyncio.timeout(SECONDS),
                httpx.AsyncClient(transport=self.transport, verify=context, trust_env=bool(has_proxy)) as client,
                client.stream("GET", target, headers=headers, extensions=name, timeout=None) as response,
            ):
                if response.has_redirect_location:
                    return _parsed(str(url.join(response.headers["location"])))
                return await _read(url, response)
        except TimeoutError:
            raise ActionError(f"{url.host} took over {SECONDS} s.") from None
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            raise ActionError(f"Cannot fetch from {url.host}: {error or type(error).__name__}.") from None


async def _read(url: httpx.URL, response: httpx.Response) -> WebPage:
    if response.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip"):
        raise ActionError(f"{url.host} packs its answer in a way that could grow without bound.")
    body = await start_of(response, MOST_BYTES, SECONDS)
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    text = body[:MOST_BYTES].decode(response.encoding or "utf-8", "replace")
    return WebPage(url, response.status_code, kind, text, len(body) > MOST_BYTES)


def _parsed(address: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(address.strip())
        if url.scheme in ("http", "https") and url.host and not url.userinfo:
            return url
    raise ActionError(f"{address} is no http or https address without a password.")


def _refuse_private(url: httpx.URL, addresses: list[str]) -> None:
    if not (addresses and all(map(is_public, addresses))):
        raise ActionError(f"{url.host} is not a public address, so it is never fetched.")
