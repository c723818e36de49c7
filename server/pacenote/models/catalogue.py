"""The models that the settings make available, for a list or a picker."""

from dataclasses import dataclass

from pacenote.config.schema import CHAT_PRESET, DEFAULT_PRESET, NO_MODEL, PRESETS, TINY_PRESET, ModelSettings, Settings
from pacenote.models.embedded.store import on_disk

# Roughly: Q8_0 takes a little over a byte for each weight. Tiny's download is twice its GGUF file.
GIGABYTES = dict(zip(PRESETS, (0.3, 0.5, 1.6, 3.3, 8.1, 1.6), strict=True))
REMARKS = {
    "qwen2.5-coder-3b": "not for commercial use",
    TINY_PRESET: "no code model",
    DEFAULT_PRESET: "the default",
    CHAT_PRESET: "for chat",
}


@dataclass(frozen=True)
class CatalogueEntry:
    name: str
    provider: str
    detail: str
    current: bool
    downloaded: bool | None  # None unless the embedded engine runs it


def catalogue(settings: Settings) -> list[CatalogueEntry]:
    current = settings.completion.model
    if current not in settings.models and current.lower() in (*PRESETS, NO_MODEL):
        current = current.lower()
    names = dict.fromkeys([*settings.models, *PRESETS, current, NO_MODEL])
    return [_entry(name, settings.model_named(name), name == current) for name in names]


def _entry(name: str, model: ModelSettings | None, current: bool) -> CatalogueEntry:
    if model is None:
        return CatalogueEntry(name, "", "no model, only drafts", current, None)
    if model.provider != "embedded":
        return CatalogueEntry(name, model.provider, " at ".join(filter(None, [model.name, model.url])), current, None)
    served = model.name or DEFAULT_PRESET
    file, size = on_disk(served), GIGABYTES.get(served.lower())
    state = "downloaded" if file else f"about {size} GB to download" if size else "not downloaded"
    details = [served if served != name else "", REMARKS.get(name, ""), state]
    return CatalogueEntry(name, model.provider, ", ".join(filter(None, details)), current, file is not None)
