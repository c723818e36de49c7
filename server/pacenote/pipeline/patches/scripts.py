"""The scripts that a verify command runs, also by way of `make` or `npm`. They are its tests, so a fix leaves them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pacenote.agent import commands
from pacenote.errors import ActionError
from pacenote.workspace import disk

INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z)?sh|node|tsx|bun|deno|ruby|perl|php|lua|java|pytest|source")
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
RULE = re.compile(r"^([^\s#.:=][^\n:=]*)::?(?!=)([^\n;]*);?(.*(?:\n(?:\t.*|#.*)?$)*)", re.MULTILINE)
VARIABLE = re.compile(r"^(\w+) *[:?]?= *(.*)", re.MULTILINE)


def run_by(command: str, root: Path) -> set[str]:
    """The names of the files that a command runs, such as check.py in `python check.py`."""
    names, seen, waiting = set[str](), {command}, [command]
    while waiting:
        for program, arguments in commands.programs(waiting.pop()):
            names |= {program, *_interpreted(program, arguments)}
            inner = set(_recipes(arguments, root) if program == "make" else ())
            inner |= set(_package_scripts(arguments, root) if program in PACKAGE_MANAGERS else ())
            waiting += inner - seen
            seen |= inner
    return names


def _interpreted(program: str, arguments: list[str]) -> list[str]:
    if not INTERPRETER.fullmatch(program):
        return []
    module = next((after for flag, after in pairwise(arguments) if flag == "-m"), None)
    return [f"{module.rpartition('.')[2]}.py"] if module else [PurePosixPath(each).name for each in arguments]


def _recipes(arguments: list[str], root: Path) -> Iterator[str]:
    """The commands of those targets, or of the first. Their prerequisites come as one more call of make."""
    text = next(filter(None, (_text_of(root, name) for name in MAKEFILES)), "").replace("\\\n", " ")
    values = {"MAKE": "make", **dict(VARIABLE.findall(text))}
    rules = RULE.findall(re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), text))
    goals = {each for each in arguments if not re.match(r"-|\d+$|\w+=", each)}
    for _, needed, recipe in [rule for rule in rules if goals.intersection(rule[0].split())] if goals else rules[:1]:
        yield from (line.lstrip("\t @+-") for line in recipe.split("\n") if not line.lstrip().startswith("#"))
        yield from [f"make {needed}"] * bool(needed.strip())


def _package_scripts(arguments: list[str], root: Path) -> list[str]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        scripts = json.loads(_text_of(root, "package.json"))["scripts"]
        names = (when + name for name in arguments for when in ("pre", "", "post"))
        return [str(scripts[name]) for name in names if name in scripts]
    return []


def _text_of(root: Path, name: str) -> str:
    with suppress(ActionError):
        if stored := disk.read(root, root / name):
            return stored.content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return ""
