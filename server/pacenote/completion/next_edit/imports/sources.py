"""Finds the one likely source of a name: where other files take it from, else the project or a library that has it."""

import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from pacenote.completion.next_edit.files import Files
from pacenote.completion.next_edit.imports import standard
from pacenote.context.bindings import Occurrence
from pacenote.context.imports import DEFAULT, EVERYTHING, Import
from pacenote.context.index.corpus import Corpus
from pacenote.context.index.digest import Definition, Source, module_path
from pacenote.context.languages import A_TEST
from pacenote.context.modules import files_of, look_up

MOST_VOTERS, MOST_LIBRARIES = 30, 8
CLEAR_MAJORITY = 0.8


@dataclass(frozen=True)
class Wanted:
    entry: Import  # its module is left empty if `home` is given
    why: str
    home: str = ""  # a file of the project, for which the importer's style decides how to name it
    is_a_type: bool = False


def source_of(use: Occurrence, files: Files) -> Wanted | None:
    name, file = use.name, files.current
    after = file.lines[use.start.row][use.start.column + len(name) :]
    member = "".join(re.findall(r"^\.(\w+)", after))
    defined = [entry for entry in files.corpus.definitions(name) if not entry.symbol.owner]
    defined = [entry for entry in defined if entry.source.name != file.name]
    if file.family in ("go", "java"):
        package = re.search(r"(?m)^package [\w.]+", file.text)
        if any(_is_in_the_package(entry.source, file.folder, package) for entry in defined):
            return None
    if (file.family == "go" and not member) or (file.family == "java" and not (name[0].isupper() or after[:1] == "(")):
        return None
    votes = list(_votes(name, files, member))
    if votes:
        found = [_winner(votes, files)]
    else:
        own = _own_packages(name, files.corpus) if file.family == "go" else _own(defined, files)
        found = [*own, *_standard(name, member, file.family)] or [*_in_libraries(name, files)]
    wanted = found[0] if len(found) == 1 else None
    if wanted is None or wanted.home == file.name or _is_covered(wanted, files):
        return None
    is_a_type = any(re.search(r"\b(?:interface|type) ", entry.symbol.signature) for entry in defined)
    return replace(wanted, is_a_type=is_a_type and file.family == "javascript")


def _is_in_the_package(source: Source, folder: str, package: re.Match[str] | None) -> bool:
    return source.folder == folder or bool(package and source.family == "java" and f"{package[0]};" in source.text)


def _is_covered(wanted: Wanted, files: Files) -> bool:
    """By a star, or by being the file's own package."""
    file, entry = files.current, wanted.entry
    if file.family == "go":
        return any(
            source.folder == file.folder for source in files_of(files.corpus, files.imports_of(file), entry.module)
        )
    starred = (each.module for each in files.imports_of(file).imports if each.name == EVERYTHING)
    return file.family == "java" and entry.module in starred


def _votes(name: str, files: Files, member: str) -> Iterator[tuple[Source, Import]]:
    """If some importers use the same member of it, only those count. That tells `datetime.now` from `datetime.date`."""
    sources = [each for each in files.indexed([name], files.current) if each.name != files.current.name]
    found = ((source, entry) for source in sources for entry in source.imports if entry.alias.split(".")[0] == name)
    voters = [
        (source, entry)
        for source, entry in islice(found, MOST_VOTERS)
        if "." not in entry.alias or f"{name}.{member}" == entry.alias or source.family == "python"
    ]
    alike = [(source, entry) for source, entry in voters if member and f"{name}.{member}" in source.text]
    for source, entry in alike or voters:
        if "." in entry.alias and entry.alias != f"{name}.{member}":
            entry = Import(name, "", name)  # `import os.path` brings `os` too
        yield source, entry


