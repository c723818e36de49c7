"""The type of a tool, and the context that the built-in ones share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

from pydantic import ValidationError, create_model

from pacenote.agent.events import AgentEvent, Record
from pacenote.agent.journal import Journal
from pacenote.agent.permissions import Permissions
from pacenote.config.schema import Settings
from pacenote.context.index.project import Project
from pacenote.errors import ActionError
from pacenote.models.base import Json, ToolSpec
from pacenote.templates import Templates
from pacenote.workspace.files import Files


@dataclass(frozen=True)
class ToolResult:
    output: str
    ok: bool = True


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    use: Callable[[Json], Awaitable[ToolResult]]  # raises ActionError to refuse
    is_offered: Callable[[], bool] = lambda: True


@dataclass(frozen=True)
class ToolContext:
    files: Files
    settings: Settings
    permissions: Permissions
    journal: Journal
    templates: Templates
    record: Callable[[Record], None]
    room: int  # the most characters in one result
    show: Callable[[AgentEvent], None] = lambda _: None  # for what is not recorded
    project: Project | None = None  # its index
    touched: set[str] = field(default_factory=set)  # the files that have been read or written

    def tool(self, name: str, function: Callable[..., Awaitable[ToolResult]]) -> Tool:
        """Makes a tool whose arguments are the function's parameters, so the model sees their names."""

        async def use(arguments: Json) -> ToolResult:
            try:
                given = shape.model_validate({key: value for key, value in arguments.items() if value is not None})
            except ValidationError as failure:
                problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in failure.errors())
                raise ActionError(
                    f"{name} takes {', '.join(shape.model_fields)}. {problems}.",
                    for_user="The model gave the wrong arguments.",
                ) from None
            return await function(**dict(given))

        fields: dict[str, Any] = {
            key: (each.annotation, ... if each.default is each.empty else each.default)
            for key, each in signature(function).parameters.items()
        }
        shape = create_model(name, **fields)
        schema = shape.model_json_schema()
        properties = {key: {"type": field["type"]} for key, field in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        description = " ".join(self.templates.render(f"agent/tools/{name}").split())
        return Tool(ToolSpec(name, description, parameters | {"additionalProperties": False}), use)
