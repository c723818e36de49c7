"""GitHub's own description of its API, from the npm package @octokit/openapi, as a check on requests and replies."""

import json
import re
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

import jsonschema
import platformdirs
from filelock import FileLock

from support.programs import require

PACKAGE = "@octokit/openapi@24.0.0"
KEPT = platformdirs.user_cache_path("pacenote-tests") / f"github-{PACKAGE.rpartition('@')[2]}.json"


@cache
def description():
    KEPT.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(KEPT.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=KEPT.parent) as scratch:
        if not KEPT.exists():
            subprocess.run([require("npm"), "pack", PACKAGE], cwd=scratch, check=True, capture_output=True)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                (whole := Path(scratch, "whole")).write_bytes(
                    archive.extractfile("package/generated/api.github.com.json").read()
                )
            whole.rename(KEPT)
    return json.loads(KEPT.read_bytes())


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
