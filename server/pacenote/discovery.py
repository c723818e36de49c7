"""Finds the models that the user already has, and proposes one each for ghost text and for chat."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from pacenote.config.schema import ModelSettings
from pacenote.config.starter import SERVICES, Choice
from pacenote.errors import ModelError
from pacenote.models import providers
from pacenote.models.endpoint import ServedModel
from pacenote.models.formats import FORMATS
from pacenote.models.listing import Listed

LLAMA_VIM = "http://127.0.0.1:8012"  # where llama.vim's users run their server
LOCAL_SECONDS, HOSTED_SECONDS, MOST_EXAMINED = 3, 15, 30


@dataclass(frozen=True)
class Finding:
    """A service that has answered, with its best model for each job."""

    service: str
    url: str
    count: int
    ghost_text: Choice | None
    chat: Choice | None

    @property
    def is_hosted(self) -> bool:
        return bool(SERVICES[self.service].key)


async def find_all() -> list[Finding]:
    """Local servers first. A vendor is asked for its list only if its key is in the environment."""
    local = [("ollama", usual_url("ollama")), *((name, SERVICES[name].url) for name in ("lmstudio", "llamacpp"))]
    hosted = [(name, usual_url(name)) for name in SERVICES if _has_the_vendors_key(name)]
    places = [(name, url) for name, url in (*local, ("llamacpp", LLAMA_VIM), *hosted) if url]

    async def quietly(service: str, url: str) -> Finding | None:
        with suppress(ModelError, ValueError):  # nothing is there, or the variable holds no address
            return await examine(service, url)
        return None

    return [found for found in await asyncio.gather(*(quietly(*place) for place in places)) if found]


def _has_the_vendors_key(service: str) -> bool:
    """With `OPENAI_BASE_URL` or its like set to a gateway, the key is the gateway's, and must not go to the vendor."""
    usual = SERVICES[service]
    base = os.environ.get(usual.key.replace("API_KEY", "BASE_URL"), "") if usual.key else ""
    return bool(usual.key and os.environ.get(usual.key)) and (not base or f"{base}/".startswith(_origin(usual.url)))


def _origin(url: str) -> str:
    return "{}://{}/".format(*urlsplit(url))


def propose(findings: Sequence[Finding]) -> tuple[Choice, Choice | None]:
    """Ghost text sends code at every key, so a hosted model is proposed for chat alone."""
    own = (found.ghost_text for found in findings if found.ghost_text and not found.is_hosted)
    chat = next((found.chat for found in findings if found.chat), None)
    return next(own, Choice("embedded", "", SERVICES["embedded"].name)), chat


def usual_url(service: str) -> str:
    if service == "ollama" and (host := os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")):
        name, slash, path = host.partition("/")
        port = "" if re.search(r":\d+$", name) else ":11434"
        url = host if "://" in host else f"http://{name}{port}{slash}{path}"
        return re.sub(r"//(?:0\.0\.0\.0)?(?=:)", "//127.0.0.1", url)
    return full_url(
        service, os.environ.get("AZURE_OPENAI_ENDPOINT", "") if service == "azure" else SERVICES[service].url
    )


def full_url(service: str, url: str) -> str:
    """Azure's portal shows a resource's address without the API's path."""
    url = url.strip().rstrip("/")
    return f"{url}/openai/v1" if service == "azure" and url and not urlsplit(url).path else url


async def examine(service: str, url: str) -> Finding:
    """Raises ModelError."""
    usual = SERVICES[service]
    if service == "azure":  # its list is of what could be deployed
        name = os.environ.get("AZURE_OPENAI_DEPLOYMENT", "")
        choice = Choice(service, url, name) if name else None
        return Finding(service, url, len(name) > 0, choice, choice)
    # DeepSeek lists its models beside the address that fills in the middle.
    listing = Choice(service, url, "any")
    async with _connected(listing, url.removesuffix("/beta")) as model:
        living = [each for each in await model.models() if each.is_living]
    if usual.key and url == usual.url:
        quick, able = _matching(usual.quick, living), _matching(usual.able, living)
        quick, able = quick or able, able or quick
    else:
        quick, able = await _by_traits(service, url, living)
    ghost_text, chat = (Choice(service, url, name) if name else None for name in (quick, able))
    return Finding(service, url, len(living), ghost_text, chat)


def _matching(patterns: Sequence[str], models: list[Listed]) -> str:
    """Where the list has no dates, the highest version is taken for the newest."""
    newest = sorted(
        models, key=lambda each: (each.created, [int(n) for n in re.findall(r"\d+", each.name)]), reverse=True
    )
    return next((each.name for pattern in patterns for each in newest if re.search(pattern, each.name)), "")


async def _by_traits(service: str, url: str, models: list[Listed]) -> tuple[str, str]:
    """The smallest that fills in the middle, and the largest that takes tools. Ollama's cloud is not local."""
    fillers, talkers = [], []
    for each in sorted(models, key=_size)[:MOST_EXAMINED]:
        if each.name.endswith((":cloud", "-cloud")):
            continue
        with suppress(ModelError):
            async with _connected(Choice(service, url, each.name), url) as model:
                format_name, takes_tools = (await model.traits()).format, (await model.chat_traits()).takes_tools
            is_a_base = "base" in each.name.lower()
            fillers += [(not is_a_base, each.name)] if format_name in (*FORMATS, "suffix-field") else []
            talkers += [each.name] if takes_tools and not is_a_base else []
    return min(fillers, key=lambda pair: pair[0], default=(False, ""))[1], "".join(talkers[-1:])


def _size(model: Listed) -> float:
    billions = re.search(r"(?i)(\d+(?:\.\d+)?)b\b", model.name)
    return model.size or (float(billions[1]) * 1e9 if billions else 0)


@asynccontextmanager
async def _connected(choice: Choice, url: str) -> AsyncIterator[ServedModel]:
    seconds = HOSTED_SECONDS if choice.key else LOCAL_SECONDS
    provider = SERVICES[choice.service].provider
    settings = ModelSettings(
        provider=provider, url=url, name=choice.name, api_key_env=choice.key, timeout_seconds=seconds
    )
    model = providers.SERVED[provider](settings)
    try:
        yield model
    finally:
        await model.close()
