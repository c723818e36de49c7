"""GitHub's REST API, for one repository: pages, rate limits, and failures in the user's terms."""

import json
import os
import re
import time
from asyncio import sleep
from collections.abc import AsyncGenerator
from contextlib import suppress
from itertools import count
from typing import Any, Self
from urllib.parse import quote

import httpx

from pacenote.errors import ActionError, PacenoteError
from pacenote.models.base import Json
from pacenote.models.http import NETWORK_ERRORS, WEB_PAGE, client_for, is_web_page, opened, start_of

DEFAULT_URL = "https://api.github.com"
ACTIONS_BOT = "github-actions[bot]"
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28", "User-Agent": "pacenote"}
TRIES, SECONDS, LONGEST_WAIT = 4, 30, 120
SECONDARY_WAIT = 60  # what GitHub asks for where it names no time, and more each time that it recurs
MOST_PAGES, MOST_BYTES = 200, 64_000_000  # a job's log is the largest reply
REMEDIES = {
    401: "Check GITHUB_TOKEN.",
    403: "Check the token's permissions.",
    404: "Check GITHUB_REPOSITORY and the token's permissions.",
}


class GitHubError(PacenoteError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class GitHub:
    """A client, set up by the variables of GitHub Actions. Its paths are beneath /repos/OWNER/NAME."""

    def __init__(self) -> None:
        self.repository = os.environ.get("GITHUB_REPOSITORY", "").strip()
        self._url = (os.environ.get("GITHUB_API_URL") or DEFAULT_URL).rstrip("/")
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN", "")).strip()
        if not re.fullmatch(r"[\w-]+/[\w.-]+", self.repository, re.ASCII):
            raise ActionError("Set GITHUB_REPOSITORY to the repository's OWNER/NAME.")
        if not re.fullmatch(r"[!-~]+", token):
            raise ActionError("Set GITHUB_TOKEN to a token, such as the one that `gh auth token` prints.")
        self._client = client_for(
            self._url,
            headers=HEADERS | {"Authorization": f"Bearer {token}"},
            timeout=SECONDS,
            follow_redirects=True,  # httpx drops the token for another origin, such as that of a job's log
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()

    async def get(self, path: str) -> Json:
        return await self._object("GET", self._address(path))

    async def write(self, method: str, path: str, **body: object) -> Json:
        return await self._object(method, self._address(path), body)

    async def each(self, path: str, within: str = "", **query: str) -> AsyncGenerator[Json, None]:
        """Yields the items of every page of a list. Some lists are under the key `within`."""
        address = str(httpx.URL(self._address(path), params={"per_page": 100, **query}))
        for _ in range(MOST_PAGES):
            response, content = await self._send("GET", address)
            for item in self._parsed(content, list, within):
                yield item
            if not (address := response.links.get("next", {}).get("url", "")):
                return
            if not address.startswith(f"{self._url}/"):
                raise GitHubError(f"{self._url} names another server for the next page, which gets no token.")
        raise GitHubError(f"GitHub's list {path} passed the limit of {MOST_PAGES} pages.")

    async def download(self, path: str) -> bytes:
        return (await self._send("GET", self._address(path)))[1]

    async def target_of(self, ref: str) -> str | None:
        """The SHA behind "heads/NAME" or "tags/NAME". Asking for that one ref would give the 404 of a bad token."""
        refs = self._parsed(await self.download(f"/git/matching-refs/{quote(ref)}"), list)
        return next((each["object"]["sha"] for each in refs if each["ref"] == f"refs/{ref}"), None)

    async def login(self) -> str:
        """The login of the token's owner. A workflow's token may not ask, and is the bot's."""
        try:
            return str((await self._object("GET", f"{self._url}/user"))["login"])
        except GitHubError as error:
            if error.status != 403:
                raise
            return ACTIONS_BOT

    def _address(self, path: str) -> str:
        return f"{self._url}/repos/{self.repository}{path}"

    async def _object(self, method: str, address: str, body: Json | None = None) -> Json:
        _, content = await self._send(method, address, body)
        return dict(self._parsed(content, dict))

    async def _send(self, method: str, address: str, body: Json | None = None) -> tuple[httpx.Response, bytes]:
        """Sends a request, and retries it. A failed POST may have taken effect, so only a rate limit repeats one."""
        for tried in count(1):
            may_repeat = method != "POST" and tried < TRIES
            try:
                request = self._client.build_request(method, address, json=body)
                async with opened(self._client, request, SECONDS) as response:
                    content = await start_of(response, MOST_BYTES, SECONDS)
            except NETWORK_ERRORS as error:
                if not may_repeat:
                    raise GitHubError(f"Cannot reach {self._url} ({type(error).__name__}). Try again.") from None
                await sleep(tried)
                continue
            wait = _rate_limit(response, content, tried)
            if wait is None and (response.status_code < 500 or not may_repeat):
                break
            if wait is not None and (wait > LONGEST_WAIT or tried == TRIES):
                raise GitHubError(f"GitHub is limiting requests. Try again in {wait / 60 + 1:.0f} minutes.")
            await sleep(tried if wait is None else wait)
        asked, status = f"{method} {httpx.URL(address).path}", response.status_code
        if not response.is_success:
            said = f"GitHub answered {status} to {asked}{_detail(content)}."
            raise GitHubError(f"{said} {REMEDIES.get(status, '')}".strip(), status)
        if is_web_page(response, content):
            raise GitHubError(f"{self._url} answered with {WEB_PAGE}. Check GITHUB_API_URL, or sign in to the network.")
        if len(content) > MOST_BYTES:
            raise GitHubError(f"GitHub's answer to {asked} passed the limit of {MOST_BYTES:,} bytes.")
        return response, content

    def _parsed(self, content: bytes, shape: type, within: str = "") -> Any:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if isinstance(parsed := json.loads(content)[within] if within else json.loads(content), shape):
                return parsed
        raise GitHubError(f"{self._url} does not answer as GitHub does. Check GITHUB_API_URL.")


def _rate_limit(response: httpx.Response, content: bytes, tried: int) -> float | None:
    """The seconds to wait if the response is a rate limit, and otherwise None."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return SECONDARY_WAIT * tried if response.status_code == 429 or b"rate limit" in content.lower() else None


def _detail(content: bytes) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        refusal = json.loads(content)
        return f" ({': '.join([refusal['message'], *map(_cause, refusal.get('errors', []))])[:300]})"
    return ""


def _cause(error: Json | str) -> str:
    """Words one failed validation. Most come as a field and a code, with no message."""
    return error if isinstance(error, str) else error.get("message") or f"{error.get('field', '')} {error['code']}"
