"""Merges the layers of settings, in order: defaults, the user's file, the repository's, the editor's, flags."""

import os
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import platformdirs

from pacenote.config import REPOSITORY_FILE, trust, watched
from pacenote.config.mistakes import SettingsLayer, check_keys, validate
from pacenote.config.projects import is_project
from pacenote.config.schema import PrivacySettings, Settings
from pacenote.errors import SettingsError

DEEPEST = 50
LONG_KEY = re.compile(rf"(?m)^[ \t\[]*+(?:[^.=#\n]++\.){{{20 * DEEPEST}}}")  # tomllib's time grows with its square


def user_file() -> Path:
    chosen = os.environ.get("PACENOTE_CONFIG")
    return Path(chosen).expanduser() if chosen else platformdirs.user_config_path("pacenote") / "config.toml"


@dataclass(frozen=True)
class LoadedSettings:
    settings: Settings
    notice: str = ""  # what was ignored, and how to have it count


class Configuration:
    """The current settings for each project, read again when one of their files changes."""

    def __init__(self, *, restricted: bool = False, folders: Callable[[], Sequence[Path]] = tuple) -> None:
        """`restricted`, when the editor does not trust the workspace, outranks `pacenote trust`.

        `folders` gives those that the user has open, which count as projects.
        """
        self._restricted = restricted
        self._folders = folders
        self._user_file = user_file()
        self._overrides: dict[str, dict[str, Any]] = {}
        self._files: dict[Path | None, list[Path]] = {}
        self._above: dict[Path | None, list[Path]] = {None: []}
        self._loaded: dict[Path | None, tuple[object, LoadedSettings]] = {}

    def override(self, origin: str, values: dict[str, Any], *, trusted: bool) -> None:
        """Put `values` above the files, in place of what `origin` gave before."""
        self._overrides[origin] = values if trusted else trust.harmless_part(values)[0]
        self._loaded.clear()

    def load(self, root: Path | None) -> LoadedSettings:
        if root not in self._files:
            own = [root / REPOSITORY_FILE, trust.record_of(root / REPOSITORY_FILE)] if root else []
            self._files[root] = [self._user_file, *own]
        outer = self._projects_around(root)
        stamp = outer, watched.stamp([*self._files[root], *(f"{each}/{REPOSITORY_FILE}" for each in outer)])
        last = self._loaded.get(root)
        if last is None or last[0] != stamp:
            last = self._loaded[root] = stamp, self._read(root, outer)
        return last[1]

    def privacy(self, root: Path) -> PrivacySettings:
        return self.load(root).settings.privacy

    def _projects_around(self, root: Path | None) -> list[Path]:
        """The projects that contain `root`, outermost first: by its path as given, and then by its real one."""
        if root and root not in self._above:
            real = Path(os.path.realpath(root))
            self._above[root] = list(dict.fromkeys([*reversed(root.parents), *reversed(real.parents)]))
        folders = self._folders()
        return [folder for folder in self._above[root] if is_project(folder) or folder in folders]

    def _read(self, root: Path | None, outer: list[Path]) -> LoadedSettings:
        """Merges the layers for `root`. What an outer project excludes or turns off holds within it too."""
        user = parse(self._user_file, watched.read_bytes(self._user_file))
        overrides = [SettingsLayer(origin, values) for origin, values in self._overrides.items()]
        around = {folder: _untrusted(_repository_layer(folder)[0])[0] for folder in outer}
        excluded = {folder: _excluded_by([user, layer, *overrides]) for folder, layer in around.items()}
        inherited = [_without_exclusions(each) for each in around.values()]
        own, notice = self._own(root) if root else (SettingsLayer("", {}), "")
        settings = _settings([user, *inherited, own, *overrides])
        return LoadedSettings(settings.model_copy(update={"privacy": settings.privacy.within(excluded)}), notice)

    def _own(self, root: Path) -> tuple[SettingsLayer, str]:
        file, (layer, content) = root / REPOSITORY_FILE, _repository_layer(root)
        if not self._restricted and trust.is_trusted(file, content):
            return layer, ""
        layer, refused = _untrusted(layer)
        remedy = "trust this workspace in the editor" if self._restricted else "run `pacenote trust` there"
        return layer, f"Ignoring {', '.join(refused)} in {file} until you {remedy}." if refused else ""


def _repository_layer(root: Path) -> tuple[SettingsLayer, bytes]:
    content = watched.read_bytes(root / REPOSITORY_FILE)
    return parse(root / REPOSITORY_FILE, content), content


def _untrusted(layer: SettingsLayer) -> tuple[SettingsLayer, list[str]]:
    check_keys(layer)
    harmless, refused = trust.harmless_part(layer.values)
    return SettingsLayer(layer.origin, harmless), refused


def _without_exclusions(layer: SettingsLayer) -> SettingsLayer:
    """An outer project's patterns start at its own root, so they are kept apart."""
    privacy = layer.values.get("privacy", {})
    return SettingsLayer(
        layer.origin, layer.values | {"privacy": {key: privacy[key] for key in {*privacy} - {"exclude"}}}
    )


def _excluded_by(layers: list[SettingsLayer]) -> list[str]:
    tables = [SettingsLayer(each.origin, {"privacy": each.values.get("privacy", {})}) for each in layers]
    return _settings(tables).privacy.exclude


def _settings(layers: list[SettingsLayer]) -> Settings:
    return validate(reduce(_merge, (layer.values for layer in layers)), layers)


def parse(file: Path, content: bytes) -> SettingsLayer:
    text = watched.decode(file, content)
    try:
        if not LONG_KEY.search(text) and _depth(values := tomllib.loads(text)) <= DEEPEST:
            return SettingsLayer(str(file), values)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file} is not valid TOML: {error}.") from None
    except RecursionError:
        pass
    raise SettingsError(f"{file} nests its tables or lists more than {DEEPEST} deep.")


def _depth(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(_depth, inner), default=0)


def _merge(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Lays `upper` over `lower`. Lists add up, so that no layer can drop another's exclusions, except for a command."""
    merged = dict(lower)
    for key, value in upper.items():
        below = lower.get(key)
        if isinstance(value, dict) and isinstance(below, dict):
            value = _merge(below, value)
        elif isinstance(value, list) and isinstance(below, list) and key != "command":
            value = below + value
        merged[key] = value
    return merged
