"""A server's own list of its models. Each vendor adds fields of its own to the same shape."""

import re
from dataclasses import dataclass
from datetime import datetime

from pacenote.models.base import Json

# OpenAI's and Google's lists say nothing of what a model is for, apart from its name.
NOT_FOR_TEXT = re.compile(
    r"embed|rerank|audio|realtime|transcri|tts|whisper|image|dall-e|sora|veo|lyria|moderation|ocr|-live|robotics"
    r"|(?<!re)search|deep-research"
)
END_OF_LIFE = ("shutdown_date", "deprecation", "expiration_date", "retires_at")  # OpenAI, Mistral, OpenRouter, Claude


@dataclass(frozen=True)
class Listed:
    name: str
    created: float = 0
    is_retiring: bool = False
    origin: str = ""  # the model behind an alias, from vLLM
    window: int | None = None
    size: int = 0  # in bytes, from Ollama

    @property
    def is_living(self) -> bool:
        return not (self.is_retiring or NOT_FOR_TEXT.search(self.name.lower()))


def read_models(reply: Json) -> list[Listed]:
    """The newest first. Ollama's are under `models`."""
    found = map(_listed, reply.get("data") or reply.get("models") or [])
    return sorted(found, key=lambda each: -each.created)


def _listed(model: Json) -> Listed:
    released, name = model.get("created_at"), str(model.get("id") or model["name"])
    return Listed(
        name=re.sub(r"^models/(?=gemini-)", "", name),  # on another server the prefix is part of a path
        created=datetime.fromisoformat(released).timestamp()
        if isinstance(released, str)
        else float(model.get("created") or 0),
        is_retiring=any(map(model.get, END_OF_LIFE)) or model.get("lifecycle", "active") != "active",
        origin=str(model.get("root") or ""),
        window=int(model.get("max_model_len") or 0) or None,
        size=int(model.get("size") or 0),
    )
