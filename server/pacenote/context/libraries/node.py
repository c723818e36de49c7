"""Finds a JavaScript package's declarations, or else its source, in `node_modules`."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pacenote.config import watched
from pacenote.context.imports import DEFAULT, Import
from pacenote.context.libraries.location import Location
from pacenote.errors import SettingsError

DECLARATIONS = (".d.ts", ".d.mts", ".d.cts", "/index.d.ts", ".ts", ".tsx", "/index.ts")
SOURCES = (".js", ".mjs", ".cjs", "/index.js")
SUFFIX = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
STRING_OR_EXTRA = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*|/\*[\s\S]*?\*/')


def find(module: str, importer: Location | None, folder: Path) -> Iterator[Location]:
    """The files that it may mean, the best first. `importer` is None for the project's own file, in `folder`."""
    if module.startswith("."):
        stems = [Location(importer.file.parent / module, importer.base)] if importer else []
    else:
        # pnpm keeps a package's own dependencies beside the target of its link.
        start = Path(os.path.realpath(importer.file)).parent if importer else folder
        stems = [stem for above in (start, *start.parents) for stem in _entries(above / "node_modules", module)]
    for endings in (DECLARATIONS, SOURCES):
        for stem, base in stems:
            yield from (Location(Path(SUFFIX.sub("", os.path.normpath(stem)) + end), base) for end in endings)


def renamed_exports(text: str, file: Path) -> Iterator[Import]:
    """Reads `export { a as b }`, `export default a` and `export = a` as imports from the file itself."""
    own = f"./{file.name}"
    for names in re.findall(r"\bexport (?:type )?\{([^{}]*)\}(?! *from)", text):
        yield from (Import(own, name, alias) for name, alias in re.findall(r"([\w$]+) as ([\w$]+)", names))
    for name in re.findall(r"(?m)^[ \t]*(?:export default|export =|module\.exports =) ([\w$]+);?$", text):
        yield Import(own, name, DEFAULT)


def read_json(file: Path) -> dict[str, object]:
    """Empty if it is missing or faulty. As in `tsconfig.json`, it may have comments and trailing commas."""
    try:
        text = STRING_OR_EXTRA.sub(r"\1", watched.decode(file, watched.read_bytes(file)))
        found = json.loads(re.sub(r",(?=\s*[\]}])", "", text))
    except (SettingsError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _entries(base: Path, module: str) -> Iterator[Location]:
    parts = re.fullmatch(r"((?:@[^/]+/)?[^/]+)/?(.*)", module.removeprefix("node:"))
    if not (parts and os.path.isdir(base)):  # noqa: PTH112 - pathlib's raises if it is unreadable
        return
    package, inner = parts.groups()
    for folder in (base / package, base / "@types" / package.lstrip("@").replace("/", "__")):
        manifest = read_json(folder / "package.json")
        named = [] if inner else [manifest.get(key) for key in ("types", "typings", "module", "main")]
        entries = [*_exported(manifest.get("exports"), f"./{inner}".rstrip("/")), *named, inner or "index"]
        yield from (Location(folder / entry, base) for entry in entries if isinstance(entry, str))
    yield Location(base / "@types/node" / parts[0], base)


def _exported(exports: object, inner: str) -> Iterator[str]:
    """The targets of an `exports` map for that subpath, under any condition."""
    if isinstance(exports, str) and inner == ".":
        yield exports
    for key, value in exports.items() if isinstance(exports, dict) else ():
        if not key.startswith("."):
            yield from _exported(value, inner)
        elif found := re.fullmatch(re.escape(key).replace(r"\*", "(.+)", 1), inner):
            yield from (target.replace("*", "".join(found.groups())) for target in _exported(value, "."))
