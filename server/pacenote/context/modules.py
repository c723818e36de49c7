"""Follows imports to the files and definitions that they mean."""

import posixpath
import re
from collections.abc import Iterator

from pacenote.context.imports import DEFAULT, EVERYTHING, Import
from pacenote.context.index.corpus import Corpus, Definition, module_path
from pacenote.context.index.digest import Source

MOST_HOPS = 4  # through re-exports
# Their imports name a namespace, which need not match the file's path; a name is looked up in the whole project.
BY_NAMESPACE = ("java", "csharp", "rust", "php", "ruby", "c")
A_FILE_A_CLASS = ("java", "php")
SHARES_A_FOLDER = ("go", "java", "csharp", "php")


def files_of(corpus: Corpus, importer: Source, module: str) -> list[Source]:
    """Several only for a Go package, or for a header and its source."""
    module = re.sub(r"^[@~]/|\.(?:[cm]?[jt]sx?|h|hh|hpp|hxx|sh|rb)$|/index(?:\.js)?$", "", module)
    beside = posixpath.normpath(posixpath.join(importer.folder, module)).removeprefix(".").removesuffix("/index")
    is_relative = module.startswith(".") and importer.family != "rust"
    module = beside if is_relative else module.lstrip("./")
    candidates = corpus.modules.get(module.rpartition("/")[2], ())
    if importer.family == "go":  # a package at the root is named by go.mod alone
        candidates = candidates or (corpus.modules.get("", ()) if "." in module.partition("/")[0] else ())
    found = [source for source in candidates if _is_meant(corpus, source, module, is_relative=is_relative)]
    if not found:
        return []
    nearest = module_path(max(found, key=lambda source: _affinity(source, importer, module)).name)
    return [source for source in found if module_path(source.name) == nearest]


def _is_meant(corpus: Corpus, source: Source, module: str, *, is_relative: bool) -> bool:
    path = module_path(source.name)
    if is_relative or path == module:
        return path == module
    if source.family == "go":
        return "/" in module and (not path or module.endswith(f"/{path}") or path.endswith(f"/{module}"))
    if source.family == "javascript" and "/" not in module:
        return False  # a package from outside
    # `import json` does not mean `app/json.py`, if `app` is a package.
    return path.endswith(f"/{module}") and f"{path.removesuffix(module)}__init__.py" not in corpus.sources


def _affinity(source: Source, importer: Source, module: str) -> tuple[int, int, str]:
    path = module_path(source.name)
    shared = len(posixpath.commonpath([source.folder, importer.folder]))
    return min(len(path), len(module)) if source.family == "go" else 0, shared, path


def imported_files(corpus: Corpus, importer: Source, imported: Import) -> list[Source]:
    """The module that an import binds, if that is what it binds."""
    is_whole = imported.name in ("", EVERYTHING)
    return files_of(corpus, importer, imported.module if is_whole else f"{imported.module.rstrip('/')}/{imported.name}")


def look_up(corpus: Corpus, source: Source, name: str) -> list[Definition]:
    """What `name`, or `module.name`, means in `source`."""
    module, _, last = name.rpartition(".")
    if module:
        return [found for home in module_named(corpus, source, module) for found in _exported(corpus, home, last)]
    found = list(_exported(corpus, source, name))
    is_foreign = source.family == "java" and any(entry.alias == name for entry in source.imports)
    if not found and not is_foreign and source.family in (*BY_NAMESPACE, *SHARES_A_FOLDER):
        anywhere = [entry for entry in corpus.definitions.get(name, ()) if not entry.symbol.owner]
        beside = [entry for entry in anywhere if entry.source.folder == source.folder]
        return beside or (anywhere if source.family in BY_NAMESPACE and len(anywhere) <= 2 else [])
    return found


def module_named(corpus: Corpus, source: Source, alias: str) -> list[Source]:
    if source.family in A_FILE_A_CLASS:
        return []
    return [home for entry in source.imports if entry.alias == alias for home in imported_files(corpus, source, entry)]


def exports(corpus: Corpus, source: Source) -> Iterator[Definition]:
    """What the module offers, with what a package's front file passes on."""
    yield from (Definition(source, symbol) for symbol in source.symbols if not symbol.owner or source.family == "lua")
    if module_path(source.name) == source.folder and source.family != "go":
        for entry in source.imports:
            if entry.name == EVERYTHING:
                homes = (home for home in files_of(corpus, source, entry.module) if home.name != source.name)
                yield from (Definition(home, symbol) for home in homes for symbol in home.symbols if not symbol.owner)
            else:
                yield from _exported(corpus, source, entry.alias)


def _exported(corpus: Corpus, source: Source, name: str, hops: int = MOST_HOPS) -> Iterator[Definition]:
    bound = [entry for entry in source.imports if entry.alias == name and entry.name]
    own = [
        Definition(source, symbol)
        for symbol in source.symbols
        if (symbol.name == name and not symbol.owner) or (name == DEFAULT and "export default" in symbol.signature)
        if not re.search(r"= *require\b", symbol.signature)  # an import, though it looks like a definition
    ]
    yield from own
    for entry in (bound or [entry for entry in source.imports if entry.name == EVERYTHING]) if hops and not own else ():
        if entry.name == EVERYTHING and not corpus.definitions.get(name):
            return
        is_a_file = source.family in A_FILE_A_CLASS
        for home in imported_files(corpus, source, entry) if is_a_file else files_of(corpus, source, entry.module):
            found = list(_exported(corpus, home, name if entry.name == EVERYTHING else entry.name, hops - 1))
            yield from found or (_exported(corpus, home, name, 0) if entry.name == DEFAULT else ())
