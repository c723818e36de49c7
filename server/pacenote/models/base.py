"""The seam between Pacenote and any model."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Json | str  # the text as it came, if that is no JSON object

    @property
    def sendable_arguments(self) -> Json:
        """The arguments, or none if they are text: providers refuse a history with anything but an object here."""
        return self.arguments if isinstance(self.arguments, dict) else {}


@dataclass(frozen=True)
class Thought:
    """A model's reasoning, under its provider's own field names. In a stream, those with one index are joined."""

    index: int
    fields: dict[str, str]

    @property
    def is_required(self) -> bool:
        """Gemini refuses a call in its history without this, also through OpenRouter. It holds no readable text."""
        return "thought_signature" in self.fields or self.fields.get("type") == "reasoning.encrypted"


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str
    calls: tuple[ToolCall, ...] = ()  # those that the assistant makes, or the one that a tool answers
    thoughts: tuple[Thought, ...] = ()  # what led to the calls, which providers want back with the results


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
    in_advance: bool = False  # nobody is waiting for it yet
    most_unread: int | None = None  # tokens; an engine that remembers prompts raises PromptForgottenError past it

    @property
    def text(self) -> str:
        return self.prompt


@dataclass(frozen=True)
class ChatRequest:
    system: str
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float = 0
    tools: tuple[ToolSpec, ...] = ()
    schema: Json | None = None  # that the answer must follow
    shares_system: bool = False  # later requests repeat the system text and nothing more, so only that is cached
    is_conversation: bool = False  # worth caching, and worth the provider's own count of tokens
    in_advance: bool = False
    thinks: bool = True  # False asks a reasoning model to answer at once

    @property
    def text(self) -> str:
        return "\n\n".join([self.system, *(message.content for message in self.messages)])


ModelRequest = TextRequest | ChatRequest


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
    """What reading the prompt cost, from an engine that reports it."""

    computed: int
    reused: int
    seconds: float


@dataclass(frozen=True)
class CallPiece:
    """Part of a tool call. Those with one index belong together; None stands for a whole call."""

    index: int | None
    id: str = ""
    name: str = ""
    arguments: str = ""
    signature: str = ""  # Gemini's, of the thoughts that led to it


@dataclass(frozen=True)
class Counted:
    """The provider's own count so far; 0 where this event does not say."""

    prompt_tokens: int
    answer_tokens: int
    cache_read_tokens: int = 0  # these two are part of the prompt's
    cache_written_tokens: int = 0


StreamEvent = Piece | CallPiece | Thought | Prefill | Counted | Finish


@dataclass(frozen=True)
class Device:
    """What the embedded engine runs a model on."""

    gpu: str  # "" for the CPU
    threads: int
    model_bytes: int
    failure: str = ""  # why a better one was given up


@dataclass(frozen=True)
class Traits:
    name: str
    format: str  # never "auto"
    heals: bool = False  # obeys TextRequest.forced
    context_tokens: int | None = None
    spare_slot: bool = False  # it keeps one prompt in each of the slots 0 and 1
    remembers: bool = False  # it also keeps recent prompts, for as long as it has room
    device: Device | None = None


@dataclass(frozen=True)
class ChatTraits:
    takes_tools: bool = True
    context_tokens: int | None = None


class Model(Protocol):
    async def traits(self) -> Traits:
        """Waits until the model can answer. Raises ModelError."""

    async def chat_traits(self) -> ChatTraits:
        """Waits until the model can chat. Raises ModelError."""

    def stream(self, request: ModelRequest) -> AsyncGenerator[StreamEvent, None]:
        """Streams the answer. Closing the generator closes the connection. Raises ModelError."""

    async def close(self) -> None: ...


@runtime_checkable
class HasVocabulary(Protocol):
    async def knows(self, marker: str) -> bool: ...
