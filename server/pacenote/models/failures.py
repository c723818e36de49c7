"""What went wrong with a model's server, in the user's terms: the cause, the remedy, and whether to try again."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, ModelLoadingError, ModelUnreachableError, PromptTooLongError
from pacenote.models.base import Json
from pacenote.models.http import WEB_PAGE, RefusedError, is_loopback
from pacenote.models.keys import ApiKey

USUAL_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 5, 300
LONGEST_DETAIL = 300
TRY_AGAIN = "Try again; if it recurs, see the server's log or status page."
TOO_LONG = re.compile(
    r"exceed_context_size|context[ _](?:length|window|size|limit)|prompt is too long|maximum model length"
    r"|input token count.{0,30} exceeds|input tokens exceed",
    re.IGNORECASE,
)
BAD_KEY = re.compile(r"API_KEY_INVALID|valid API key")  # Gemini says so with 400
SHARED_CONTEXT_IS_FULL = "Context size has been exceeded"  # llama-server's slots together, whatever this prompt's size
STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "overloaded_error": 529,
    # These are OpenAI's codes.
    "rate_limit_exceeded": 429,
    "invalid_prompt": 400,
    "data_residency_mismatch": 400,
}


class BrokenOffError(ModelUnreachableError):
    """The server broke off in mid-answer. It was reachable, so another try may well succeed."""


class StalledError(ModelUnreachableError):
    """The server took the request, and gave no answer in time."""


class StreamedError(Exception):
    """An error object that a reader has met. The endpoint words it, since only that can hide the key."""

    def __init__(self, error: Json) -> None:
        self.error = error


class DeclinedError(ModelError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The model or its provider declined to answer ({reason}). Reword it, or use another model.")


def abandoned(reason: str) -> ModelError:
    return BrokenOffError(f"The model's server gave up on its answer ({reason}). {TRY_AGAIN}")


def past_limit(what: str, limit: str) -> ModelError:
    return ModelError(f"{what} passed the limit of {limit}. Ask for less, or check the model's server.")


def may_pass(error: ModelError) -> bool:
    """Whether the same request is worth sending again in a moment."""
    return error.may_pass if isinstance(error, RefusedError) else isinstance(error, ModelLoadingError | BrokenOffError)


def was_taken_on(error: ModelError) -> bool:
    """Whether the server had begun work on a request that failed before any answer, and so may bill it."""
    return isinstance(error, StalledError | DeclinedError)


@dataclass(frozen=True)
class Failures:
    url: str
    settings: ModelSettings
    key: ApiKey

    def not_understood(self) -> ModelError:
        return ModelError(f"{self.url} does not answer as {self.settings.provider} does. Check url and provider.")

    def web_page(self) -> ModelError:
        return ModelError(f"{self.url} answered with {WEB_PAGE}. Check url and provider, or sign in to the network.")

    def broken_off(self) -> ModelError:
        return BrokenOffError(f"{self.url} broke off in mid-answer. Try again; if it recurs, see its log.")

    def unreachable(self, error: Exception) -> ModelError:
        if "certificate" in str(error).lower():
            remedy = "Add its authority to the system's certificates, or name it in SSL_CERT_FILE."
            return ModelError(f"The certificate of {self.url} is not trusted. {remedy}")
        if isinstance(error, httpx.ProxyError):
            return ModelError(f"The proxy refused the connection to {self.url}. Check HTTPS_PROXY and NO_PROXY.")
        if isinstance(error, TimeoutError):
            seconds = self.settings.timeout_seconds
            return StalledError(
                f"{self.url} stalled or was silent for {seconds:g} s. Use a smaller model, or raise timeout_seconds."
            )
        if isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError):
            return self.broken_off()
        remedy = "Start the model server, or correct url." if is_loopback(self.url) else "Check url, network and proxy."
        return ModelUnreachableError(f"Cannot connect to {self.url}. {remedy}")

    def within_stream(self, message: Json) -> ModelError:
        """Builds the error for a failure after status 200. Servers give the real status as a code or as a type."""
        error = message["error"] if isinstance(message["error"], dict) else {}
        code, kind = error.get("code"), str(error.get("type"))
        status = (
            code
            if isinstance(code, int) and 400 <= code < 600
            else STATUS_OF_TYPE.get(str(code), STATUS_OF_TYPE.get(kind, 500))
        )
        return self.refusal(status, json.dumps(message), {})

    def refusal(self, status: int, body: str, headers: Mapping[str, str]) -> ModelError:
        advice = {"true": True, "false": False}.get(headers.get("x-should-retry", ""))
        if status == 403 and "flagged" in body:  # by OpenRouter's moderation
            return DeclinedError("moderation")
        if status in (401, 403) or (
            status == 400 and BAD_KEY.search(body)
        ):  # without the detail: vendors quote part of the key in it
            message = f"{self.url} refused the API key ({status}). {self.key.remedy}"
            return RefusedError(message, status, USUAL_PAUSE_SECONDS)
        if status == 402 or "insufficient_quota" in body:  # OpenAI says so with 429
            message = f"{self.url} says that the account has no credit left ({status}). Check its billing."
            return RefusedError(message, status, USUAL_PAUSE_SECONDS, may_pass=False)
        if status == 429:
            message = f"{self.url} is rate-limiting requests. That passes by itself; if not, check the account's quota."
            return RefusedError(message, status, _pause(headers, USUAL_PAUSE_SECONDS), advice)
        if status == 503 and "loading" in body.lower():
            return ModelLoadingError(f"{self.url} is loading its model. It answers when that is done.")
        if status == 413 or (TOO_LONG.search(body) and SHARED_CONTEXT_IS_FULL not in body):
            return PromptTooLongError(f"The prompt is too long for {self.url}. Lower completion.prompt_tokens.")
        detail = " ".join(self.key.redact(_detail(body)).split())[:LONGEST_DETAIL].rstrip(".")
        message = f"{self.url} answered {status}{f' ({detail})' if detail else ''}. {self._remedy(status, detail)}"
        return RefusedError(message, status, _pause(headers, 0), advice, detail)

    def _remedy(self, status: int, detail: str) -> str:
        if status == 404 and self.settings.provider == "ollama":
            return f"Run `ollama pull {self.settings.name}`, or correct name and url."
        if status >= 500:
            return TRY_AGAIN
        return "Lower chat.max_tokens." if "max_tokens" in detail else "Check the model's url, name and format."


def _detail(body: str) -> str:
    with suppress(ValueError, RecursionError):
        found = json.loads(body)
        found = found[0] if isinstance(found, list) and found else found  # as Gemini wraps it
        with suppress(LookupError, TypeError):  # OpenRouter's own message is only "Provider returned error"
            return _detail(str(found["error"]["metadata"]["raw"]))
        for key in ("error", "detail", "message"):
            found = found.get(key, found) if isinstance(found, dict) else found
        return str(found)
    return "" if body.lstrip().startswith("<") else body


def _pause(headers: Mapping[str, str], default: float) -> float:
    """Reads Retry-After as seconds. OpenAI and Anthropic may give milliseconds too."""
    seconds, milliseconds, after = default, headers.get("retry-after-ms", ""), headers.get("retry-after", "")
    with suppress(ValueError):
        if _is_number(milliseconds):
            seconds = float(milliseconds) / 1000
        else:
            seconds = float(after) if _is_number(after) else parsedate_to_datetime(after).timestamp() - time.time()
    return min(max(seconds, 0), LONGEST_PAUSE_SECONDS)


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdigit()
