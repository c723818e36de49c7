"""Keeps a reasoning model from thinking before ghost text. Which way works depends on the model, so each is tried."""

import re
from dataclasses import replace

from pacenote.models.base import ChatRequest, Json

ROOM_TO_THINK = 1024  # tokens, for a model that can only be turned down
REFUSAL = re.compile(
    r"reason|think|effort|(?:unknown|unrecogni[sz]ed|extra|unsupported) (?:\w+ )?(?:field|input|argu|prop)"
)


class LeastThinking:
    def __init__(self, off: list[Json], down: list[Json]) -> None:
        """Each is a list of ways to ask, as fields of a request. When all have been refused, none is sent."""
        self._ways = [*((fields, False) for fields in off), *((fields, True) for fields in down), ({}, False)]

    def applied(self, request: ChatRequest) -> tuple[ChatRequest, Json]:
        if request.thinks:
            return request, {}
        fields, still_thinks = self._ways[0]
        return replace(request, max_tokens=request.max_tokens + ROOM_TO_THINK * still_thinks), fields

    def learn_from(self, request: ChatRequest, refusal: str) -> None:
        if not request.thinks and len(self._ways) > 1 and REFUSAL.search(refusal.lower()):
            del self._ways[0]


def by_effort(field: str, *, nested: bool = False) -> LeastThinking:
    """OpenAI's levels, which most others have copied."""
    off, *down = ({field: {"effort": level} if nested else level} for level in ("none", "minimal", "low"))
    return LeastThinking([off], down)
