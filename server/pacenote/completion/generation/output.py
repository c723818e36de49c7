"""Gathers a model's stream into its output so far, and marks how much of that is ready to be filtered."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from pacenote.completion.candidate import ModelOutput
from pacenote.completion.request import Request
from pacenote.completion.suggestion import Suggestion
from pacenote.context.related import Excerpt
from pacenote.models.base import Finish, ModelRequest, Piece, Prefill, TextRequest, Traits
from pacenote.models.completion_model import CompletionModel

PATIENCE_MS = 400  # how long a first line may take before its first words are shown
MOST_CHARACTERS = 20_000  # from a server that ignores the token limit


async def stream_output(
    model: CompletionModel, traits: Traits, prompt: ModelRequest, excerpts: Sequence[Excerpt], request: Request
) -> AsyncGenerator[ModelOutput, None]:
    """Yields once before the model is asked, and then at each of its events."""
    prompt = replace(prompt, temperature=request.temperature, in_advance=request.in_advance)
    if isinstance(prompt, TextRequest):  # an answer that was asked for is shown whole
        prompt = replace(prompt, rated=not request.wants_whole and bool(request.settings.completion.min_confidence))
    sources = tuple((excerpt.path, ", ".join(excerpt.reasons)) for excerpt in excerpts)
    yield (output := ModelOutput(traits.name, traits.format, prompt, sources))
    async with aclosing(model.stream(prompt)) as events:
        async for event in events:
            output = replace(output, elapsed_ms=round(1000 * (time.monotonic() - request.started), 1))
            if isinstance(event, Prefill):
                output = replace(output, prefill=event)
            elif isinstance(event, Piece):
                output = _extended(output, event)
            elif isinstance(event, Finish):
                output = replace(output, ready=Suggestion(output.text, truncated=event.truncated))
            yield output


def _extended(output: ModelOutput, piece: Piece) -> ModelOutput:
    text, ready = output.text + piece.text, output.ready
    first_ms = output.elapsed_ms if output.first_token_ms is None else output.first_token_ms
    is_chat, is_slow = output.format == "chat", output.elapsed_ms - first_ms > PATIENCE_MS
    probabilities = output.probabilities.adding(piece.text, piece.probability)
    if len(text) > MOST_CHARACTERS:
        ready = Suggestion(text, truncated=True)
    elif probabilities.are_known and "\n" not in piece.text:
        ready = Suggestion(text, final=False)  # the estimate tells whether its last word is whole
    # Until a fence closes, a chat model's words may turn out to be thoughts or an introduction.
    elif "\n" in piece.text and (not is_chat or text.count("```") > 1):
        ready = Suggestion(text[: text.rindex("\n") + 1], final=False)
    elif " " in piece.text and is_slow and not is_chat and "\n" not in text.lstrip():
        ready = Suggestion(text[: text.rindex(" ")], final=False)
    return replace(output, text=text, ready=ready, probabilities=probabilities, first_token_ms=first_ms)
