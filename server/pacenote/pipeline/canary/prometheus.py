"""Prometheus's API for instant queries. No message names the address, which may hold a password."""

import json
import os
import time
from contextlib import suppress
from urllib.parse import urlsplit

from pacenote.errors import ActionError, PacenoteError
from pacenote.models.base import Json
from pacenote.models.http import NETWORK_ERRORS, WEB_PAGE, client_for, is_web_page, opened, start_of

MOST_BYTES, SECONDS, LONGEST_DETAIL = 1_000_000, 30, 300


class NoDataError(PacenoteError):
    """Prometheus is down or has only part of the data, which says nothing against the canary."""


class Prometheus:
    """A client whose queries are all for the same moment."""

    def __init__(self, url: str, token_env: str) -> None:
        token = os.environ.get(token_env, "").strip()
        if not _is_an_address(url):
            raise ActionError("--prometheus should be an address such as http://127.0.0.1:9090.")
        if token_env and not (token and token.isascii() and token.isprintable()):
            raise ActionError(f"${token_env}, which canary.token_env names, is empty or not one line of ASCII.")
        self._address, self._now = f"{url.rstrip('/')}/api/v1/query", f"{time.time():.3f}"
        self._client = client_for(url, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=SECONDS)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def value(self, query: str, setting: str) -> str | None:
        """The query's one value, or None if there is no such series. `setting` is where the query comes from."""
        try:
            request = self._client.build_request("GET", self._address, params={"query": query, "time": self._now})
            async with opened(self._client, request, SECONDS) as response:
                content = await start_of(response, MOST_BYTES, SECONDS)
        except NETWORK_ERRORS as error:
            raise NoDataError(f"Prometheus cannot be reached ({type(error).__name__}).") from None
        if response.status_code >= 500 or response.status_code == 429:
            raise NoDataError(f"Prometheus answered {response.status_code}.")
        if response.is_success and is_web_page(response, content):
            raise ActionError(f"Prometheus answered with {WEB_PAGE}. Check the address and canary.token_env.")
        if len(content) > MOST_BYTES:
            raise ActionError(f"The answer to {setting} passed the limit of {MOST_BYTES:,} bytes. Sum its series.")
        try:
            return _value_in(json.loads(content), setting)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            remedy = "Check the address, canary.token_env, and that the query gives one number."
            raise ActionError(f"The answer to {setting} ({response.status_code}) is not a value. {remedy}") from None


def _value_in(answer: Json, setting: str) -> str | None:
    if answer["status"] != "success":
        raise ActionError(f"Prometheus refused {setting}: {answer['error'][:LONGEST_DETAIL]}")
    # A warning means that data was left out, and missing errors would count as none. Some versions list advice here.
    if gaps := [each for each in answer.get("warnings") or () if not each.startswith("PromQL info")]:
        raise NoDataError(f"Prometheus warns that its answer to {setting} is not whole: {gaps[0][:LONGEST_DETAIL]}")
    match answer["data"]:
        case {"resultType": "vector", "result": []}:
            return None
        case {"resultType": "vector", "result": [{"value": [_, value]}]}:
            return str(value)
        case {"resultType": "scalar", "result": [_, value]}:
            return str(value)
        case {"resultType": "vector", "result": [_, _, *_] as series}:
            raise ActionError(f"{setting} gives {len(series)} series. Sum them into one.")
    raise ValueError("a range, a histogram or a text")


def _is_an_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False
