"""What an engine is started with, and what it tells its clients. Clients that ask for the same options share one."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

HOST = "127.0.0.1"
# The routes of the daemon itself. Any other is llama.cpp's.
ATTACH, IN_ADVANCE = "/attach", "/in-advance"
REMEMBERED_MEGABYTES = 256  # for the prompts that it has read


@dataclass(frozen=True)
class EngineOptions:
    name: str
    for_chat: bool
    context_tokens: int
    threads: int  # 0 is as many as suit the machine
    gpu: bool


class Report(NamedTuple):
    """A line of JSON, from a child to the daemon or from the daemon to its clients."""

    kind: Literal["downloading", "loading", "notice", "instead", "error", "file", "device", "listening", "ready"]
    text: str
    percent: int | None = None


@dataclass(frozen=True)
class ServerOptions:
    """For llama.cpp, whether in the wheel or in a llama-server."""

    model: str
    key: str
    slots: int
    context_tokens: int  # for each slot
    threads: int
    remembered_megabytes: int
    gpu: bool
