"""Follows the `paths` and `baseUrl` of a `tsconfig.json` or `jsconfig.json`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pacenote.context.libraries.location import up_to
from pacenote.context.libraries.node import read_json

MOST_FILES = 8  # of those that extend or refer to one another
Aliases = list[tuple[re.Pattern[str], str]]  # what a module's name looks like, and the path that it stands for


def read_aliases(folder: Path, root: Path) -> Aliases:
    names = (above / name for above in up_to(folder, root) for name in ("tsconfig.json", "jsconfig.json"))
    files, paths, base = [file for file in names if os.path.isfile(file)][:1], [], None  # noqa: PTH113 - pathlib's may raise
    for file in files:
        config = read_json(file)
        options = config.get("compilerOptions")
        if isinstance(options, dict):
            if base is None and isinstance(options.get("baseUrl"), str):
                base = file.parent / options["baseUrl"]
            paths += [(file.parent, options["paths"])] if isinstance(options.get("paths"), dict) else []
        files += [file.parent / name for name in _linked(config)][: max(MOST_FILES - len(files), 0)]
    aliases = [
        (re.compile(re.escape(key).replace(r"\*", "(.*)", 1)), str((base or home) / target))
        for home, table in paths
        for key, targets in table.items()
        for target in (targets if isinstance(targets, list) else ())
        if isinstance(target, str)
    ]
    return aliases + ([(re.compile("(.*)"), str(base / "*"))] if base else [])


def relative_paths(aliases: Aliases, module: str, folder: Path, root: Path) -> Iterator[str]:
    """What `module` may stand for within the project, as a file in `folder` would import it."""
    for pattern, target in () if module.startswith(".") else aliases:
        if found := pattern.fullmatch(module):
            path = Path(os.path.normpath(target.replace("*", "".join(found.groups()))))
            if path.is_relative_to(root):
                yield "./" + os.path.relpath(path, folder).replace(os.sep, "/")


def _linked(config: dict[str, object]) -> Iterator[str]:
    """The files that it extends, and those that it refers to, where Vite's template keeps the aliases."""
    extends, references = config.get("extends"), config.get("references")
    referred = (
        [each.get("path") for each in references if isinstance(each, dict)] if isinstance(references, list) else []
    )
    for name in (*(extends if isinstance(extends, list) else [extends]), *referred):
        if isinstance(name, str) and name.startswith("."):
            yield name if name.endswith(".json") else f"{name}.json"
