"""GitHub's own description of its API, from the npm package @octokit/openapi, as a check on requests and replies."""

import re
from functools import cache

import jsonschema

from support.npm import json_in


@cache
def description():
    return json_in("@octokit/openapi@24.0.0", "generated/api.github.com.json")


def resolved(node):
    while "$ref" in node:
        kind, name = node["$ref"].split("/")[2:]
        node = description()["components"][kind][name]
    return node


def check_request(method, template, query, body):
    operation = description()["paths"][template][method.lower()]
    assert not operation.get("deprecated")
    known = {
        each["name"]: each["schema"] for each in map(resolved, operation.get("parameters", [])) if each["in"] == "query"
    }
    for name, value in query.items():
        _check(int(value) if known[name].get("type") == "integer" else value, known[name], whole=True)
    if body is not None or operation.get("requestBody", {}).get("required"):
        _check(body, operation["requestBody"]["content"]["application/json"]["schema"], whole=True)


def check_reply(method, template, status, body):
    """The stand-in leaves fields out, but may invent none."""
    reply = resolved(description()["paths"][template][method.lower()]["responses"][str(status)])
    _check(body, reply["content"]["application/json"]["schema"], whole=False)


def pattern_of(template):
    return re.sub(r"\{(\w+)\}", lambda name: f"(?P<{name[1]}>{'.+' if name[1] == 'ref' else '[^/]+'})", template)


def _check(value, schema, whole):
    """Stricter than the description, which lets any object have fields that it does not list."""
    schema = resolved(schema)
    if value is None and schema.get("nullable"):
        return
    if choices := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        _check(value, choices[0], whole)
        return
    keywords = ("type", "enum", "pattern", "maxLength", *["required"] * whole)
    jsonschema.Draft4Validator({key: schema[key] for key in keywords if key in schema}).validate(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            _check(inner, schema["properties"][key], whole)
    for item in value if isinstance(value, list) else ():
        _check(item, schema["items"], whole)