def _winner(votes: list[tuple[Source, Import]], files: Files) -> Wanted | None:
    """Ways to the same definition, as through a package's `__init__.py`, count as one source."""
    ways, meanings = Counter[tuple[Import, str]](), dict[tuple[Import, str], object]()
    for source, entry in votes:
        is_relative = entry.module.startswith(".") and source.family in ("python", "javascript")
        homes = files_of(files.corpus, source, entry.module) if is_relative else []
        if is_relative and not homes:
            continue
        way = (entry._replace(module=""), homes[0].name) if homes else (entry, "")
        if way not in meanings:
            target = look_up(files.corpus, source, entry.alias)[:1] if entry.name else []
            meanings[way] = (target[0].source.name, target[0].symbol.name) if target else way
        ways[way] += 1
    for (entry, home), count in ways.most_common(1):
        share = sum(ways[way] for way in ways if meanings[way] == meanings[entry, home]) / ways.total()
        others = "another file takes" if count == 1 else f"{count} other files take"
        return Wanted(entry, f"{others} it from there", home) if share >= CLEAR_MAJORITY else None
    return None


def _own(defined: list[Definition], files: Files) -> Iterator[Wanted]:
    is_a_test = A_TEST.search(files.current.name)
    for source, symbol in {entry.source.name: entry for entry in defined}.values():
        name, why = symbol.name, f"only {source.name} defines it"
        if (A_TEST.search(source.name) and not is_a_test) or name.startswith("_"):
            continue
        if source.family == "java":
            for package in re.findall(r"(?m)^package ([\w.]+);", source.text)[:1]:
                yield Wanted(Import(package.replace(".", "/"), name, name), why)
        elif source.family == "python":
            yield Wanted(Import("", name, name), why, source.name)
        elif re.search(rf"\bexport default (?:\w+ ){{0,2}}{re.escape(name)}\b", source.text):
            yield Wanted(Import("", DEFAULT, name), why, source.name)
        elif symbol.signature.startswith("export ") or re.search(
            rf"(?:export|module\.exports =) \{{[^}}]*\b{re.escape(name)}\b(?! as\b)", source.text
        ):
            yield Wanted(Import("", name, name), why, source.name)


def _own_packages(name: str, corpus: Corpus) -> Iterator[Wanted]:
    folders = {source.folder for source in corpus.modules_named(name) if source.name.endswith(".go")}
    for manifest in (source for source in corpus.modules_named("go") if source.name.endswith("go.mod")):
        for module in re.findall(r"(?m)^module\s+(\S+)", manifest.text):
            inside = (
                folder for folder in folders if f"/{folder}/".startswith(f"/{manifest.folder}/".replace("//", "/"))
            )
            for folder in inside:
                path = posixpath.join(module, posixpath.relpath(folder, manifest.folder or "."))
                yield Wanted(Import(path, "", name), "the project has one package of that name")


def _standard(name: str, member: str, family: str) -> Iterator[Wanted]:
    module, taken = "", ""
    if family == "python":
        is_a_class = name == "datetime" and member not in ("date", "datetime", "time", "timedelta", "timezone", "UTC")
        is_a_module = member and name in sys.stdlib_module_names and not is_a_class
        module, taken = (name, "") if is_a_module else (standard.python_home(name), name)
        module = "" if name == "time" and not member else module  # `time()` is as likely to be the clock's
    elif family == "javascript":
        module, taken = f"node:{name}" if member and name in standard.NODE_MODULES.split() else "", DEFAULT
    else:
        module, taken = (standard.go_package(name), "") if family == "go" else (standard.java_package(name), name)
    if module:
        yield Wanted(Import(module, taken, name), "the standard library has it")


def _in_libraries(name: str, files: Files) -> Iterator[Wanted]:
    """Among the installed ones from which this file already takes names."""
    if files.libraries is None or files.current.family not in ("python", "javascript"):
        return
    here, corpus = files.imports_of(files.current), replace(files.corpus, libraries=files.libraries.files_of)
    modules = dict.fromkeys(entry.module for entry in here.imports if entry.name and not entry.module.startswith("."))
    for module in islice((each for each in modules if not files_of(files.corpus, here, each)), MOST_LIBRARIES):
        entry = Import(module, name, name)
        found = look_up(corpus, replace(here, imports=[entry]), name)
        # A module's own imports from elsewhere are not its names.
        if any(
            module_path(each.source.name).removeprefix("@types/").startswith(module.split("/")[0]) for each in found
        ):
            yield Wanted(entry, "a library that this file uses has it")
