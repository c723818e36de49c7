"""Follows imports to the files and definitions that they mean."""

import posixpath
import re
from collections.abc import Iterator

from pacenote.context.imports import DEFAULT, EVERYTHING, Import
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Definition, Source, module_path
from pacenote.context.symbols import Symbol

MOST_NAMESAKES = 500
# Their imports name a namespace, which need not match the file's path; a name is looked up in the whole project.
BY_NAMESPACE = ("java", "csharp", "rust", "php", "ruby", "c")
A_FILE_A_CLASS = ("java", "php")
SHARES_A_FOLDER = ("go", "java", "csharp", "php")


def files_of(corpus: Corpus, importer: Source, module: str) -> list[Source]:
    """The files that a module's path means. There are several only for a Go package, or a header and its source."""
    own = [] if importer.file else _in_the_project(corpus, importer, module)
    return own or (corpus.libraries(importer, module) if corpus.libraries else [])


def package_of(corpus: Corpus, source: Source) -> list[Source]:
    """The files in its folder."""
    return files_of(corpus, source, ".") if source.file else corpus.in_folder(source.folder)


def _in_the_project(corpus: Corpus, importer: Source, module: str) -> list[Source]:
    if importer.family == "go":
        return _go_package(corpus, module)
    module = re.sub(r"^[@~]/|\.(?:[cm]?[jt]sx?|h|hh|hpp|hxx|sh|rb)$|/index(?:\.js)?$", "", module)
    is_relative = module.startswith(".") and importer.family != "rust"
    if is_relative:
        module = posixpath.normpath(posixpath.join(importer.folder, module)).removesuffix("/index")
    module = module if module.startswith("..") else module.lstrip("./")
    found = [
        source
        for source in corpus.modules_named(module.rpartition("/")[2])[:MOST_NAMESAKES]
        if module_path(source.name) == module
        or (not is_relative and _may_be_on_the_path(corpus, source, importer, module))
    ]
    if not found:
        return []
    nearest = max(found, key=lambda source: (len(posixpath.commonpath([source.folder, importer.folder])), source.name))
    return [source for source in found if module_path(source.name) == module_path(nearest.name)]


def _may_be_on_the_path(corpus: Corpus, source: Source, importer: Source, module: str) -> bool:
    path = module_path(source.name)
    home = path.removesuffix(module)
    if not path.endswith(f"/{module}") or corpus.source(f"{home}__init__.py"):
        return False
    if "/" in module or source.family not in ("python", "javascript"):
        return True
    # One word mostly names a package from outside, as `redis` does beside the project's `cache/redis.py`.
    is_a_package = path == source.folder
    return source.family == "python" and (is_a_package or importer.name.startswith(home) or home in ("src/", "lib/"))


def _go_package(corpus: Corpus, path: str) -> list[Source]:
    folders = []
    for manifest in corpus.modules_named("go"):
        named = re.search(r"^module\s+(\S+)", manifest.text, re.MULTILINE) if manifest.name.endswith("go.mod") else None
        if named and f"{path}/".startswith(f"{named[1]}/"):
            folders.append(f"{manifest.folder}{path.removeprefix(named[1])}".lstrip("/"))
    return [source for folder in folders for source in corpus.in_folder(folder) if source.name.endswith(".go")]


def imported_files(corpus: Corpus, importer: Source, imported: Import) -> list[Source]:
    """The files of the module that an import binds. Empty if it binds a definition instead."""
    is_whole = imported.name in ("", EVERYTHING)
    return files_of(corpus, importer, imported.module if is_whole else f"{imported.module.rstrip('/')}/{imported.name}")


def look_up(corpus: Corpus, source: Source, name: str) -> list[Definition]:
    """The definitions that `name`, or `module.name`, refers to in `source`."""
    module, _, last = name.rpartition(".")
    if module:
        return [found for home in module_named(corpus, source, module) for found in _exported(corpus, home, last)]
    found = _exported(corpus, source, name)
    if not found and source.file and source.family == "go":
        return [entry for home in package_of(corpus, source) for entry in _exported(corpus, home, name)]
    is_foreign = source.family == "java" and any(entry.alias == name for entry in source.imports)
    if not found and not is_foreign and source.family in (*BY_NAMESPACE, *SHARES_A_FOLDER):
        anywhere = [entry for entry in corpus.definitions(name) if not entry.symbol.owner]
        beside = [entry for entry in anywhere if entry.source.folder == source.folder]
        return beside or (anywhere if source.family in BY_NAMESPACE and len(anywhere) <= 2 else [])
    return found


def module_named(corpus: Corpus, source: Source, alias: str) -> list[Source]:
    if source.family in A_FILE_A_CLASS:
        return []
    return [home for entry in source.imports if entry.alias == alias for home in imported_files(corpus, source, entry)]


def exports(corpus: Corpus, source: Source) -> Iterator[Definition]:
    """Yields a module's top-level definitions, and those that a file such as `__init__.py` re-exports."""
    yield from (Definition(source, symbol) for symbol in source.symbols if not symbol.owner or source.family == "lua")
    if module_path(source.name) == source.folder and source.family != "go":
        for entry in source.imports:
            if entry.name == EVERYTHING:
                homes = (home for home in files_of(corpus, source, entry.module) if home.name != source.name)
                yield from (Definition(home, symbol) for home in homes for symbol in home.symbols if not symbol.owner)
            else:
                yield from _exported(corpus, source, entry.alias)


def _exported(corpus: Corpus, source: Source, name: str) -> list[Definition]:
    """Finds the definition of `name` in `source`, or through the shortest chain of re-exports."""
    pending, seen = [(source, name)], {(source, name)}
    for home, wanted in pending:
        symbols = home.symbols if home.may_define(wanted) else ()
        if own := [Definition(home, symbol) for symbol in symbols if _defines(symbol, wanted)]:
            return own
        bound = [entry for entry in home.imports if entry.alias == wanted and entry.name]
        may_exist = corpus.libraries or corpus.definitions(wanted)
        starred = [entry for entry in home.imports if entry.name == EVERYTHING and may_exist]
        for entry in bound or starred:
            is_a_file = home.family in A_FILE_A_CLASS
            files = imported_files(corpus, home, entry) if is_a_file else files_of(corpus, home, entry.module)
            # `export default name` is no definition, so the importer's name for it is tried too.
            names = {EVERYTHING: [wanted], DEFAULT: [DEFAULT, wanted]}.get(entry.name, [entry.name])
            fresh = [(file, each) for file in files for each in names if (file, each) not in seen]
            pending += fresh
            seen.update(fresh)
    return []


def _defines(symbol: Symbol, name: str) -> bool:
    if name == DEFAULT:
        return "export default" in symbol.signature
    return symbol.name == name and not symbol.owner and not re.search(r"= *require\b", symbol.signature)
