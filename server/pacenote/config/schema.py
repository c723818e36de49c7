"""Every setting, with its default."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from pacenote.config import patterns
from pacenote.config.arguments import plain_arguments

NO_MODEL = "none"
DEFAULT_PRESET = "qwen2.5-coder-0.5b"
CHAT_PRESET = "qwen2.5-coder-1.5b-instruct"
TINY_PRESET = "tiny"
PRESETS = {
    TINY_PRESET: "HuggingFaceTB/SmolLM2-135M-Instruct",
    **{
        f"qwen2.5-coder-{size}b": f"ggml-org/Qwen2.5-Coder-{size}B-Q8_0-GGUF/qwen2.5-coder-{size}b-q8_0.gguf"
        for size in ("0.5", "1.5", "3", "7")
    },
    CHAT_PRESET: "ggml-org/Qwen2.5-Coder-1.5B-Instruct-Q8_0-GGUF",
}


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _pattern(pattern: str) -> str:
    patterns.check(pattern)
    patterns.check(pattern.lower())  # matching ignores case
    return pattern


def _address(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
        raise ValueError("should be an address such as http://127.0.0.1:8012")
    if "@" in parts.netloc or parts.query:
        raise ValueError("should hold no password or query; give a key through api_key_env or api_key_command")
    return url


def _requiring(holds: Callable[[str], object], problem: str) -> AfterValidator:
    """Refuses a text for which `holds` is false. The text takes the place of any {} in `problem`."""

    def check(text: str) -> str:
        if not holds(text):
            raise ValueError(problem.format(text))
        return text

    return AfterValidator(check)


NOT_A_VARIABLE = "should be the name of an environment variable, not the key itself"
NOT_A_PREFIX = '"{}" should be a program and its first arguments, with no shell syntax'
NOT_A_HOST = '"{}" should be a host\'s name alone, such as docs.python.org'
NOT_A_DURATION = 'should be a duration such as "5m"'
NOT_A_QUERY = "should hold $track, or the canary would be compared with itself"
NOT_A_TRACK = "should be a label's value, of letters, digits and _ . / : + -"

ProviderName = Literal["embedded", "llamacpp", "ollama", "openai", "anthropic", "mistral"]
FormatName = Literal[
    "auto",
    "chat",
    "prefix",
    "suffix-field",
    "qwen",
    "codeqwen",
    "granite",
    "starcoder",
    "deepseek",
    "codellama",
    "codegemma",
    "codestral",
    "mellum",
    "seed-coder",
]
Pattern = Annotated[str, AfterValidator(_pattern)]
Address = Annotated[str, AfterValidator(_address)]
BaseAddress = Annotated[Address, AfterValidator(lambda url: url.rstrip("/"))]
Variable = Annotated[str, _requiring(lambda name: not name or name.isidentifier(), NOT_A_VARIABLE)]
PrometheusQuery = Annotated[str, _requiring(lambda query: "$track" in query, NOT_A_QUERY)]
Track = Annotated[str, _requiring(re.compile(r"[\w./:+-]+").fullmatch, NOT_A_TRACK)]
Purpose = Literal["chat", "agent", "pipeline"]  # each is a table with a `model`


class SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class ModelSettings(SettingsTable):
    provider: Annotated[ProviderName, BeforeValidator(_lower)]
    url: BaseAddress = ""
    name: str = ""
    format: Annotated[FormatName, BeforeValidator(_lower)] = "auto"
    api: Annotated[Literal["auto", "chat", "responses"], BeforeValidator(_lower)] = "auto"  # for the openai provider
    api_key_env: Variable = ""
    api_key_command: str = ""
    timeout_seconds: float = Field(default=60, gt=0)
    context_tokens: int = Field(default=4096, ge=512)
    threads: int = Field(default=0, ge=0)
    gpu: bool = True
    idle_minutes: float = Field(default=30, gt=0)
    paid: bool | None = None  # None goes by the provider and the address
    speculate: bool | None = None  # None is true for the providers that are always local
    input_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # dollars for a million tokens
    output_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    cache_read_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # None is input_price
    cache_write_price: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    tool_calls: Annotated[Literal["auto", "native", "schema"], BeforeValidator(_lower)] = "auto"

    @model_validator(mode="after")
    def _is_servable(self) -> Self:
        if self.api_key_env and self.api_key_command:
            raise ValueError("set api_key_env or api_key_command, not both")
        if self.provider in ("ollama", "anthropic", "mistral") and not self.name:
            raise ValueError(f'the {self.provider} provider needs the model\'s name: add name = "..."')
        only = {"anthropic": ("chat",), "mistral": ("chat", "suffix-field")}.get(self.provider)
        if only and self.format not in ("auto", *only):
            raise ValueError(f"the {self.provider} provider takes only the format {' or '.join(only)}")
        if self.provider in ("embedded", "llamacpp") and self.format == "suffix-field":
            raise ValueError("llama.cpp ignores a suffix field: use the format auto, or the model's own")
        return self


class CompletionSettings(SettingsTable):
    model: str = DEFAULT_PRESET
    automatic: bool = True
    in_comments: bool = True
    disabled_languages: list[Annotated[str, BeforeValidator(_lower)]] = []
    next_edit: bool = True
    next_edit_model: str = ""
    next_edit_format: Annotated[Literal["auto", "sweep", "zeta"], BeforeValidator(_lower)] = "auto"
    drafts: bool = True
    related_files: bool = True
    min_confidence: float = Field(default=0.7, ge=0, le=1)
    check_syntax: bool = True
    check_members: bool = True
    prompt_tokens: int = Field(default=2048, ge=128, le=32768)
    max_tokens: int = Field(default=256, ge=1, le=4096)


class ChatSettings(SettingsTable):
    model: str = ""  # until one is chosen, CHAT_PRESET is offered
    max_tokens: int = Field(default=8192, ge=16)
    store: bool = True


class AgentSettings(SettingsTable):
    model: str = ""  # chat's
    max_turns: int = Field(default=50, ge=1)
    max_tokens: int = Field(default=2_000_000, ge=1)
    max_usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_minutes: float = Field(default=30, gt=0, le=24 * 60)
    command_seconds: float = Field(default=300, gt=0, le=24 * 3600)
    max_memory_gb: float | None = Field(default=None, gt=0, allow_inf_nan=False)  # None is most of the machine's
    max_processes: int = Field(default=2000, ge=1, le=100_000)
    max_file_gb: float = Field(default=20, gt=0, le=100_000)
    allow_edits: bool = False
    allow_sandboxed: bool = False
    allow_commands: list[Annotated[str, _requiring(plain_arguments, NOT_A_PREFIX)]] = []
    allow_hosts: list[
        Annotated[str, _requiring(re.compile(r"[\w.-]+").fullmatch, NOT_A_HOST), AfterValidator(_lower)]
    ] = []
    readable: list[str] = []
    keep_days: float = Field(default=30, ge=0, allow_inf_nan=False)  # 0 is for ever
    searxng_url: BaseAddress = ""


class PipelineSettings(SettingsTable):
    model: str = ""  # chat's
    max_tokens: int = Field(default=500_000, ge=1)
    max_usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_minutes: float = Field(default=30, gt=0, le=24 * 60)
    max_attempts: int = Field(default=5, ge=1)
    max_mutants: int = Field(default=100, ge=1)
    source_paths: list[Pattern] = []
    test_paths: list[Pattern] = []
    test_command: str = ""
    pit_command: str = ""
    author: str = ""  # the login that posts, where the token cannot say


class CanarySettings(SettingsTable):
    min_requests_per_second: float = Field(default=2, ge=0, allow_inf_nan=False)
    max_error_rate: float = Field(default=0.01, ge=0, le=1)
    max_error_increase: float = Field(default=0.005, ge=0, le=1)
    max_p99_ratio: float = Field(default=1.25, gt=0, allow_inf_nan=False)
    window: Annotated[str, _requiring(re.compile(r"(?:\d+(?:ms|[smhdw]))+").fullmatch, NOT_A_DURATION)] = "5m"
    requests_query: PrometheusQuery = 'sum(rate(http_requests_total{track="$track"}[$window]))'
    errors_query: PrometheusQuery = 'sum(rate(http_requests_total{track="$track",code=~"5.."}[$window]))'
    p99_query: PrometheusQuery = (
        'histogram_quantile(0.99, sum by (le) (rate(http_request_duration_seconds_bucket{track="$track"}[$window])))'
    )
    canary_track: Track = "canary"
    stable_track: Track = "stable"
    token_env: Variable = ""


class McpSettings(SettingsTable):
    command: list[str] = []
    url: Address = ""
    env: list[Variable] = []
    api_key_env: Variable = ""
    allow: list[str] = []
    _given_env: dict[str, str] = PrivateAttr(default_factory=dict)

    @property
    def given_env(self) -> dict[str, str]:
        """Variables with their values, for a server that an editor names."""
        return self._given_env

    @model_validator(mode="after")
    def _is_reachable(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('set either command, such as ["npx", "a-server"], or url')
        return self


class PrivacySettings(SettingsTable):
    exclude: list[Pattern] = []
    allow: list[Pattern] = []
    store_index: bool = True
    _outer: dict[Path, list[str]] = PrivateAttr(default_factory=dict)

    @property
    def outer(self) -> dict[Path, list[str]]:
        """The `exclude` of each project around this one, by that project's root."""
        return self._outer

    def within(self, outer: dict[Path, list[str]]) -> Self:
        copy = self.model_copy()
        copy._outer = outer
        return copy


