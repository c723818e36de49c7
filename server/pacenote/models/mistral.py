"""Mistral's API: Codestral fills in the middle, and its other models chat."""

import hashlib
import re
from dataclasses import replace

from pacenote.config.schema import ModelSettings
from pacenote.models.base import Message, ModelRequest, TextRequest, Traits
from pacenote.models.endpoint import Call, ServedModel
from pacenote.models.openai_dialect import chat_body, read_choice, text_body
from pacenote.models.thinking import LeastThinking


class Mistral(ServedModel):
    default_url = "https://api.mistral.ai"
    key_variable = "MISTRAL_API_KEY"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._least_thinking = LeastThinking([{"reasoning_effort": "none"}], [])

    async def traits(self) -> Traits:
        name, chosen = self._settings.name, self._settings.format
        detected = "suffix-field" if "codestral" in name.lower() else "chat"
        return Traits(name, detected if chosen == "auto" else chosen)

    def _call(self, request: ModelRequest) -> Call:
        if isinstance(request, TextRequest):
            return Call("/v1/fim/completions", text_body(self._settings.name, request), read_choice)
        request, quiet = self._least_thinking.applied(request)
        body = chat_body(self._settings.name, replace(request, messages=tuple(map(_with_valid_ids, request.messages))))
        body.pop("stream_options", None)  # its API has no such field, and counts unasked
        return Call("/v1/chat/completions", body | quiet, read_choice)


def _with_valid_ids(message: Message) -> Message:
    """Rewrites call ids to the nine characters that Mistral takes. A run may have begun with another provider."""

    def valid(call_id: str) -> str:
        return call_id if re.fullmatch("[A-Za-z0-9]{9}", call_id) else hashlib.sha256(call_id.encode()).hexdigest()[:9]

    return replace(message, calls=tuple(replace(call, id=valid(call.id)) for call in message.calls))
