"""OpenAI's API and the servers that copy it: Azure, Gemini, OpenRouter, DeepSeek, vLLM, LM Studio, LiteLLM."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from urllib.parse import urlsplit

from pacenote.config.schema import ModelSettings
from pacenote.config.starter import AZURE_HOST
from pacenote.errors import FormatChangedError, ModelError
from pacenote.models import formats, thinking
from pacenote.models.base import ChatRequest, ChatTraits, Json, ModelRequest, StreamEvent, TextRequest, Traits
from pacenote.models.endpoint import Call, ServedModel
from pacenote.models.http import RefusedError
from pacenote.models.openai_dialect import chat_body, read_choice, text_body
from pacenote.models.responses import ResponseReader, responses_body

# Which not every server or model takes.
OPTIONAL_FIELDS = ("logprobs", "stream_options", "response_format", "chat_template_kwargs", "temperature")
VENDORS = {
    "openai": rf"(?:\w+\.)?api\.openai\.com|(?:.*\.)?{AZURE_HOST}",
    "gemini": r"generativelanguage\.googleapis\.com",
    "openrouter": r"(?:\w+\.)?openrouter\.ai",
    "deepseek": r"api\.deepseek\.com",
}
NO_SUCH_ROUTE = (404, 405, 501)
NOT_DEPLOYED = re.compile(r"operation (?:is unsupported|does not work)")  # Azure says so with 400
ONLY_CHAT = re.compile(r"chat model|chat/completions|(?:not|n't) support\w*.{0,40}completions?", re.IGNORECASE)
# Google's own stand-in, for a call that another model made.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
LISTING_SECONDS = 2


class OpenAI(ServedModel):
    default_url = "https://api.openai.com/v1"
    key_variable = "OPENAI_API_KEY"
    list_path = "/models"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._name, self._format = settings.name, str(settings.format)
        self._vendor = vendor_at(self._endpoint.url)
        self._context_tokens: int | None = None
        self._origin = ""
        # What the server's refusals have taught.
        self._uses_responses = settings.api == "responses" or (settings.api, self._vendor) == ("auto", "openai")
        self._tried_both = settings.api != "auto"
        self._refused: set[str] = set()
        self._reasons = False  # OpenAI's reasoning models refuse max_tokens and temperature
        self._wants_thoughts = False  # DeepSeek's want the field even where the thoughts are no longer known
        self._wants_signatures = False
        self._least_thinking = _least_thinking(self._vendor, self._uses_responses)

    async def traits(self) -> Traits:
        await self._find_name()
        if self._format == "auto":
            self._format = await self._detect()
        return Traits(self._name, self._format, context_tokens=self._context_tokens)

    async def chat_traits(self) -> ChatTraits:
        await self._find_name()
        return ChatTraits(context_tokens=self._context_tokens)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        try:
            async with aclosing(super().stream(request)) as events:
                async for event in events:
                    yield event
        except RefusedError as refusal:
            has_only_chat = refusal.status in NO_SUCH_ROUTE or (
                refusal.status < 500 and ONLY_CHAT.search(refusal.detail)
            )
            is_a_guess = isinstance(request, TextRequest) and self._settings.format == "auto"
            if refusal.is_about_the_model or not (is_a_guess and has_only_chat):
                raise
            self._format = "chat"
            raise FormatChangedError(str(refusal)) from None

    def _call(self, request: ModelRequest) -> Call:
        if isinstance(request, TextRequest):
            call = Call(
                "/completions", text_body(self._name, request) | ({"logprobs": 1} if request.rated else {}), read_choice
            )
        else:
            request, quiet = self._least_thinking.applied(request)
            if self._uses_responses:
                call = Call("/responses", responses_body(self._name, request) | quiet, ResponseReader().read)
            else:
                call = Call("/chat/completions", self._chat_body(request) | quiet, read_choice)
        return call._replace(body={field: value for field, value in call.body.items() if field not in self._refused})

    def _chat_body(self, request: ChatRequest) -> Json:
        body = chat_body(self._name, request)
        if self._reasons:
            del body["temperature"]
            body["max_completion_tokens"] = body.pop("max_tokens")
        if not (request.thinks or self._vendor):  # on one's own server, the model's template decides
            body["chat_template_kwargs"] = {"enable_thinking": False}
        for message in body["messages"]:
            if self._wants_thoughts and message["role"] == "assistant":
                message.setdefault("reasoning_content", " ")  # an empty one may count as missing
            if self._wants_signatures and message.get("tool_calls"):
                message["tool_calls"][0].setdefault("extra_content", UNSIGNED)
        return body

    def _learn_from(self, request: ModelRequest, refusal: RefusedError) -> None:
        detail, is_chat = refusal.detail, isinstance(request, ChatRequest)
        has_no_route = refusal.status in NO_SUCH_ROUTE or NOT_DEPLOYED.search(detail)
        wants_the_other = has_no_route if self._uses_responses else "/responses" in detail
        if is_chat and wants_the_other and not (self._tried_both or refusal.is_about_the_model):
            self._uses_responses, self._tried_both = not self._uses_responses, True
            self._least_thinking = _least_thinking(self._vendor, self._uses_responses)
            return
        if refusal.status not in (400, 422):
            return
        known = self._call(request).body
        self._refused |= {field for field in OPTIONAL_FIELDS if field in detail}
        self._refused |= {"include"} if "ncrypted content is not supported" in detail else set()
        self._refused |= {"text"} if "response_format" in detail or "text.format" in detail else set()
        self._reasons |= "max_completion_tokens" in detail or "temperature" in detail
        self._wants_thoughts |= "reasoning_content" in detail and "thinking" in detail
        self._wants_signatures |= "thought_signature" in detail
        if self._call(request).body == known:
            super()._learn_from(request, refusal)

    async def _detect(self) -> str:
        if self._vendor == "deepseek":
            return "suffix-field" if urlsplit(self._endpoint.url).path.startswith("/beta") else "chat"
        if self._vendor:
            return "chat"  # a router's models need not have a raw route, whatever they are called
        if not self._origin:
            with suppress(ModelError, TimeoutError):
                listed = await asyncio.wait_for(self.models(), LISTING_SECONDS)
                for own in (each for each in listed if each.name == self._name):
                    self._origin, self._context_tokens = own.origin, own.window
        return formats.detect(self._origin, self._name) or "chat"

    async def _find_name(self) -> None:
        if not self._name:
            served = await self.models()
            if len(served) != 1:
                raise ModelError(f"{self._endpoint.url} serves {len(served)} models. Choose one with name.")
            (only,) = served
            self._name, self._origin, self._context_tokens = only.name, only.origin or only.name, only.window


def vendor_at(url: str) -> str:
    host = urlsplit(url).hostname or ""
    return next((vendor for vendor, pattern in VENDORS.items() if re.fullmatch(pattern, host)), "")


def _least_thinking(vendor: str, uses_responses: bool) -> thinking.LeastThinking:
    if uses_responses or vendor == "openrouter":
        return thinking.by_effort("reasoning", nested=True)
    if vendor == "deepseek":
        return thinking.LeastThinking([{"thinking": {"type": "disabled"}}], [])
    return thinking.by_effort("reasoning_effort")
