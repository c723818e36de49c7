"""A canary's figures, from a file or from Prometheus."""

import json
import math
import os
import ssl
import time
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlsplit

import httpx

from pacenote.config.schema import CanarySettings
from pacenote.errors import ActionError, PacenoteError
from pacenote.models.http import client_for
from pacenote.pipeline.canary.policy import FIGURES, TRACKS, Metrics

MOST_BYTES, SECONDS = 1_000_000, 30
WITH_A_CODE = 'sum(rate(http_requests_total{track="$track",code!=""}[$window]))'


class NoDataError(PacenoteError):
    """Prometheus is down, which says nothing against the canary."""


def from_file(file: Path) -> Metrics:
    try:
        with file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise ActionError(f"{file} is larger than the limit of {MOST_BYTES:,} bytes.")
        whole = json.loads(content, object_pairs_hook=_by_lower_case)
    except OSError as error:
        raise ActionError(f"Cannot read {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ActionError(f"{file} is not valid JSON: {error}.") from None
    tracks = {track: whole.get(track) or {} for track in TRACKS} if isinstance(whole, dict) else {}
    if not tracks or not all(isinstance(figures, dict) for figures in tracks.values()):
        raise ActionError(f'{file} should hold {{"canary": {{…}}, "stable": {{…}}}}, each with {", ".join(FIGURES)}.')
    return {
        track: {name: _figure(f"{file}: {track}.{name}", figures.get(name)) for name in FIGURES}
        for track, figures in tracks.items()
    }


async def from_prometheus(url: str, settings: CanarySettings) -> Metrics:
    """Every query is for the same moment."""

    async def value(key: str, track: str, template: str = "") -> float | None:
        query = Template(template or getattr(settings, key)).safe_substitute(track=track, window=settings.window)
        series = await _query(client, url, {"query": query, "time": now}, key)
        if len(series) > 1:
            raise ActionError(f"canary.{key} gives {len(series)} series. Sum them into one.")
        return _figure(f"canary.{key}", series[0]) if series else None

    async def errors_of(track: str) -> float | None:
        """A counter that has never been raised has no series. But nor has one whose label is not the one we guess."""
        if (errors := await value("errors_query", track)) is not None:
            return errors
        is_guessed = "errors_query" not in settings.model_fields_set
        return None if is_guessed and await value("errors_query", track, WITH_A_CODE) is None else 0

    token, now, metrics = os.environ.get(settings.token_env, "").strip(), f"{time.time():.3f}", {}
    if not _is_an_address(url):
        raise ActionError("--prometheus should be an address such as http://127.0.0.1:9090.")
    if settings.token_env and not (token and token.isascii() and token.isprintable()):
        raise ActionError(f"${settings.token_env}, which canary.token_env names, is empty or not one line of ASCII.")
    async with client_for(
        url,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        timeout=SECONDS,
    ) as client:
        for track, label in zip(TRACKS, (settings.canary_track, settings.stable_track), strict=True):
            requests, errors, p99 = (
                await value("requests_query", label),
                await errors_of(label),
                await value("p99_query", label),
            )
            error_rate = min(errors / requests, 1) if requests and errors is not None else None
            metrics[track] = dict(zip(FIGURES, (requests, error_rate, p99), strict=True))
    return metrics


async def _query(client: httpx.AsyncClient, url: str, params: dict[str, str], key: str) -> list[str]:
    """No message names the address, which may hold a password."""
    try:
        response = await client.get(f"{url.rstrip('/')}/api/v1/query", params=params)
    except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
        raise NoDataError(f"Prometheus cannot be reached ({type(error).__name__}).") from None
    if response.status_code >= 500 or response.status_code == 429:
        raise NoDataError(f"Prometheus answered {response.status_code}.")
    try:
        answer = response.json()
        if answer["status"] != "success":
            raise ActionError(f"Prometheus refused canary.{key}: {answer['error']}")
        result = answer["data"]["result"]
        return [result[1]] if answer["data"]["resultType"] == "scalar" else [each["value"][1] for each in result]
    except (ValueError, LookupError, TypeError):
        remedy = "Check the address, canary.token_env, and that the query gives one number."
        raise ActionError(f"The answer to canary.{key} ({response.status_code}) is not a value. {remedy}") from None


def _is_an_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False


def _by_lower_case(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {key.strip().lower(): value for key, value in pairs}
    if len(found) < len(pairs):
        raise ValueError("a key stands twice in one object")
    return found


def _figure(name: str, given: Any) -> float | None:
    """Prometheus gives numbers as text, and NaN where it has nothing to divide by."""
    try:
        value = math.nan if given in (None, "") else float(str(given))
    except ValueError:
        raise ActionError(f"{name} should be a number such as 0.25, and is {json.dumps(given)[:40]}.") from None
    if value < 0 or (name.endswith("error_rate") and value > 1):
        hint = "Rates are fractions: 1% is 0.01." if value > 0 else "It cannot be negative."
        raise ActionError(f"{name} is {value:g}. {hint}")
    return value if math.isfinite(value) else None
