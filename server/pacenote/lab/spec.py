"""An experiment as its user writes it, in TOML. This is a stored format."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pacenote.agent.run import ToolName
from pacenote.config.schema import SettingsTable
from pacenote.lab.metrics import Metric
from pacenote.pipeline.answers import AnyCase

MOST_ALTERNATIVES = 10


class ArmSpec(SettingsTable):
    settings: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies these
    prompts: str = ""  # a folder of templates
    instructions: str | None = None  # a file to be the root's AGENTS.md; "" for no instructions at all
    tools: list[ToolName] | None = None
    agent: str = ""  # an external one's command

    @model_validator(mode="after")
    def _is_one_agent(self) -> Self:
        if self.agent and (self.tools is not None or self.prompts):
            raise ValueError("has an external agent, which takes neither tools nor prompts")
        return self


class HolesSpec(SettingsTable):
    project: str
    count: int = Field(default=50, ge=1, le=10_000)
    lines: int = Field(default=1, ge=1, le=20)


class HumanEvalSpec(SettingsTable):
    file: str
    count: int = Field(default=1000, ge=1)


class Spec(SettingsTable):
    version: Literal[1] = 1
    control: str
    primary: Annotated[Metric, AnyCase] = "success"
    repetitions: int = Field(default=1, ge=1)
    timeout_seconds: float = Field(default=600, gt=0, le=24 * 3600)
    concurrency: int = Field(default=1, ge=1)
    seed: int = 1
    scenarios: list[str] = []  # noqa: RUF012
    holes: list[HolesSpec] = []  # noqa: RUF012
    humaneval: HumanEvalSpec | None = None  # one, as its files share their problems
    settings: dict[str, Any] = {}  # noqa: RUF012
    arms: dict[str, ArmSpec]

    @model_validator(mode="after")
    def _is_an_experiment(self) -> Self:
        if self.control not in self.arms:
            raise ValueError(f'control is "{self.control}", so there should be a table [arms.{self.control}]')
        if not 1 <= len(self.arms) - 1 <= MOST_ALTERNATIVES:
            raise ValueError(f"there should be 1 to {MOST_ALTERNATIVES} arms beside the control")
        if bool(self.scenarios) == bool(self.holes or self.humaneval):
            raise ValueError("give either scenarios for the agent, or [[holes]] and [humaneval] for completions")
        if self.primary == ("similarity" if self.scenarios else "lint"):
            raise ValueError(f"these scenarios have no {self.primary} to be the primary metric")
        for name, arm in self.arms.items():
            if not self.scenarios and (arm.agent or arm.tools is not None or arm.instructions is not None):
                raise ValueError(f"arms.{name} sets agent, tools or instructions, which completions do not use")
            if arm.agent and self.primary == "tokens":
                raise ValueError(f"arms.{name} is an external agent, whose tokens are unknown")
        return self
