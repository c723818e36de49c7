"""llama-server, through /completion: its /infill cuts long prompts silently and recomputes the suffix each time."""

import json
import math
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from itertools import accumulate
from urllib.parse import urlencode

from pacenote.config.schema import ModelSettings
from pacenote.errors import ModelError, ModelLoadingError, ModelUnreachableError, PromptForgottenError
from pacenote.models import formats
from pacenote.models.base import (
    ChatRequest,
    ChatTraits,
    Finish,
    Json,
    ModelRequest,
    Piece,
    Prefill,
    StreamEvent,
    TextRequest,
    Traits,
)
from pacenote.models.endpoint import Call, ServedModel
from pacenote.models.http import RefusedError
from pacenote.models.openai_dialect import chat_body, read_choice

RIVALS = 32
HEALING_REACH = 100  # characters


class LlamaCpp(ServedModel):
    default_url = "http://127.0.0.1:8080"

    def __init__(self, settings: ModelSettings, key: str = "") -> None:
        super().__init__(settings, key)
        self._traits: Traits | None = None
        self._has_pieces = True

    async def traits(self) -> Traits:
        if self._traits is None:
            names, served = await self._properties()
            chosen: str = self._settings.format
            if chosen == "auto":
                chosen = await self._format_from_vocabulary(formats.detect(*names, self._settings.name))
            name = self._settings.name or names[0]
            self._traits = Traits(name, chosen, heals=True, context_tokens=served.context_tokens)
        return self._traits

    async def chat_traits(self) -> ChatTraits:
        return (await self._properties())[1]

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        answer = super().stream(request if isinstance(request, ChatRequest) else await self._healed(request))
        try:
            async with aclosing(answer):
                async for event in answer:
                    yield event
        except ModelError:
            self._traits = None  # the server may come back with another model
            raise

    async def knows(self, marker: str) -> bool:
        """Whether it is one token of the model's vocabulary."""
        body = {"content": marker, "model": self._settings.name}
        return await self._endpoint.ask("/tokenize", body, lambda reply: len(reply.get("tokens") or []) == 1)

    def _call(self, request: ModelRequest) -> Call:
        if isinstance(request, TextRequest):
            return Call("/completion", self._body(request), _Reader(request).read)
        quiet = {} if request.thinks else {"chat_template_kwargs": {"enable_thinking": False}}
        return Call("/v1/chat/completions", chat_body(self._settings.name, request) | quiet, read_choice)

    async def _healed(self, request: TextRequest) -> TextRequest:
        """Moves the start of the forced text back to where the model's own vocabulary starts a token."""
        if not (request.forced.strip() and self._has_pieces):
            return request
        tail = request.prompt[-HEALING_REACH:]
        body = {"content": tail + request.forced, "with_pieces": True, "model": self._settings.name}
        try:
            pieces = await self._endpoint.ask("/tokenize", body, _pieces_in)
        except (ModelUnreachableError, ModelLoadingError):
            raise
        except ModelError:  # a proxy may not pass the question on
            self._has_pieces = False
            return request
        forced, endings = request.forced.encode(), accumulate(reversed(pieces), lambda later, piece: piece + later)
        ending = next((each for each in endings if len(each) >= len(forced)), forced)
        moved = ending.removesuffix(forced).decode(errors="replace")
        # It may start in half a character, or with a space that the tokenizer has added after a marker.
        if "\n" in moved or not (ending.endswith(forced) and tail.endswith(moved)):
            return request
        return replace(request, prompt=request.prompt.removesuffix(moved), forced=moved + request.forced)

    async def _properties(self) -> tuple[list[str], ChatTraits]:
        """Asks about the model by name, since a server that routes between several describes none otherwise."""
        query = f"?{urlencode({'model': self._settings.name})}" if self._settings.name else ""
        return await self._endpoint.ask(f"/props{query}", None, _properties_in)

    def _body(self, request: TextRequest) -> Json:
        body = {
            "prompt": request.prompt,
            "n_predict": request.max_tokens,
            "stop": request.stops,
            "preserved_tokens": request.stops,  # or one that is a control token is written as "", and stops nothing
            "temperature": request.temperature,
            "cache_prompt": True,
            "timings_per_token": True,  # most answers are closed before their last message
            "stream": True,
        }
        if self._settings.name:
            body["model"] = self._settings.name  # for a server that routes between models
        if request.rated:
            body["n_probs"] = RIVALS if request.forced else 1
        if request.slot is not None:
            # Progress also lets the engine see a closed connection after each batch, and not just once a second.
            body |= {"id_slot": request.slot, "return_progress": True}
        if request.forced:
            body["grammar"] = f"root ::= {json.dumps(request.forced, ensure_ascii=False)} .*"
        return body

    async def _format_from_vocabulary(self, named: str | None) -> str:
        """The name decides only between formats that share their markers, or if the vocabulary has none."""
        try:
            for marker, name in formats.FORMAT_BY_MARKER.items():
                if await self.knows(marker):
                    if name == "starcoder" and await self.knows("<reponame>") and await self.knows("<file_sep>"):
                        return "codeqwen"
                    return named if named and marker in formats.FORMATS[named].markers else name
        except RefusedError:  # a proxy may not pass the question on
            if not named:
                raise
        return named or "prefix"


def _properties_in(reply: Json) -> tuple[list[str], ChatTraits]:
    """The model's file name and alias, and its traits. With no template for tools, the server drops them silently."""
    names = [re.split(r"[/\\]", reply.get(key) or "")[-1] for key in ("model_path", "model_alias")]
    takes_tools = bool((reply.get("chat_template_caps") or {}).get("supports_tools"))
    return names, ChatTraits(takes_tools, (reply.get("default_generation_settings") or {}).get("n_ctx") or None)


def _pieces_in(reply: Json) -> list[bytes]:
    """A piece that is no whole character comes as a list of bytes."""
    pieces = (token["piece"] for token in reply["tokens"])
    return [piece.encode() if isinstance(piece, str) else bytes(piece) for piece in pieces]


class _Reader:
    def __init__(self, request: TextRequest) -> None:
        self._forced = request.forced  # what is still to come of it
        self._most_unread = request.most_unread or math.inf

    def read(self, message: Json) -> list[StreamEvent]:
        if progress := message.get("prompt_progress"):
            if progress["total"] - progress["cache"] > self._most_unread:
                raise PromptForgottenError("The engine no longer has the prompt.")
            return []
        events: list[StreamEvent] = []
        if timings := message.get("timings"):
            events.append(Prefill(timings["prompt_n"], timings.get("cache_n", 0), timings.get("prompt_ms", 0) / 1000))
        if text := message["content"]:
            rated = message.get("completion_probabilities")
            events.append(Piece(text[len(self._forced) :], self._probability(rated[-1]) if rated else None))
            self._forced = self._forced[len(text) :]
        if message.get("stop"):
            events.append(Finish(truncated=message.get("stop_type") == "limit"))
        return events

    def _probability(self, token: Json) -> float | None:
        """Rates a token against its allowed rivals alone, since the server rates it as if nothing were forced."""
        own, forced = math.exp(token["logprob"]), self._forced
        if not forced:
            return own
        if len(token["token"]) <= len(forced) or all(rival["id"] != token["id"] for rival in token["top_logprobs"]):
            return None
        allowed = (rival for rival in token["top_logprobs"] if rival["token"].startswith(forced))
        return own / max(sum(math.exp(rival["logprob"]) for rival in allowed), own)
