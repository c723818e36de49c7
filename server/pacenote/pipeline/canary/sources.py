"""A canary's figures, from a file or from Prometheus."""

import json
import math
from contextlib import aclosing
from pathlib import Path
from string import Template
from typing import Any

from pacenote.config.schema import CanarySettings
from pacenote.errors import ActionError, trying_to
from pacenote.pipeline.canary.policy import FIGURES, TRACKS, Metrics
from pacenote.pipeline.canary.prometheus import Prometheus

MOST_BYTES = 1_000_000
WITH_A_CODE = 'sum(rate(http_requests_total{track="$track",code!=""}[$window]))'


def from_file(file: Path) -> Metrics:
    with trying_to(f"read {file}"), file.open("rb") as stream:
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ActionError(f"{file} is larger than the limit of {MOST_BYTES:,} bytes.")
    try:
        whole = json.loads(content, object_pairs_hook=_by_lower_case)
    except (ValueError, RecursionError) as error:
        raise ActionError(f"{file} is not valid JSON: {error}.") from None
    tracks = {track: whole.get(track) or {} for track in TRACKS} if isinstance(whole, dict) else {}
    if not tracks or not all(isinstance(figures, dict) for figures in tracks.values()):
        raise ActionError(f'{file} should hold {{"canary": {{…}}, "stable": {{…}}}}, each with {", ".join(FIGURES)}.')
    return {
        track: {name: _figure(f"{file}: {track}.{name}", own.get(name), name == "error_rate") for name in FIGURES}
        for track, own in tracks.items()
    }


async def from_prometheus(url: str, settings: CanarySettings) -> Metrics:
    async def ask(key: str, track: str, template: str = "") -> str | None:
        query = Template(template or getattr(settings, key)).safe_substitute(track=track, window=settings.window)
        return await prometheus.value(query, f"canary.{key}")

    async def errors_of(track: str) -> str | None:
        """The rate of errors. No series means 0, unless the label that the default query guesses is missing too."""
        if (errors := await ask("errors_query", track)) is not None:
            return errors
        is_guessed = "errors_query" not in settings.model_fields_set
        return None if is_guessed and await ask("errors_query", track, WITH_A_CODE) is None else "0"

    metrics = {}
    async with aclosing(Prometheus(url, settings.token_env)) as prometheus:
        for track, label in zip(TRACKS, (settings.canary_track, settings.stable_track), strict=True):
            requests = _figure("canary.requests_query", await ask("requests_query", label))
            errors = _figure("canary.errors_query", await errors_of(label))
            p99 = _figure("canary.p99_query", await ask("p99_query", label))
            error_rate = min(errors / requests, 1) if requests and errors is not None else None
            metrics[track] = dict(zip(FIGURES, (requests, error_rate, p99), strict=True))
    return metrics


def _by_lower_case(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {key.strip().lower(): value for key, value in pairs}
    if len(found) < len(pairs):
        raise ValueError("a key stands twice in one object")
    return found


def _figure(name: str, given: Any, is_share: bool = False) -> float | None:
    """Parses a figure; None if it is missing. Prometheus gives text, and NaN where it has nothing to divide by."""
    try:
        value = math.nan if given in (None, "") else float(str(given))
    except ValueError:
        raise ActionError(f"{name} should be a number such as 0.25, and is {json.dumps(given)[:40]}.") from None
    if value < 0 or (is_share and value > 1):
        hint = "Rates are fractions: 1% is 0.01." if value > 0 else "It cannot be negative."
        raise ActionError(f"{name} is {value:g}. {hint}")
    return value if math.isfinite(value) else None