class UsageSettings(SettingsTable):
    enabled: bool = True


class Settings(SettingsTable):
    version: Literal[1] = 1
    completion: CompletionSettings = CompletionSettings()
    chat: ChatSettings = ChatSettings()
    agent: AgentSettings = AgentSettings()
    pipeline: PipelineSettings = PipelineSettings()
    canary: CanarySettings = CanarySettings()
    privacy: PrivacySettings = PrivacySettings()
    usage: UsageSettings = UsageSettings()
    models: dict[str, ModelSettings] = {}
    mcp: dict[str, McpSettings] = {}

    @property
    def next_edit_format(self) -> str:
        """By the model's name, unless it is set. Empty if that does not tell. Zeta 2 has other formats."""
        name, chosen = self.completion.next_edit_model, self.completion.next_edit_format
        model = self.model_named(name)
        found = re.search(r"sweep|zeta(?![-_ .]?2)", f"{model.name if model else ''} {name}".lower())
        return chosen if chosen != "auto" else found[0] if found else ""

    def model_named(self, name: str) -> ModelSettings | None:
        """A [models.*] table, else a preset, GGUF path or hub name for the embedded engine."""
        if name in self.models:
            return self.models[name]
        if name.lower() in PRESETS:
            return ModelSettings(provider="embedded", name=name.lower())
        if name.lower().endswith(".gguf") or "/" in name:
            return ModelSettings(provider="embedded", name=name)
        return None
