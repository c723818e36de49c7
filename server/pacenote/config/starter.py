"""The commented settings file that `pacenote init` writes."""

import json
from dataclasses import dataclass

from pacenote.config.schema import DEFAULT_PRESET


@dataclass(frozen=True)
class ProviderDefaults:
    about: str
    url: str = ""
    name: str = ""  # the usual one
    key: str = ""  # the usual variable; only paid providers have one


STARTERS = {
    "embedded": ProviderDefaults("a model that Pacenote downloads and runs itself", name=DEFAULT_PRESET),
    "llamacpp": ProviderDefaults("your own llama-server", "http://127.0.0.1:8080"),
    "ollama": ProviderDefaults("your own Ollama", "http://127.0.0.1:11434", "qwen2.5-coder:1.5b-base"),
    "openai": ProviderDefaults(
        "OpenAI, or a server like it: vLLM, LM Studio, LiteLLM, DeepSeek",
        "https://api.openai.com/v1",
        "gpt-4.1-mini",
        "OPENAI_API_KEY",
    ),
    "anthropic": ProviderDefaults("Claude", "https://api.anthropic.com", "claude-haiku-4-5", "ANTHROPIC_API_KEY"),
    "mistral": ProviderDefaults("Codestral", "https://api.mistral.ai", "codestral-latest", "MISTRAL_API_KEY"),
}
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
# next_edit = true                 # offer to repeat a change that you have made twice
# prompt_tokens = 2048             # the most; a slow engine gets less

[chat]
# model = "qwen2.5-coder-1.5b-instruct"  # for chat and the agent; also a [models.*] table

[privacy]
# exclude = []                     # files never to read or send, as in .gitignore

[usage]
# enabled = true                   # keep figures for `pacenote stats`, on this machine only
"""


def starter_text(provider: str, url: str, name: str) -> str:
    if provider == "embedded":
        return HEAD.format(model=_quoted(name))
    usual = STARTERS[provider]
    table = [
        f"[models.{provider}]",
        f'provider = "{provider}"',
        f"url = {_quoted(url)}",
        f"name = {_quoted(name)}" if name else '# name = ""                        # if the server has several models',
        '# format = "auto"                  # or chat, prefix, suffix-field, qwen, starcoder and others',
        "# The variable that holds the key. Or use api_key_command, such as a password manager's.",
        # A vendor's key must not go to another address.
        f'api_key_env = "{usual.key}"' if usual.key and url == usual.url else '# api_key_env = "MY_KEY"',
    ]
    if usual.key:
        table.append("# Dollars for a million tokens, for `pacenote stats`.\n# input_price = 1.0\n# output_price = 5.0")
    return HEAD.format(model=_quoted(provider)) + "\n" + "\n".join(table) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # JSON's escapes are TOML's too
