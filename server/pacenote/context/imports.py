"""Reads a file's imports with regular expressions, which keep working in a file that does not parse."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pacenote.context.languages import Language

EVERYTHING, DEFAULT = "*", "default"


class Import(NamedTuple):
    module: str  # with slashes, and starting with a dot if it is relative
    name: str  # what is taken from it; "" for the module itself
    alias: str  # what the importer calls it


def imports(text: str, language: Language) -> list[Import]:
    reader = READERS.get(language.family)
    return list(reader(text)) if reader else []


def _found(pattern: str, text: str) -> list[tuple[str, ...]]:
    return [found.groups("") for found in re.finditer(pattern, text, re.MULTILINE)]


def _listed(names: str) -> Iterator[tuple[str, str]]:
    """Yields each name and its alias from a list such as `a, b as c`, skipping comments."""
    for item in re.sub(r"(?:#|//).*", "", names).split(","):
        if found := re.search(r"([\w$.*]+)(?:(?:\s+as\s+|\s*:\s*)([\w$]+))?\W*$", item[-200:]):
            yield found[1], found[2] or found[1]


def _python(text: str) -> Iterator[Import]:
    for dots, module, names in _found(r"^[ \t]*from +(\.*)([\w.]*) +import *(\([^()]*|(?:.*\\\n)*.*)", text):
        path = ("./" + "../" * (len(dots) - 1) if dots else "") + module.replace(".", "/")
        yield from (Import(path, name, alias) for name, alias in _listed(names))
    for (names,) in _found(r"^[ \t]*import +(.*)", text):
        yield from (Import(name.replace(".", "/"), "", alias) for name, alias in _listed(names))


def _javascript(text: str) -> Iterator[Import]:
    clause = r"([\w$*, ]{0,100})(?:\{([^{}]{0,4000})\})?"
    statements = _found(rf"""^[ \t]*(?:import|export)\b(?: type\b)?{clause} ?from ?['"]([^'"\n]+)""", text)
    for plain, braced, module in statements:
        for name, alias in _listed(plain):
            is_whole = name == EVERYTHING
            yield Import(module, ("" if alias != name else EVERYTHING) if is_whole else DEFAULT, alias)
        yield from (Import(module, name, alias) for name, alias in _listed(braced))
    for plain, braced, module in _found(rf"""\b(?:const|let|var) {clause} ?= *require\(['"]([^'"\n]+)""", text):
        yield from (Import(module, "", alias) for _, alias in _listed(plain))
        yield from (Import(module, name, alias) for name, alias in _listed(braced))


def _go(text: str) -> Iterator[Import]:
    for (block,) in _found(r"^import *(\([^()]*|.*)", text):
        for alias, module in _found(r'(?:\b(\w+) +)?"([^"\n]+)"', block):
            yield Import(module, "", alias or re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2])


def _qualified(text: str) -> Iterator[Import]:
    """Reads Java's `import a.b.C`, PHP's `use A\\B\\C` and Rust's `use a::b::{C, D}`."""
    statement = r"^[ \t]*(?:pub\S* )?(?:import|use)(?: static)? +((?:\w*(?:\.|::|\\))+)([^;]{1,2000});"
    for path, names in _found(statement, text):
        module = re.sub(r"^super/", "../", re.sub(r"^(?:crate|self)/", "./", re.sub(r"\.|::|\\", "/", path)))
        yield from (Import(module.rstrip("/"), name, alias) for name, alias in _listed(names.replace("::", " ")))


def _lua(text: str) -> Iterator[Import]:
    for alias, module in _found(r"""\b(\w+) *= *require[ (]*['"]([\w./-]+)""", text):
        yield Import(module.replace(".", "/"), "", alias)


def _included(pattern: str) -> Callable[[str], Iterator[Import]]:
    return lambda text: (Import(module, EVERYTHING, EVERYTHING) for (module,) in _found(pattern, text))


READERS: dict[str, Callable[[str], Iterator[Import]]] = {
    "python": _python,
    "javascript": _javascript,
    "go": _go,
    "java": _qualified,
    "php": _qualified,
    "rust": _qualified,
    "lua": _lua,
    "c": _included(r'^[ \t]*#[ \t]*include *["<]([^">\n]+)'),
    "ruby": _included(r"""^[ \t]*require(?:_relative)?[ (]*['"]([^'"\n]+)"""),
    "bash": _included(r"""^[ \t]*(?:source|\.) +(?:["']?\$.*?/)?["']?([\w./-]+)"""),
}
