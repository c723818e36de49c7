"""Measures the engine, and says what it runs on and which model would suit that."""

import secrets
import time
from contextlib import aclosing
from typing import NamedTuple

from pacenote.config.schema import DEFAULT_PRESET
from pacenote.models.base import Device, Piece, Prefill, TextRequest
from pacenote.models.catalogue import GIGABYTES
from pacenote.models.completion_model import CompletionModel

# Tokens a second at which a first prompt is read within a second, and a line written in half of one.
FAST_READING, FAST_WRITING = 250, 20
LARGER_PRESETS = ("qwen2.5-coder-7b", "qwen2.5-coder-1.5b")  # not the 3B, whose licence forbids commercial use
TIMED_TOKENS = 16


class Speed(NamedTuple):
    """In tokens a second."""

    reading: float
    writing: float


async def measure(model: CompletionModel, sample: str) -> Speed | None:
    """None if the model wrote too little to be timed."""
    prompt, reading, times = f"# {secrets.token_hex(4)}\n{sample}", 0.0, []  # which it cannot have read before
    async with aclosing(model.stream(TextRequest(prompt, TIMED_TOKENS))) as events:
        async for event in events:
            if isinstance(event, Prefill) and event.seconds:
                reading = event.computed / event.seconds
            elif isinstance(event, Piece):
                times.append(time.perf_counter())
    return Speed(reading, (len(times) - 1) / (times[-1] - times[0])) if reading and len(times) > 2 else None


def largest_fast_preset(speed: Speed, model_bytes: int) -> str:
    """Both speeds fall about in proportion to a model's size."""
    most_bytes = model_bytes * min(speed.reading / FAST_READING, speed.writing / FAST_WRITING)
    return next((preset for preset in LARGER_PRESETS if GIGABYTES[preset] * 1e9 <= most_bytes), DEFAULT_PRESET)


def describe(device: Device, speed: Speed | None) -> str:
    text = f"The model runs on {device.gpu or f'the CPU, with {device.threads} thread' + 's' * (device.threads > 1)}."
    if speed:
        text += f" It reads {speed.reading:,.0f} tokens a second, and writes {speed.writing:,.0f}."
        text += f" The largest preset to use at that speed is {largest_fast_preset(speed, device.model_bytes)}."
        if device.gpu and (speed.reading < FAST_READING or speed.writing < FAST_WRITING):
            text += " The CPU may be faster: try `gpu = false` in the model's table."
    return text
