"""OpenAI's API and the servers that copy it: vLLM, LM Studio, LiteLLM, DeepSeek."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from urllib.parse import urlsplit

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError
from pacenote.models import formats
from pacenote.models.base import ChatTraits, Json, ModelRequest, StreamEvent, TextRequest, Traits
from pacenote.models.endpoint import ServedModel
from pacenote.models.http import RefusedError
from pacenote.models.openai_dialect import chat_body, read_choice, text_body

OPTIONAL_FIELDS = ("logprobs", "stream_options", "response_format")  # which not every server knows


class OpenAI(ServedModel):
    default_url = "https://api.openai.com/v1"
    key_variable = "OPENAI_API_KEY"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._name = settings.name
        self._context_tokens: int | None = None
        # What the server's refusals have taught.
        self._refused: set[str] = set()
        self._reasons = False  # OpenAI's reasoning models refuse max_tokens and temperature
        self._wants_thoughts = False  # DeepSeek's want the field even where the thoughts are no longer known

    async def traits(self) -> Traits:
        await self._find_name()
        chosen = self._settings.format
        return Traits(self._name, self._detect() if chosen == "auto" else chosen, context_tokens=self._context_tokens)

    async def chat_traits(self) -> ChatTraits:
        await self._find_name()
        return ChatTraits(context_tokens=self._context_tokens)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        while True:
            path, body = self._call(request)
            try:
                async with aclosing(self._endpoint.stream(path, body, read_choice)) as events:
                    async for event in events:
                        yield event
                return
            except RefusedError as refusal:
                if refusal.status in (400, 422):
                    self._learn_from(refusal.detail)
                if refusal.status not in (400, 422) or self._call(request) == (path, body):
                    raise

    def _learn_from(self, refusal: str) -> None:
        self._refused |= {field for field in OPTIONAL_FIELDS if field in refusal}
        self._reasons |= "max_completion_tokens" in refusal or "temperature" in refusal
        self._wants_thoughts |= "reasoning_content" in refusal and "thinking" in refusal

    def _call(self, request: ModelRequest) -> tuple[str, Json]:
        if isinstance(request, TextRequest):
            path, body = "/completions", text_body(self._name, request) | ({"logprobs": 1} if request.rated else {})
        else:
            path, body = "/chat/completions", chat_body(self._name, request)
            if self._reasons:
                del body["temperature"]
                body["max_completion_tokens"] = body.pop("max_tokens")
            for message in body["messages"]:
                if self._wants_thoughts and message["role"] == "assistant":
                    message.setdefault("reasoning_content", "")
        return path, {field: value for field, value in body.items() if field not in self._refused}

    def _detect(self) -> str:
        address = urlsplit(self._endpoint.url)
        if address.hostname == "api.deepseek.com":
            return "suffix-field" if address.path.startswith("/beta") else "chat"
        if self._name.startswith("gpt-3.5-turbo-instruct"):
            return "suffix-field"
        return formats.detect(self._name) or "chat"

    async def _find_name(self) -> None:
        if not self._name:
            served = await self._endpoint.ask("/models", None, _served)
            if len(served) != 1:
                raise ModelError(f"{self._endpoint.url} serves {len(served)} models. Choose one with name.")
            self._name, self._context_tokens = served[0]


def _served(reply: Json) -> list[tuple[str, int | None]]:
    """Each model's name, and from vLLM its window."""
    return [(str(model["id"]), model.get("max_model_len")) for model in reply.get("data") or []]
