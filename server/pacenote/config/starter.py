"""The commented settings file that `pacenote init` writes."""

import json
import re
from dataclasses import dataclass
from typing import NamedTuple

from pacenote.config.schema import CHAT_PRESET, DEFAULT_PRESET, ProviderName


@dataclass(frozen=True)
class Service:
    """What `pacenote init` knows by name. A pattern picks from the service's own list, where the newest match wins."""

    about: str
    provider: ProviderName
    url: str = ""
    key: str = ""  # the usual variable; only paid ones have one
    quick: tuple[str, ...] = ()  # patterns for ghost text's model, the best first
    able: tuple[str, ...] = ()  # and for chat's
    name: str = ""  # for when the list cannot be read


SERVICES = {
    "embedded": Service("a model that Pacenote downloads and runs itself", "embedded", name=DEFAULT_PRESET),
    "llamacpp": Service("your own llama-server", "llamacpp", "http://127.0.0.1:8080"),
    "ollama": Service("your own Ollama", "ollama", "http://127.0.0.1:11434", name="qwen2.5-coder:1.5b-base"),
    "lmstudio": Service("your own LM Studio", "openai", "http://127.0.0.1:1234/v1"),
    "openai": Service(
        "OpenAI, or a server like it, such as vLLM or LiteLLM",
        "openai",
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        ("luna$", "mini$", "nano$"),
        ("sol$", r"^gpt-[\d.]+$"),
        "gpt-6-luna",
    ),
    "anthropic": Service(
        "Claude",
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        ("haiku",),
        ("sonnet",),
        "claude-haiku-5-5",
    ),
    "mistral": Service(
        "Codestral",
        "mistral",
        "https://api.mistral.ai",
        "MISTRAL_API_KEY",
        ("^codestral-latest$", "^codestral"),
        ("^devstral.*latest$", "medium-latest$", "large-latest$", "small-latest$"),
        "codestral-latest",
    ),
    "gemini": Service(
        "Google's Gemini",
        "openai",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        ("flash-lite-latest$", "flash-lite$"),
        ("flash-latest$", "flash$"),
    ),
    "deepseek": Service(
        "DeepSeek", "openai", "https://api.deepseek.com/beta", "DEEPSEEK_API_KEY", ("flash",), ("pro",)
    ),
    "openrouter": Service(
        "many vendors' models, through OpenRouter",
        "openai",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        ("^mistralai/codestral[^:]*$", "^anthropic/[^:]*haiku[^:]*$"),
        ("^anthropic/[^:]*sonnet[^:]*$",),
    ),
    "azure": Service("your deployments in Azure OpenAI", "openai", key="AZURE_OPENAI_API_KEY"),
}
AZURE_HOST = r"[\w-]+\.(?:openai|cognitiveservices|services\.ai)\.azure\.com"


class Choice(NamedTuple):
    service: str
    url: str = ""
    name: str = ""

    @property
    def key(self) -> str:
        """A vendor's key must not go to another address."""
        usual = SERVICES[self.service]
        is_azure = self.service == "azure" and re.match(rf"https://{AZURE_HOST}(?:/|$)", self.url)
        return usual.key if self.url == usual.url or is_azure else ""

    def __str__(self) -> str:
        return f"{self.name or 'its model'}, from {self.service}" + f" at {self.url}" * bool(self.url)


HEAD = """\
# Pacenote's settings. Changes apply from the next keystroke, and `pacenote doctor` checks them.
# To change a setting that is commented out, remove its "#".
version = 1

[completion]
# A [models.*] table, a preset from `pacenote models list`, or "none" for drafts alone.
model = {model}
# automatic = true                 # false: suggest only when asked
# in_comments = true
# disabled_languages = []          # such as ["markdown"]
# drafts = true                    # instant suggestions from the project's own code
# related_files = true             # put parts of the project's other files in the prompt
# next_edit = true                 # point at the next place that your change leads to
# prompt_tokens = 2048             # the most; a slow engine gets less

[chat]
{chat}

[privacy]
# exclude = []                     # files never to read or send, as in .gitignore

[usage]
# enabled = true                   # keep figures for `pacenote stats`, on this machine only
"""


def starter_text(ghost_text: Choice, chat: Choice | None = None) -> str:
    tables = {} if ghost_text.service == "embedded" else {ghost_text: ghost_text.service}
    if chat and chat.service != "embedded":
        tables.setdefault(chat, f"{chat.service}-chat")
    chat_line = f"model = {_quoted(tables.get(chat, chat.name))}" if chat else f'# model = "{CHAT_PRESET}"'
    head = HEAD.format(
        model=_quoted(tables.get(ghost_text, ghost_text.name)),
        chat=f"{chat_line}  # for chat and the agent; a preset or a [models.*] table",
    )
    return "\n".join([head, *(_table(name, choice) for choice, name in tables.items())])


def _table(table: str, choice: Choice) -> str:
    usual, name = SERVICES[choice.service], choice.name
    lines = [
        f"[models.{table}]",
        f'provider = "{usual.provider}"',
        f"url = {_quoted(choice.url)}",
        f"name = {_quoted(name)}" if name else '# name = ""                        # if the server has several models',
        '# format = "auto"                  # or chat, prefix, suffix-field, qwen, starcoder and others',
        "# The variable that holds the key. Or use api_key_command, such as a password manager's.",
        f'api_key_env = "{choice.key}"' if choice.key else '# api_key_env = "MY_KEY"',
    ]
    if usual.key:
        lines.append("# Dollars for a million tokens, for `pacenote stats`.\n# input_price = 1.0\n# output_price = 5.0")
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # JSON's escapes are TOML's too
