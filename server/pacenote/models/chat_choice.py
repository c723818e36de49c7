"""The models of chat, the agent and the pipeline. Each has its own connection or engine, so ghost text never waits."""

import asyncio
from collections.abc import Awaitable, Callable

from pacenote.config.schema import CHAT_PRESET, NO_MODEL, ModelSettings, Purpose, Settings
from pacenote.errors import SettingsError
from pacenote.models import providers
from pacenote.models.chat_model import ChatModel
from pacenote.models.embedded.engine import OnProgress
from pacenote.usage.recorder import Recorder
from pacenote.usage.records import Feature, Spending

CHAT_CONTEXT_TOKENS = 16_384
FEATURES: dict[Purpose, Feature] = {"chat": "chat", "agent": "agent", "pipeline": "steps"}
Confirm = Callable[[str], Awaitable[bool]]


class ChatModels:
    """Caches each model that has been used, so that its engine keeps the prompt that it has read."""

    def __init__(self, on_notice: Callable[[str], None] = lambda _: None, feature: Feature | None = None) -> None:
        """The usage figures name each request by its purpose, unless all are for one `feature`."""
        self._feature = feature
        self._recorder = Recorder(on_notice, gathering_seconds=0)
        self._models: dict[ModelSettings, ChatModel] = {}
        self._report: OnProgress = lambda *_: None  # that of whoever asked last

    async def ready(self, settings: Settings, confirm: Confirm, report: OnProgress, purpose: Purpose) -> ChatModel:
        """Returns a loaded model. `confirm` is asked before one that the user has not chosen is downloaded."""

        def record(spent: Spending) -> None:
            if settings.usage.enabled:
                self._recorder.spend_on(self._feature or FEATURES[purpose], spent)

        table = purpose if getattr(settings, purpose).model else "chat"
        name = getattr(settings, table).model or await _offered(confirm)
        wanted = settings.model_named(name)
        if wanted is None:
            raise SettingsError(f'{table}.model is "{NO_MODEL}". Set it to a model from `pacenote models list`.')
        wanted, self._report = _with_room(wanted, settings), report
        if wanted not in self._models:
            model = providers.connect(wanted, lambda *progress: self._report(*progress), for_chat=True)
            self._models[wanted] = ChatModel(name, wanted, model)
        own = self._models[wanted] = self._models[wanted].for_caller(name, record)  # the next inherits what it learns
        await own.prepare()
        return own

    async def close(self) -> None:
        await asyncio.gather(self._recorder.close(), *(model.close() for model in self._models.values()))


async def _offered(confirm: Confirm) -> str:
    def missing_gigabytes() -> float:
        from pacenote.models.catalogue import GIGABYTES  # with the hub's client, which is slow to import
        from pacenote.models.embedded.store import on_disk

        return 0 if on_disk(CHAT_PRESET) else GIGABYTES[CHAT_PRESET]

    if size := await asyncio.to_thread(missing_gigabytes):
        offer = f"No chat model is set. {CHAT_PRESET} runs on this machine, after a download of about {size} GB."
        if not await confirm(offer):
            raise SettingsError(f"{offer} Run `pacenote models pull {CHAT_PRESET}`, or set chat.model.")
    return CHAT_PRESET


def _with_room(model: ModelSettings, settings: Settings) -> ModelSettings:
    """Enlarges the context for chat, unless ghost text shares an Ollama model, which would reload for each size."""
    other = settings.model_named(settings.completion.model)
    is_shared = other is not None and (other.provider, other.name) == ("ollama", model.name)
    has_choice = model.provider == "embedded" or (model.provider == "ollama" and not is_shared)
    if has_choice and "context_tokens" not in model.model_fields_set:
        return model.model_copy(update={"context_tokens": CHAT_CONTEXT_TOKENS})
    return model
