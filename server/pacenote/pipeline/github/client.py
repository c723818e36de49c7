"""GitHub's REST API, for one repository: pages, rate limits, and failures in the user's terms."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any, Self

import httpx

from pacenote.errors import ActionError, PacenoteError
from pacenote.models.base import Json
from pacenote.models.http import client_for

DEFAULT_URL = "https://api.github.com"
ACTIONS_BOT = "github-actions[bot]"
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "pacenote"}
TRIES, SECONDS, LONGEST_WAIT = 4, 30, 120
SECONDARY_WAIT = 60  # what GitHub asks for where it names no time
REMEDIES = {
    401: "Check GITHUB_TOKEN.",
    403: "Check the token's permissions.",
    404: "Check GITHUB_REPOSITORY and the token's permissions.",
}


class GitHubError(PacenoteError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def token() -> str:
    return (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()


class GitHub:
    """Set up by the variables of GitHub Actions. A path is one beneath /repos/OWNER/NAME."""

    def __init__(self) -> None:
        self.repository = os.environ.get("GITHUB_REPOSITORY", "").strip()
        self._url = (os.environ.get("GITHUB_API_URL") or DEFAULT_URL).rstrip("/")
        if not re.fullmatch(r"[\w-]+/[\w.-]+", self.repository, re.ASCII):
            raise ActionError("Set GITHUB_REPOSITORY to the repository's OWNER/NAME.")
        if not re.fullmatch(r"[!-~]+", token()):
            raise ActionError("Set GITHUB_TOKEN to a token, such as the one that `gh auth token` prints.")
        self._client = client_for(
            self._url,
            headers=HEADERS | {"Authorization": f"Bearer {token()}"},
            timeout=SECONDS,
            follow_redirects=True,  # httpx drops the token for another origin, such as that of a job's log
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def get(self, path: str) -> Any:
        return self._json(await self._send("GET", self._address(path)))

    async def write(self, method: str, path: str, **body: object) -> Json:
        made: Json = self._json(await self._send(method, self._address(path), body))
        return made

    async def each(self, path: str, within: str = "", **query: str) -> AsyncGenerator[Json, None]:
        """Of every page. Some lists stand `within` an object."""
        address: str | None = str(httpx.URL(self._address(path), params={"per_page": 100, **query}))
        while address:
            if not address.startswith(f"{self._url}/"):
                raise GitHubError(f"{self._url} names another server for the next page, which gets no token.")
            response = await self._send("GET", address)
            page = self._json(response)
            for item in page[within] if within else page:
                yield item
            address = response.links.get("next", {}).get("url")

    async def download(self, path: str) -> bytes:
        return (await self._send("GET", self._address(path))).content

    async def login(self) -> str:
        """The token's own. That of a workflow may not ask."""
        try:
            return str(self._json(await self._send("GET", f"{self._url}/user"))["login"])
        except GitHubError as error:
            if error.status != 403:
                raise
            return ACTIONS_BOT

    def _address(self, path: str) -> str:
        return f"{self._url}/repos/{self.repository}{path}"

    async def _send(self, method: str, address: str, body: Json | None = None) -> httpx.Response:
        """A POST that failed may still have taken effect, so only a rate limit has it sent again."""
        for tried in range(1, TRIES + 1):
            try:
                response = await self._client.request(method, address, json=body)
            except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
                raise GitHubError(f"Cannot reach {self._url} ({type(error).__name__}). Try again.") from None
            if response.is_success:
                return response
            wait = _rate_limit(response)
            if wait is not None and (wait > LONGEST_WAIT or tried == TRIES):
                raise GitHubError(f"GitHub is limiting requests. Try again in {wait / 60 + 1:.0f} minutes.")
            if wait is None and (response.status_code < 500 or method == "POST" or tried == TRIES):
                break
            await asyncio.sleep(tried if wait is None else wait)
        said = f"GitHub answered {response.status_code} to {method} {httpx.URL(address).path}{_detail(response)}."
        raise GitHubError(f"{said} {REMEDIES.get(response.status_code, '')}".strip(), response.status_code)

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise GitHubError(f"{self._url} does not answer as GitHub does. Check GITHUB_API_URL.") from None


def _rate_limit(response: httpx.Response) -> float | None:
    """The seconds to wait, if that is what the refusal is."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return SECONDARY_WAIT if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _detail(response: httpx.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        refusal = response.json()
        causes = [each.get("message", "") if isinstance(each, dict) else each for each in refusal.get("errors", [])]
        return f" ({': '.join(filter(None, [refusal['message'], *causes]))[:300]})"
    return ""
