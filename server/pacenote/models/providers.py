"""From settings to a model."""

from pacenote.config.schema import ModelSettings
from pacenote.models.anthropic import Anthropic
from pacenote.models.base import Model
from pacenote.models.embedded.engine import Embedded, Report
from pacenote.models.llamacpp import LlamaCpp
from pacenote.models.mistral import Mistral
from pacenote.models.ollama import Ollama
from pacenote.models.openai import OpenAI


def connect(settings: ModelSettings, report: Report) -> Model:
    match settings.provider:
        case "embedded":
            return Embedded(settings, report)
        case "llamacpp":
            return LlamaCpp(settings)
        case "ollama":
            return Ollama(settings)
        case "openai":
            return OpenAI(settings)
        case "anthropic":
            return Anthropic(settings)
        case "mistral":
            return Mistral(settings)
