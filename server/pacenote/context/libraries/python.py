"""Finds a Python module in the project's environment, its stubs or the standard library."""

import os
import re
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pacenote.context.libraries.location import Location, up_to

PACKAGES = ("lib/python3*/site-packages", "local/lib/python3*/dist-packages", "lib/python3/dist-packages")
WINDOWS_PACKAGES, STANDARD = "Lib/site-packages", ("lib/python3*/os.py", "Lib/os.py")


def search_path(folder: Path, root: Path) -> list[Path]:
    """The nearest virtual environment's, or else that of the Python with which the editor was started."""
    nearest = (marker.parent for each in up_to(folder, root) for marker in sorted(each.glob("*/pyvenv.cfg")))
    named = (Path(value) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (value := os.environ.get(name)))
    programs = (_prefix_of(Path(found).parent) for name in ("python3", "python") if (found := shutil.which(name)))
    prefix = next((each for prefixes in (nearest, named, programs) for each in prefixes), None)
    if prefix is None:
        return [Path(sysconfig.get_path("stdlib"))]
    standard = [file.parent for each in (*_made_from(prefix), prefix) for name in STANDARD for file in each.glob(name)]
    packages = [each for name in (*PACKAGES, WINDOWS_PACKAGES) for each in sorted(prefix.glob(name))]
    return [*(standard[:1] or [Path(sysconfig.get_path("stdlib"))]), *packages]


def find(module: str, importer: Location | None, path: list[Path]) -> Iterator[Location]:
    """The files that it may mean, the best first. `importer` is None for the project's own file."""
    if module.startswith("."):
        stems = [Location(importer.file.parent / module, importer.base)] if importer else []
    else:
        stubs = re.sub(r"^\w+", r"\g<0>-stubs", module)
        stems = [Location(base / name, base) for name in (stubs, module) for base in path]
    for stem, base in stems:
        for ending in ("/__init__.pyi", "/__init__.py", ".pyi", ".py"):
            yield Location(Path(os.path.normpath(stem) + ending), base)


def _made_from(environment: Path) -> Iterator[Path]:
    with suppress(OSError):
        text = (environment / "pyvenv.cfg").read_text("utf-8-sig", "replace")
        yield from (_prefix_of(Path(home)) for home in re.findall(r"(?m)^home *= *(.*\S)", text))


def _prefix_of(programs: Path) -> Path:
    return programs.parent if programs.name in ("bin", "Scripts") else programs
