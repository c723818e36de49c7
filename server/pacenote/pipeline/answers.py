"""The shapes that a model answers in: as a schema for the provider, and as a check on what comes back."""

import json
import re
from itertools import islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pacenote.agent.untrusted import spoken
from pacenote.models.base import Json

MOST_PROBLEMS, MOST_TRIES = 5, 20
OPENING = re.compile(r'\{\s*"')
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _whole(value: object) -> object:
    """Replaces lone surrogates, which JSON can spell and nothing can print, and makes None an empty text."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else "" if value is None else value


Text = Annotated[str, BeforeValidator(_whole)]


class AnswerSchema(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


SchemaT = TypeVar("SchemaT", bound=AnswerSchema)


def at_most(count: int) -> Any:
    """Bounds a field's characters or items in the schema, so that a small model cannot ramble. It is not checked."""
    return Field(json_schema_extra={"most": count})


def is_full(answer: AnswerSchema) -> bool:
    """Whether a required list is as long as a bounded schema lets it be, so that the model may have had more."""
    schema = type(answer).model_json_schema()
    lists = ((name, value) for name, value in answer if isinstance(value, list) and name in schema.get("required", ()))
    return any(len(value) == schema["properties"][name].get("most") for name, value in lists)


def schema_of(shape: type[AnswerSchema], *, bounded: bool) -> Json:
    """A JSON schema that all providers take: closed, all required, no references. Hosted ones refuse bounds."""

    def plain(node: Json) -> Json:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        kept = {key: node[key] for key in ("type", "enum") if key in node}
        if "items" in node:
            kept["items"] = plain(node["items"])
        if "properties" in node:
            fields = {name: plain(field) for name, field in node["properties"].items()}
            kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        if bounded and "most" in node:
            kept["maxItems" if "items" in node else "maxLength"] = node["most"]
        return kept

    whole = shape.model_json_schema()
    return plain(whole)


def parse(text: str, shape: type[SchemaT]) -> SchemaT:
    """Parses an answer, even within a fence or prose. Raises ValueError, with words for the model."""
    text = spoken(text).strip()
    starts = [0] if text[:1] in ("[", "{") else [found.start() for found in islice(OPENING.finditer(text), MOST_TRIES)]
    for start in starts:
        try:
            value = json.JSONDecoder(strict=False).raw_decode(text, start)[0]
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        except ValueError:
            continue
        return _validated(value, shape)
    raise ValueError("it is not JSON")


def _validated(value: object, shape: type[SchemaT]) -> SchemaT:
    try:
        return shape.model_validate(value)
    except ValidationError as failure:
        problems = (f"{'.'.join(map(str, each['loc'])) or 'the whole'}: {each['msg']}" for each in failure.errors())
        raise ValueError("; ".join(list(problems)[:MOST_PROBLEMS])) from None
