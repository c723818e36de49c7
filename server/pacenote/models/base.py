"""The seam between Pacenote and any model."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class TextRequest:
    """A prompt to continue as it stands, or around `suffix` where the provider takes one."""

    prompt: str
    max_tokens: int  # 0 only has the prompt read, so that it is cached
    suffix: str | None = None
    stops: tuple[str, ...] = ()
    forced: str = ""  # what the answer must start with, for a model that heals; it is not streamed back
    rated: bool = False  # each piece should come with its probability, if the provider has it
    slot: int | None = None
    temperature: float = 0

    @property
    def text(self) -> str:
        return self.prompt


@dataclass(frozen=True)
class ChatRequest:
    system: str
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float = 0

    @property
    def text(self) -> str:
        return "\n\n".join([self.system, *(message.content for message in self.messages)])


Request = TextRequest | ChatRequest


@dataclass(frozen=True)
class Piece:
    text: str
    probability: float | None = None


@dataclass(frozen=True)
class Finish:
    """The last event of every whole answer."""

    truncated: bool = False  # by the token limit


@dataclass(frozen=True)
class Prefill:
    """The work that the prompt cost, from an engine that says."""

    computed: int
    reused: int
    seconds: float


Event = Piece | Prefill | Finish


@dataclass(frozen=True)
class Traits:
    name: str
    format: str  # never "auto"
    heals: bool = False  # obeys TextRequest.forced
    context_tokens: int | None = None
    spare_slot: bool = False  # it keeps one prompt in each of the slots 0 and 1


class Model(Protocol):
    async def traits(self) -> Traits:
        """Waits until the model can answer. Raises ModelError."""

    def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        """Closing the generator closes the connection. Raises ModelError."""

    async def close(self) -> None: ...


@runtime_checkable
class HasVocabulary(Protocol):
    async def knows(self, marker: str) -> bool: ...
