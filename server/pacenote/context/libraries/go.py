"""Finds a Go package in the standard library, the `vendor` folder or the module cache."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pacenote.config import watched
from pacenote.context.libraries.location import Location, up_to
from pacenote.errors import SettingsError

MOST_FILES = 200


def homes() -> tuple[Path, Path]:
    """The standard library's source, and the module cache."""
    program = Path(os.path.realpath(shutil.which("go") or "/usr/local/go/bin/go"))
    workspace = os.environ.get("GOPATH", "").split(os.pathsep)[0] or os.path.expanduser("~/go")  # noqa: PTH111 - pathlib's may raise
    standard = Path(os.environ.get("GOROOT") or program.parent.parent, "src")
    return standard, Path(os.environ.get("GOMODCACHE") or Path(workspace, "pkg/mod"))


def find(package: str, importer: Location | None, folder: Path, root: Path) -> list[Location]:
    """All of its files. "." is the importer's own package."""
    own = [Location(importer.file.parent, importer.base)] if importer else []
    for home, base in own if package == "." else _folders(package, folder, root):
        if files := sorted(file for file in home.glob("*.go") if not file.name.endswith("_test.go")):
            return [Location(file, base) for file in files[:MOST_FILES]]
    return []


def _folders(package: str, folder: Path, root: Path) -> Iterator[Location]:
    standard, cache = homes()
    yield Location(standard / package, standard)
    for above in up_to(folder, root):
        yield Location(above / "vendor" / package, above / "vendor")
        with suppress(SettingsError):
            text = watched.decode(above / "go.mod", watched.read_bytes(above / "go.mod"))
            for module, version in sorted(re.findall(r"(?m)^\s*(?:require )?(\S+) (v\d\S*)", text), reverse=True):
                if f"{package}/".startswith(f"{module}/"):
                    # The cache spells a capital as "!" and its small letter, for file systems that ignore case.
                    name = re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", f"{module}@{version}")
                    yield Location(cache / f"{name}{package.removeprefix(module)}", cache)
