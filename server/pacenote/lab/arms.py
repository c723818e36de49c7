"""An arm with everything looked up: the user's settings, then the spec's, then its own."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pacenote.agent.run import ToolName
from pacenote.config import watched
from pacenote.config.layers import parse, user_file
from pacenote.config.mistakes import SettingsLayer, validate
from pacenote.config.schema import NO_MODEL, PrivacySettings, Settings
from pacenote.errors import ActionError
from pacenote.lab.bundle import Bundle, digest, pack
from pacenote.lab.spec import ArmSpec, Spec
from pacenote.templates import SHIPPED
from pacenote.workspace.disk import Stored

SPEC_FOLDER = "{spec}"


@dataclass(frozen=True)
class Arm:
    name: str
    values: dict[str, Any]  # of its settings
    prompts: Bundle
    instructions: Stored | None  # None leaves the scenario's own, and an empty one takes them away
    tools: list[ToolName] | None
    agent: str
    scripts: list[object]  # the content of each file that a {spec} path names

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.values)

    @property
    def identity(self) -> list[object]:
        instructions = self.instructions and digest({"": self.instructions})
        return [self.name, self.values, digest(self.prompts), instructions, self.tools, self.agent, self.scripts]


def resolve(spec: Spec, name: str, file: Path) -> Arm:
    own, folder = spec.arms[name], file.parent.resolve()
    layers = [
        parse(user_file(), watched.read_bytes(user_file())),
        SettingsLayer(f"{file}, in [settings]", spec.settings),
        SettingsLayer(f"{file}, in [arms.{name}.settings]", own.settings),
    ]
    values: dict[str, Any] = {}
    for layer in layers:
        values = _overridden(values, _located(layer.values, folder))
    _check(validate(values, layers), f"{file}: arms.{name}", uses_our_agent=bool(spec.scenarios) and not own.agent)
    kind = "agent/" if spec.scenarios else "completion/"
    prompts = pack(folder / own.prompts, PrivacySettings()) if own.prompts else {}
    if own.prompts and not any(each.startswith(kind) and (SHIPPED / each).is_file() for each in prompts):
        raise ActionError(f"{folder / own.prompts} replaces no template. Lay it out as prompts/{kind} is.")
    if own.instructions and not (folder / own.instructions).is_file():
        raise ActionError(f"There is no file {folder / own.instructions}, which arms.{name}.instructions names.")
    text = watched.read_bytes(folder / own.instructions) if own.instructions else b""
    usual = pack(user_file().parent / "prompts", PrivacySettings())
    agent = own.agent.replace(SPEC_FOLDER, shlex.quote(str(folder)))
    instructions = None if own.instructions is None else Stored(text)
    return Arm(name, values, usual | prompts, instructions, own.tools, agent, _scripts(own, spec, folder))


def _scripts(own: ArmSpec, spec: Spec, folder: Path) -> list[object]:
    """A digest of each file that a {spec} path names. A large one, such as a model, goes by its size."""
    names = re.findall(
        r"\{spec\}/([^\s\"'\\;]+)", json.dumps([spec.settings, own.settings, own.agent], ensure_ascii=False)
    )
    sizes = {folder / name: (folder / name).stat().st_size for name in names if (folder / name).is_file()}
    return [
        size if size > watched.MAX_BYTES else digest({"": Stored(file.read_bytes())}) for file, size in sizes.items()
    ]


def _check(settings: Settings, place: str, *, uses_our_agent: bool) -> None:
    """Refuses mistakes that would otherwise come out as an arm that does badly."""
    if uses_our_agent and (settings.agent.model or settings.chat.model).lower() in ("", NO_MODEL):
        raise ActionError(f"{place} has no model. Set chat.model or agent.model.")
    for name, server in settings.mcp.items() if uses_our_agent else ():
        if not server.allow:
            raise ActionError(f"{place}: nobody is there to approve a call, so list the tools in mcp.{name}.allow.")


def _overridden(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """Lays `upper` over `lower`. Unlike in the settings' own layers, a list replaces and an empty table empties."""
    merged = dict(lower)
    for key, value in upper.items():
        is_partial = value and isinstance(value, dict) and isinstance(lower.get(key), dict)
        merged[key] = _overridden(lower[key], value) if is_partial else value
    return merged


def _located(value: Any, folder: Path) -> Any:
    """Spells out each {spec} in a value, since a run works in a temporary folder."""
    if isinstance(value, dict):
        return {key: _located(inner, folder) for key, inner in value.items()}
    if isinstance(value, list):
        return [_located(inner, folder) for inner in value]
    return value.replace(SPEC_FOLDER, str(folder)) if isinstance(value, str) else value
