"""Turns a validation failure into a message that names the file, the key and the nearest valid key."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import ValidationError

from pacenote.config import schema
from pacenote.config.schema import NO_MODEL, PRESETS, FormatName, ProviderName, Purpose, Settings, SettingsTable
from pacenote.errors import SettingsError

KeyPath = Sequence[str | int]


@dataclass(frozen=True)
class SettingsLayer:
    origin: str
    values: dict[str, Any]


def check_keys(layer: SettingsLayer) -> None:
    """Raises SettingsError for an unknown key, so that a misspelt exclusion is caught even in an untrusted file."""
    try:
        Settings.model_validate(layer.values)
    except ValidationError as failure:
        for key in (error["loc"] for error in failure.errors() if error["type"] == "extra_forbidden"):
            raise _mistake(key, f"is not a setting; did you mean {_nearest_key(key)}?", [layer]) from None


def validate(merged: dict[str, Any], layers: list[SettingsLayer]) -> Settings:
    for layer in layers:
        check_keys(layer)
    try:
        settings = Settings.model_validate(merged)
    except ValidationError as failure:
        error = failure.errors()[0]
        key = error["loc"]
        if error["type"] == "literal_error" and key[-1] in ("provider", "format"):
            problem = _not_one_of(str(error["input"]), get_args(ProviderName if key[-1] == "provider" else FormatName))
        elif key == ("version",):
            problem = "should be 1; a later format needs a later Pacenote"
        elif error["type"] in ("model_type", "dict_type"):
            problem = "should be a table"
        else:
            problem = "is wrong: " + error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise _mistake(key, problem, layers) from None
    for table in ("completion", *get_args(Purpose)):
        name = getattr(settings, table).model
        is_optional = table != "completion"
        if name.lower() != NO_MODEL and not settings.model_named(name) and (name or not is_optional):
            raise _mistake((table, "model"), _not_one_of(name, [*settings.models, *PRESETS, NO_MODEL]), layers)
    if problem := _next_edit_problem(settings):
        raise _mistake(("completion", "next_edit_model"), problem, layers)
    return settings


def _next_edit_problem(settings: Settings) -> str:
    name = settings.completion.next_edit_model
    model = settings.model_named(name)
    if model is None:
        return _not_one_of(name, [*settings.models, NO_MODEL]) if name.lower() not in ("", NO_MODEL) else ""
    if model.provider in ("anthropic", "mistral"):
        return f"needs a server that continues a raw prompt, which the {model.provider} provider does not."
    return (
        ""
        if settings.next_edit_format
        else 'has no known format. Set completion.next_edit_format to "sweep" or "zeta".'
    )


def _mistake(key: KeyPath, problem: str, layers: list[SettingsLayer]) -> SettingsError:
    culprit = max(reversed(layers), key=lambda layer: _depth_reached(layer.values, key))
    return SettingsError(f"{culprit.origin}: {'.'.join(map(str, key))} {problem}")


def _depth_reached(values: object, key: KeyPath) -> int:
    if key and isinstance(values, dict) and key[0] in values:
        return 1 + _depth_reached(values[key[0]], key[1:])
    return 0


def _not_one_of(value: str, choices: Sequence[str]) -> str:
    return f'cannot be "{value}"; did you mean "{_nearest(value, choices)}"? The choices are {", ".join(choices)}.'


def _nearest(word: str, choices: Iterable[str]) -> str:
    return get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def _nearest_key(key: KeyPath) -> str:
    *table, name = map(str, key)
    valid = list(_valid_keys(table[1] if table[1:] else "NAME"))
    siblings = [path[-1] for path in valid if path[:-1] == table]
    misplaced = [path for path in valid if path[-1] == name]
    return ".".join(misplaced[0] if misplaced else [*table, _nearest(name, siblings)])


def _valid_keys(table_name: str) -> Iterator[list[str]]:
    for name, field in Settings.model_fields.items():
        yield [name]
        if isinstance(field.default, SettingsTable):
            yield from ([name, key] for key in type(field.default).model_fields)
    yield from (["models", table_name, key] for key in schema.ModelSettings.model_fields)
    yield from (["mcp", table_name, key] for key in schema.McpSettings.model_fields)
