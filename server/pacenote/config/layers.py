"""Settings in order: defaults, the user's file, the repository's, the editor's, flags."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from pacenote.config import REPOSITORY_FILE, trust, watched
from pacenote.config.mistakes import Layer, check_keys, validate
from pacenote.config.schema import PrivacySettings, Settings
from pacenote.errors import SettingsError

DEEPEST = 50
LONG_KEY = re.compile(rf"(?m)^[ \t\[]*+(?:[^.=#\n]++\.){{{20 * DEEPEST}}}")  # tomllib's time grows with its square


def user_file() -> Path:
    chosen = os.environ.get("PACENOTE_CONFIG")
    return Path(chosen).expanduser() if chosen else platformdirs.user_config_path("pacenote") / "config.toml"


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    notice: str = ""  # what was ignored, and how to have it count


class Configuration:
    """The current settings for each project, read again when one of their files changes."""

    def __init__(self, *, restricted: bool = False) -> None:
        """`restricted`, when the editor does not trust the workspace, outranks `pacenote trust`."""
        self._restricted = restricted
        self._user_file = user_file()
        self._overrides: dict[str, dict[str, Any]] = {}
        self._files: dict[Path | None, list[Path]] = {}
        self._loaded: dict[Path | None, tuple[watched.Stamp, Loaded]] = {}

    def override(self, origin: str, values: dict[str, Any], *, trusted: bool) -> None:
        """Put `values` above the files, in place of what `origin` gave before."""
        self._overrides[origin] = values if trusted else trust.harmless_part(values)[0]
        self._loaded.clear()

    def load(self, root: Path | None) -> Loaded:
        if root not in self._files:
            own = [root / REPOSITORY_FILE, trust.record_of(root / REPOSITORY_FILE)] if root else []
            self._files[root] = [self._user_file, *own]
        stamp = watched.stamp(self._files[root])
        last = self._loaded.get(root)
        if last is None or last[0] != stamp:
            last = self._loaded[root] = stamp, self._read(root)
        return last[1]

    def privacy(self, root: Path) -> PrivacySettings:
        return self.load(root).settings.privacy

    def _read(self, root: Path | None) -> Loaded:
        layers = [parse(self._user_file, watched.read_bytes(self._user_file))]
        notice = ""
        if root:
            file = root / REPOSITORY_FILE
            content = watched.read_bytes(file)
            layer = parse(file, content)
            if self._restricted or not trust.is_trusted(file, content):
                check_keys(layer)
                harmless, refused = trust.harmless_part(layer.values)
                layer = Layer(layer.origin, harmless)
                if refused:
                    remedy = "trust this workspace in the editor" if self._restricted else "run `pacenote trust` there"
                    notice = f"Ignoring {', '.join(refused)} in {file} until you {remedy}."
            layers.append(layer)
        layers += [Layer(origin, values) for origin, values in self._overrides.items()]
        merged: dict[str, Any] = {}
        for layer in layers:
            merged = _merge(merged, layer.values)
        return Loaded(validate(merged, layers), notice)


def parse(file: Path, content: bytes) -> Layer:
    text = watched.decode(file, content)
    try:
        if not LONG_KEY.search(text) and _depth(values := tomllib.loads(text)) <= DEEPEST:
            return Layer(str(file), values)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file} is not valid TOML: {error}.") from None
    except RecursionError:
        pass
    raise SettingsError(f"{file} nests its tables or lists more than {DEEPEST} deep.")


def _depth(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


def _merge(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Lists add up, so that no layer can drop another's exclusions. A command's arguments are one value."""
    merged = dict(lower)
    for key, value in upper.items():
        below = lower.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            value = _merge(below, value)
        elif isinstance(value, list) and isinstance(below, list) and key != "command":
            value = below + value
        merged[key] = value
    return merged
