"""Loads the other TOML files that users write: golden cases, specs and scenarios."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from pacenote.config import watched
from pacenote.config.layers import parse
from pacenote.config.schema import SettingsTable
from pacenote.errors import ActionError

TableT = TypeVar("TableT", bound=SettingsTable)


def load_table(file: Path, shape: type[TableT]) -> TableT:
    if not file.is_file():
        raise ActionError(f"There is no file {file}.")
    try:
        return shape.model_validate(parse(file, watched.read_bytes(file)).values)
    except ValidationError as failure:
        # A misspelt key also makes another one missing, and is the more telling of the two.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key, problem = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if error["type"] == "extra_forbidden":
        nearest = get_close_matches(str(error["loc"][-1]).lower(), _keys(shape.model_json_schema()), n=1, cutoff=0)
        problem = f"is not a key here; did you mean {nearest[0]}?"
    elif error["type"] == "missing":
        problem = "is missing"
    elif key == "version":
        problem = "should be 1; a later format needs a later Pacenote"
    raise ActionError(f"{file}: {f'{key} {problem}'.strip()}{'.' * (not problem.endswith('?'))}")


def _keys(schema: dict[str, Any]) -> list[str]:
    return [key for table in (schema, *schema.get("$defs", {}).values()) for key in table.get("properties", ())]
