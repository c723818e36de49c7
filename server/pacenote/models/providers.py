"""Makes the model that the settings describe, and says what using it costs."""

from collections.abc import Callable

from pacenote.config.schema import ModelSettings
from pacenote.models.anthropic import Anthropic
from pacenote.models.base import Model
from pacenote.models.embedded.engine import Embedded, OnProgress
from pacenote.models.endpoint import ServedModel
from pacenote.models.http import is_loopback
from pacenote.models.llamacpp import LlamaCpp
from pacenote.models.mistral import Mistral
from pacenote.models.ollama import Ollama
from pacenote.models.openai import OpenAI

Connect = Callable[[ModelSettings, OnProgress], Model]
SERVED: dict[str, type[ServedModel]] = {
    "llamacpp": LlamaCpp,
    "ollama": Ollama,
    "openai": OpenAI,
    "anthropic": Anthropic,
    "mistral": Mistral,
}


def runs_locally(settings: ModelSettings) -> bool:
    """Whether it runs on the user's own hardware. Ollama also forwards to its paid cloud."""
    return settings.provider in ("embedded", "llamacpp", "ollama") and not settings.name.endswith((":cloud", "-cloud"))


def is_paid(settings: ModelSettings) -> bool:
    is_free = runs_locally(settings) or (settings.provider == "openai" and is_loopback(settings.url))
    return not is_free if settings.paid is None else settings.paid


def cost(
    settings: ModelSettings, prompt_tokens: int, answer_tokens: int, cache_read: int = 0, cache_written: int = 0
) -> float | None:
    """Returns the cost in dollars, or None at an unknown price. The cache's tokens are among the prompt's."""
    if settings.input_price is None or settings.output_price is None:
        return None if is_paid(settings) else 0
    usual = settings.input_price
    parts = (
        (max(prompt_tokens - cache_read - cache_written, 0), usual),
        (cache_read, settings.cache_read_price),
        (cache_written, settings.cache_write_price),
        (answer_tokens, settings.output_price),
    )
    return sum(tokens * (usual if price is None else price) for tokens, price in parts) / 1e6


def connect(settings: ModelSettings, report: OnProgress, *, for_chat: bool = False) -> Model:
    if settings.provider == "embedded":
        return Embedded(settings, report, for_chat=for_chat)
    return SERVED[settings.provider](settings)
