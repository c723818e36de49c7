"""HTTP for every provider: proxies, certificates, streams of JSON, and failures in the user's terms."""

import ipaddress
import json
import re
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx
import truststore

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, ModelLoadingError, ModelUnreachableError, PromptTooLongError
from pacenote.models.base import Event, Finish, Json
from pacenote.models.keys import Key

CONNECT_SECONDS = 5
LONGEST_PAUSE_SECONDS = 300
MAX_LINE_BYTES = 1_000_000
TOO_LONG = re.compile(r"exceed_context_size|context[ _](?:length|window|size)|prompt is too long", re.IGNORECASE)


class RefusedError(ModelError):
    def __init__(self, message: str, status: int, retry_after: float = 0) -> None:
        super().__init__(message, retry_after=retry_after)
        self.status = status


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


class Endpoint:
    def __init__(self, url: str, settings: ModelSettings, key: Key, headers: dict[str, str] | None = None) -> None:
        self.url = url
        self._settings = settings
        self._key = key
        # llama-server drops a connection after a stream without saying so, which would fail the next request.
        kept_alive = 0 if settings.provider in ("llamacpp", "embedded") or is_loopback(url) else 4
        timeout = httpx.Timeout(settings.timeout_seconds, connect=CONNECT_SECONDS)
        limits = httpx.Limits(max_keepalive_connections=kept_alive)
        self._client = client_for(url, headers=headers, timeout=timeout, limits=limits)

    async def close(self) -> None:
        await self._client.aclose()

    async def json(self, path: str, body: Json | None = None) -> Json:
        """GET, or POST if there is a body."""
        async with self._exchange(path, body) as response:
            return self._parse(await response.aread())

    async def stream(self, path: str, body: Json, read: Callable[[Json], list[Event]]) -> AsyncGenerator[Event, None]:
        """Events from server-sent events or JSON lines. An answer that never finishes is an error."""
        finish = None
        async with self._exchange(path, body) as response:
            async for line in self._lines(response):
                payload = line.removeprefix(b"data:").strip()
                if payload == b"[DONE]":
                    finish = finish or Finish()
                elif payload and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                    for event in self._read(read, self._parse(payload)):
                        if isinstance(event, Finish):
                            finish = event
                        else:
                            yield event
        if finish is None:
            raise self._cut_off()
        yield finish

    async def _lines(self, response: httpx.Response) -> AsyncIterator[bytes]:
        # httpx's own aiter_lines also breaks at U+2028 and form feeds, which JSON strings may hold.
        pending = b""
        async for chunk in response.aiter_bytes():
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                yield line
            if len(pending) > MAX_LINE_BYTES:
                raise self._not_understood()
        if pending.rstrip().endswith((b"}", b"[DONE]")):
            yield pending

    @asynccontextmanager
    async def _exchange(self, path: str, body: Json | None) -> AsyncIterator[httpx.Response]:
        key = await self._key.get()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        method = "GET" if body is None else "POST"
        try:
            async with self._client.stream(method, self.url + path, json=body, headers=headers) as response:
                if not response.is_success:
                    await response.aread()
                    raise self._refusal(response.status_code, response.text, response.headers.get("retry-after", ""))
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            raise self._unreachable(error) from None

    def _parse(self, payload: bytes) -> Json:
        try:
            message = json.loads(payload.decode(errors="replace"))
        except ValueError:
            raise self._not_understood() from None
        if not isinstance(message, dict):
            raise self._not_understood()
        if message.get("error"):
            raise self._refusal(500, json.dumps(message), "")
        return message

    def _read(self, read: Callable[[Json], list[Event]], message: Json) -> list[Event]:
        try:
            return read(message)
        except (LookupError, TypeError, AttributeError):
            raise self._not_understood() from None

    def _not_understood(self) -> ModelError:
        return ModelError(f"{self.url} does not answer as {self._settings.provider} does. Check url and provider.")

    def _cut_off(self) -> ModelError:
        return ModelUnreachableError(f"{self.url} broke off in mid-answer. Try again; if it recurs, see its log.")

    def _unreachable(self, error: Exception) -> ModelError:
        if "certificate" in str(error).lower():
            remedy = "Add its authority to the system's certificates, or name it in SSL_CERT_FILE."
            return ModelError(f"The certificate of {self.url} is not trusted. {remedy}")
        if isinstance(error, httpx.ProxyError):
            return ModelError(f"The proxy refused the connection to {self.url}. Check HTTPS_PROXY and NO_PROXY.")
        if isinstance(error, httpx.ReadTimeout | httpx.WriteTimeout):
            seconds = self._settings.timeout_seconds
            return ModelUnreachableError(
                f"{self.url} was silent for {seconds:g} s. Use a smaller model, or raise timeout_seconds."
            )
        if isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError):
            return self._cut_off()
        remedy = "Start the model server, or correct url." if is_loopback(self.url) else "Check url, network and proxy."
        return ModelUnreachableError(f"Cannot connect to {self.url}. {remedy}")

    def _refusal(self, status: int, body: str, retry_after: str) -> ModelError:
        detail = " ".join(self._key.redact(_detail(body)).split())[:200].rstrip(".")
        if status in (401, 403):  # without the detail: vendors quote part of the key in it
            self._key.forget()
            return RefusedError(f"{self.url} refused the API key ({status}). {self._key.remedy}", status, 5)
        if status == 429:
            remedy = "That passes by itself; if not, check the account's quota."
            return RefusedError(f"{self.url} is rate-limiting requests. {remedy}", status, _seconds(retry_after, 5))
        if status == 503 and "loading" in body.lower():
            return ModelLoadingError(f"{self.url} is loading its model. It answers when that is done.")
        if TOO_LONG.search(body):
            return PromptTooLongError(f"The prompt is too long for {self.url}. Lower completion.prompt_tokens.")
        if status == 404 and self._settings.provider == "ollama":
            remedy = f"Run `ollama pull {self._settings.name}`, or correct name and url."
        elif status >= 500:
            remedy = "Try again; if it recurs, see the server's log or status page."
        else:
            remedy = "Check the model's url, name and format."
        message = f"{self.url} answered {status}{f' ({detail})' if detail else ''}. {remedy}"
        return RefusedError(message, status, _seconds(retry_after, 0))


def _detail(body: str) -> str:
    with suppress(ValueError):
        found = json.loads(body)
        for key in ("error", "detail", "message"):
            found = found.get(key, found) if isinstance(found, dict) else found
        return str(found)
    return "" if body.lstrip().startswith("<") else body


def _seconds(retry_after: str, default: float) -> float:
    seconds = default
    with suppress(ValueError):
        is_number = retry_after.replace(".", "", 1).isdigit()
        seconds = float(retry_after) if is_number else parsedate_to_datetime(retry_after).timestamp() - time.time()
    return min(max(seconds, 0), LONGEST_PAUSE_SECONDS)
